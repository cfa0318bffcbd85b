"""The impression: findings alone, in at most five lines, the most important first."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from scolio.followup.comparison import POSTURE_REASONS, Comparison
from scolio.measurements.anatomy import Curve
from scolio.measurements.curves import THRESHOLD
from scolio.measurements.definitions.sagittal import USUAL_KYPHOSIS
from scolio.measurements.film import NEEDS_REVIEWER, REJECTED, FilmReport
from scolio.measurements.words import (
    capital,
    cobb_text,
    film_title,
    grade,
    lasting_name,
    levels_seen,
    listed,
    rounded,
    side_name,
    zone,
)
from scolio.report.alerts import BALANCE_LIMITS, alerts, balance_of, is_out_of_balance, unusual_kyphosis
from scolio.report.study import StudyReport
from scolio.report.template import TemplateError, render

_POSTURES = {"in-brace": "In a brace", "traction": "In traction", "supine": "Supine", "sitting": "Sitting"}

_log = logging.getLogger(__name__)


def impression(report: StudyReport, template: str | None = None) -> str:
    """A withdrawal and a withheld angle are always in the built-in words, which a template could make "no curve"."""
    if report.rejected:
        reason = " ".join((report.review.comment if report.review else _rejections(report)[0]).split())
        return f"The automated result is withdrawn{f': {reason}' if reason else '.'}"
    if template and not (report.main and report.main.warns(NEEDS_REVIEWER)):
        try:
            return render(template, template_values(report))
        except TemplateError as error:
            _log.warning("The built-in impression was used. %s", error)
    return "\n".join(filter(None, standard_lines(report).values()))


def template_values(report: StudyReport) -> dict[str, Any]:
    """What a site's template can use. They are plain data, and name no patient."""
    whole = report.to_dict()
    main, lateral = (None if at is None else whole["films"][at] for at in (report.main_film, report.lateral_film))
    curves = report.main.curves if report.main else ()
    named = [
        {**asdict(curve), "name": lasting_name(curve), "zone": zone(curve), "grade": grade(curve.cobb)}
        for curve in curves
    ]
    results = [each for film in (main, lateral) if film for each in film["measurements"] if each["curve"] is None]
    return {
        "report": whole,
        "frontal": main,
        "lateral": lateral,
        "curves": sorted(named, key=lambda curve: -curve["cobb"]),
        "values": {each["name"]: each for each in (*results, *whole["findings"])},
        "comparison": whole["comparison"],
        "age": report.age,
        "warnings": [warning for film in whole["films"] for warning in film["warnings"]],
        "lines": standard_lines(report) | {"cautions": " ".join(report.cautions)},
    }


def standard_lines(report: StudyReport) -> dict[str, str]:
    """Each line by its topic; empty when there is nothing to say."""
    topics = {
        "curves": _main_curves(report, report.main) if report.main else _no_frontal(report),
        "change": _change(report.comparison) if report.comparison else [],
        "alerts": [alert.sentence for alert in alerts(report)],
        "sagittal": [*_profile(report), *_balance(report)],
        "bending": [*_other_films(report), *_classes(report)],
    }
    lines = {topic: " ".join(sentences) for topic, sentences in topics.items()}
    if report.main is None and report.lateral:
        return {"sagittal": lines.pop("sagittal"), **lines}
    return lines


def _change(comparison: Comparison) -> Iterator[str]:
    if not comparison.reason or comparison.verdict or comparison.reason_code in POSTURE_REASONS:
        yield comparison.summary
    elif comparison.reason_code != "another-person":
        yield f"Not compared with the study of {comparison.prior_date}."


def _main_curves(report: StudyReport, film: FilmReport) -> Iterator[str]:
    if film.has_metal:
        yield _instrumentation(film)
    opening = _posture(film)
    corrections = (each for each in report.measurements if each.name == "surgical-correction")
    before = {each.curve: each.before for each in corrections}
    words = _curves(film, before, classed=not film.bent and not film.has_metal)
    yield capital(f"{opening}: {words}." if opening else f"{words}.")
    if film.vertebrae and not film.whole:
        yield f"The film shows only {levels_seen(film)}."


def _posture(film: FilmReport) -> str | None:
    """None for a patient who stands."""
    if film.posture == "bending":
        return film_title(film) if film.view == "frontal" else "Bending"
    return _POSTURES.get("in-brace" if film.braced else film.posture or "")


def _instrumentation(film: FilmReport) -> str:
    rods = film.instrumented
    return f"Instrumentation from {rods.upper} to {rods.lower}." if rods else "Metal lies over the spine."


