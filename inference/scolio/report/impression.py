"""The impression: at most six lines, the most important first."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from scolio.measurements.anatomy import Curve
from scolio.measurements.curves import THRESHOLD
from scolio.measurements.definitions import coronal_balance, sva
from scolio.measurements.film import REJECTED, FilmReport
from scolio.measurements.words import (
    capital,
    cobb_text,
    curve_name,
    film_title,
    grade,
    levels_seen,
    uncapital,
    zone,
)
from scolio.report.study import StudyReport
from scolio.report.template import TemplateError, render

_EARLY_ONSET = 10
"""Years of age."""
_SAGITTAL = ("kyphosis-t5-t12", "lordosis-l1-s1", "sva", "pelvic-incidence", "pelvic-tilt")

_log = logging.getLogger(__name__)


def impression(report: StudyReport, template: str | None = None) -> str:
    """A withdrawal is always in the built-in words, so that no template can print the withdrawn numbers."""
    if report.rejected:
        reason = " ".join((report.review.comment if report.review else _rejections(report)[0]).split())
        return f"The automated result is withdrawn{f': {reason}' if reason else '.'}"
    if template:
        try:
            return render(template, template_values(report))
        except TemplateError as error:
            _log.warning("The built-in impression was used. %s", error)
    return "\n".join(filter(None, standard_lines(report).values()))


def template_values(report: StudyReport) -> dict[str, Any]:
    """What a site's template can use. They are plain data, and name no patient."""
    whole = report.to_dict()
    main, lateral = (None if at is None else whole["films"][at] for at in (report.main_film, report.lateral_film))
    curves = () if report.main_film is None else report.films[report.main_film].curves
    named = [{**asdict(curve), "zone": zone(curve), "grade": grade(curve.cobb)} for curve in curves]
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
    main, lateral = (
        None if index is None else report.films[index] for index in (report.main_film, report.lateral_film)
    )
    topics = {
        "curves": _curves(main) if main else _no_frontal(report),
        "change": [report.comparison.summary] if report.comparison else [],
        "alerts": _alerts(report, main, lateral),
        "sagittal": _sagittal(lateral) if lateral else [],
        "bending": _bending(report),
    }
    lines = {topic: " ".join(sentences) for topic, sentences in topics.items()}
    if main is None and lateral:
        return {"sagittal": lines.pop("sagittal"), **lines}
    return lines


def _curves(film: FilmReport) -> Iterator[str]:
    largest, curves = film.max_cobb or 0.0, sorted(film.curves, key=lambda curve: -curve.cobb)
    opening = "" if film.posture in ("standing", None) else f"{film_title(film).removeprefix('Frontal, ')}: "
    # A class holds for a standing or resting spine that is all on the film.
    classed = film.posture not in ("bending", "traction")
    if not film.vertebrae:
        size = "" if not classed else " (no scoliosis there)" if largest < THRESHOLD else f" ({grade(largest)})"
        yield capital(f"{opening}Cobb angle {cobb_text(largest)}{size}, measured by hand.")
        return
    if largest < THRESHOLD or not curves:
        found = "no scoliosis" if classed and film.whole and not opening else "no curve of 10° or more"
        found = found if largest < THRESHOLD else "no curve is marked"
        where = "" if film.whole else f" from {levels_seen(film)}"
        yield capital(f"{opening}{found}{where}: the largest angle is {cobb_text(largest)}.")
    else:
        major, *others = curves
        size = f"{grade(largest)} " if classed and not major.at_least else ""
        yield capital(f"{opening}{size}{_curve(major, 'scoliosis' if classed else 'curve')}.")
        if others:
            yield f"Also {'; '.join(_curve(curve, 'curve') for curve in film.curves if curve is not major)}."
    if not film.whole:
        yield f"The film shows only {levels_seen(film)}; the rest was not assessed."


def _curve(curve: Curve, noun: str) -> str:
    angle = cobb_text(curve.cobb, curve.at_least)
    return f"{curve_name(curve, noun)}, {angle} from {curve.upper_end} to {curve.lower_end}, apex {curve.apex}"


def _no_frontal(report: StudyReport) -> Iterator[str]:
    if rejections := _rejections(report, "frontal"):
        yield f"The frontal film's result is withdrawn: {rejections[0].rstrip('.')}."
        return
    if report.lateral_film is not None:
        yield "No frontal film was measured, so there is no Cobb angle."
        return
    yield "Not measured."
    tried = [film for film in report.films if film.status != "skipped"] or report.films
    yield from dict.fromkeys(film.reason for film in tried if film.reason)


def _rejections(report: StudyReport, view: str | None = None) -> list[str]:
    return [film.reason or "" for film in report.films if film.reason_code == REJECTED and view in (None, film.view)]


def _alerts(report: StudyReport, main: FilmReport | None, lateral: FilmReport | None) -> Iterator[str]:
    if main and main.posture not in ("bending", "traction"):
        curves = [curve for curve in main.curves if curve.cobb >= THRESHOLD]
        if any((curve.convexity, zone(curve)) == ("left", "main thoracic") for curve in curves):
            yield "A left main thoracic curve is atypical: consider an underlying cause."
        if report.age is not None and report.age < _EARLY_ONSET and (main.max_cobb or 0) >= THRESHOLD:
            yield "The child is under 10 years old: early onset."
        if (balance := main.measurement("coronal-balance")) and coronal_balance.out_of_balance(balance.value):
            yield f"Coronal imbalance: C7 lies {balance.text}."
    upright = lateral and lateral.posture not in ("bending", "traction", "supine")
    if lateral and upright and (axis := lateral.measurement("sva")) and sva.out_of_balance(axis.value):
        yield f"Sagittal imbalance: C7 lies {axis.text}."
    yield from (f"Risser {finding.text}." for finding in report.findings if finding.name == "risser")


def _sagittal(film: FilmReport) -> Iterator[str]:
    found = [f"{uncapital(each.label)} {each.text}" for name in _SAGITTAL if (each := film.measurement(name))]
    yield f"{film_title(film)}: {', '.join(found) or 'too few levels for the usual angles'}."
    if not film.whole:
        yield f"It shows only {levels_seen(film)}."


def _bending(report: StudyReport) -> Iterator[str]:
    topics: dict[str, list[str]] = {}
    # A correction against an earlier study has no basis here, and is in the comparison's line.
    for each in (each for each in report.measurements if each.basis):
        topic, _, curve = each.label.partition(", ")
        topics.setdefault(topic, []).append(f"{curve} {each.text}")
    yield from (f"{topic}: {'; '.join(values)}." for topic, values in topics.items())
    yield from (f"Suggested Lenke type {each.text} (unvalidated)." for each in report.findings if each.name == "lenke")