def _curves(film: FilmReport, before: dict[int | None, float | None], classed: bool) -> str:
    """`before` are the curves' angles before surgery. `classed` says that a curve may be called scoliosis."""
    residual = "residual " * (film.instrumented is not None)
    if film.max_cobb is None:
        return f"the {residual}curves are obscured" if film.has_metal else "too few vertebrae for a Cobb angle"
    largest = cobb_text(film.max_cobb)
    if not film.vertebrae:
        return f"scoliosis, {largest}" if classed and film.max_cobb >= THRESHOLD else f"Cobb angle {largest}"
    if film.max_cobb < THRESHOLD:
        found = "no scoliosis" if classed and film.whole and not film.braced else f"no {residual}curve of 10° or more"
        return f"{found}: the largest angle is {largest}"
    if not film.curves:
        return f"the largest angle is {largest}"

    def was(curve: Curve) -> str:
        angle = before.get(film.curves.index(curve))
        return "" if angle is None else f", from {cobb_text(angle)}"

    # After surgery, the curve that was the major one still comes first.
    major, *others = sorted(film.curves, key=lambda curve: (-(before.get(film.curves.index(curve)) or 0), -curve.cobb))
    levels = f"{major.upper_end} to {major.lower_end}" + f", apex {major.apex}" * classed
    first = f"{residual}{_named(major, 'scoliosis' if classed else 'curve')}, {_angle(major)} ({levels})"
    first += f"{was(major)} before surgery" * bool(was(major))
    minor = [
        f"a {_named(each, f'curve of {_angle(each)} ({each.upper_end} to {each.lower_end}{was(each)})')}"
        for each in others
    ]
    return f"{first}, with {listed(minor)}" if minor else first


def _named(curve: Curve, noun: str) -> str:
    if curve.convexity in ("left", "right"):
        return f"{curve.convexity} {lasting_name(curve)} {noun}"
    return f"{lasting_name(curve)} {noun} convex to {side_name(curve.convexity)}"


def _angle(curve: Curve) -> str:
    return cobb_text(curve.cobb, curve.at_least)


def _no_frontal(report: StudyReport) -> Iterator[str]:
    if rejections := _rejections(report, "frontal"):
        yield f"The frontal film's result is withdrawn: {rejections[0].rstrip('.')}."
    elif report.lateral is None:
        yield "Not measured."
        tried = [film for film in report.films if film.status != "skipped"] or report.films
        yield from dict.fromkeys(film.reason for film in tried if film.reason)


def _rejections(report: StudyReport, view: str | None = None) -> list[str]:
    return [film.reason or "" for film in report.films if film.reason_code == REJECTED and view in (None, film.view)]


def _profile(report: StudyReport) -> Iterator[str]:
    if (film := report.lateral) is None:
        return
    if film.instrumented and not (report.main and report.main.instrumented):
        yield _instrumentation(film)
    found = []
    if kyphosis := film.measurement("kyphosis-t5-t12"):
        usual = film.upright and USUAL_KYPHOSIS[0] <= round(kyphosis.value) <= USUAL_KYPHOSIS[1]
        unusual = film.upright and unusual_kyphosis(kyphosis)
        range_ = "usual {}° to {}°".format(*USUAL_KYPHOSIS)
        remark = ", within the usual range" if usual else f", {unusual} ({range_})" if unusual else ""
        found.append(f"Kyphosis {rounded(kyphosis.value)}°{remark}.")
    if lordosis := film.measurement("lordosis-l1-s1"):
        found.append(f"Lordosis {lordosis.text}.")
    junction = film.measurement("proximal-junctional-angle")
    if junction and all(each.name != "junctional-kyphosis" for each in report.findings):
        found.append(f"Proximal junctional angle {junction.text}.")
    if found and (posture := _posture(film)) and not (report.main and _posture(report.main) == posture):
        found[0] = f"{posture}: {found[0][0].lower()}{found[0][1:]}"
    yield from found
    if not (kyphosis and lordosis):
        yield f"The lateral film shows only {levels_seen(film)}."


def _balance(report: StudyReport) -> Iterator[str]:
    """A value that is past its limit by no more than its doubt is given with no verdict."""
    found = {
        plane: each
        for plane, film in (("coronal", report.main), ("sagittal", report.lateral))
        if (each := balance_of(film))
    }
    balanced = [plane for plane, each in found.items() if round(abs(each.value)) <= BALANCE_LIMITS[each.name]]
    for plane, each in found.items():
        if plane not in balanced:
            where = f"C7 lies {each.text.removesuffix(' (true size)')}."
            yield f"{plane.capitalize()} imbalance: {where}" if is_out_of_balance(each) else where
    if balanced:
        yield f"Balanced in {'both planes' if len(balanced) == 2 else f'the {balanced[0]} plane'}."


def _other_films(report: StudyReport) -> Iterator[str]:
    """Every further frontal film: by the flexibility or the correction that it gave, or else by its own curves."""
    topics: dict[str, list[str]] = {}
    carried = [each for each in report.measurements if each.basis]
    for each in sorted(carried, key=lambda each: -report.films[each.film or 0].curves[each.curve or 0].cobb):
        topic, _, curve = each.label.partition(", ")
        topics.setdefault(topic, []).append(f"{curve} {each.text}")
    yield from (f"{topic}: {', '.join(values)}." for topic, values in topics.items())
    used = {report.main_film, *(each.basis.film for each in carried if each.basis)}
    for index, film in enumerate(report.films):
        if (film.status, film.view) == ("measured", "frontal") and index not in used:
            yield f"{_posture(film) or 'Another frontal film'}: {_curves(film, {}, classed=False)}."


def _classes(report: StudyReport) -> Iterator[str]:
    for finding in report.findings:
        if finding.name == "lenke":
            yield f"Suggested Lenke type {finding.text}."
        if finding.name == "srs-schwab" and finding.text != "N":
            kind, *grades = finding.text.split(", ")
            modifiers = f", with the modifier{'s' * (len(grades) > 1)} {listed(grades)}" if grades else ""
            yield f"SRS-Schwab type {kind}{modifiers}."
        if finding.name == "risser":
            yield f"Risser {finding.text}."
