"""Results for a terminal."""

from collections.abc import Iterator, Sequence

from scolio.measurements.anatomy import Curve
from scolio.measurements.film import FilmReport
from scolio.measurements.findings import wedged_vertebra
from scolio.measurements.measurement import Measurement
from scolio.measurements.words import cobb_text, film_title, graded_text, levels_seen, side_name
from scolio.report.study import LoneFilmReport, StudyReport
from scolionode.outputs import summary
from scolionode.outputs.trend import visits_table
from scolionode.research.batch.terminal import shown

_UNITS = {"deg": "°", "mm": " mm"}


def as_text(film: LoneFilmReport) -> str:
    """For `measure`: a headline, then a line for each curve and each remark."""
    if film.status != "measured":
        return f"{film.status}: {film.reason}"
    if film.view == "lateral":
        lines = [*_film(film), *(f"  Warning: {warning.message}" for warning in film.warnings)]
        return "\n".join(lines).removeprefix(f"{shown(film.source or '')}: ")
    lines = [_headline(film)]
    if levels := summary.instrumented(film):
        lines.append(f"Instrumented from {levels}")
    for curve in film.curves:
        interval = "" if curve.uncertainty is None else f" ± {curve.uncertainty:.0f}°"
        major = ", major" * (curve.major and len(film.curves) > 1)
        lines.append(f"{_described(curve)}{interval}, VWI {curve.vwi:.1f}°{major}")
    if wedged := wedged_vertebra(film):
        lines += wedged.reasons
    if film.conditions:
        lines.append(f"{', '.join(film.conditions)} film.".capitalize())
    lines += [f"Warning: {warning.message}" for warning in film.warnings]
    return "\n  ".join([*lines, *(film.comparison.sentences if film.comparison else ())])


def _headline(film: FilmReport) -> str:
    if film.max_cobb is None:
        return "no angle"
    if not film.curves:
        return f"no curve of 10° or more (largest {cobb_text(film.max_cobb)})"
    return f"{graded_text(film.max_cobb)}, {film.severity}" if film.severity else cobb_text(film.max_cobb)


def _described(curve: Curve) -> str:
    ends, rest = f"curve {curve.upper_end} to {curve.lower_end}", f"apex {curve.apex}, {curve.cobb:.0f}°"
    if curve.convexity in ("left", "right"):
        return f"{curve.convexity.capitalize()} {curve.region} {ends}, {rest}"
    return f"{curve.region.capitalize()} {ends}, convex to {side_name(curve.convexity)}, {rest}"


def study_text(report: StudyReport) -> str:
    """For `report`: each film with its measurements, then what needs several films, then the impression."""
    lines = [line for film in report.films for line in _film(film)]
    if all(film.status != "measured" for film in report.films):
        return "\n".join([*lines, ""])
    rows = [_row(each, report.films[each.film or 0]) for each in report.measurements]
    rows += [(each.label, each.text) for each in report.findings]
    study = [*_aligned(rows), *(reason for each in report.findings for reason in each.reasons)]
    sections = {
        "Study": [*study, *summary.omissions(report.omitted)],
        "Comparison": summary.follow_up(report),
        "Visits": _aligned(visits_table(report.history)) if report.history and report.history.series else [],
        "Patient": list(filter(None, [summary.age_and_sex(report)])),
        "Cautions": report.shown_cautions,
        "Impression": report.impression.splitlines(),
    }
    for title, body in sections.items():
        lines += [f"{title}:", *(f"  {line}" for line in body)] if body else ()
    return "\n".join([*lines, ""])


def _film(film: FilmReport) -> Iterator[str]:
    source = shown(film.source or "")
    if film.status != "measured":
        yield f"{source}: {film.status}: {film.reason}"
        return
    yield f"{source}: {film_title(film)}, {levels_seen(film)}"
    rows = [("Instrumented", levels)] if (levels := summary.instrumented(film)) else []
    rows += [_row(each, film) for each in (summary.short_list(film) if film.bent else film.measurements)]
    for line in (*_aligned(rows), *(() if film.bent else summary.omissions(film.omitted))):
        yield f"  {line}"


def _row(measurement: Measurement, film: FilmReport) -> tuple[str, str]:
    label, value = measurement.label, measurement.text
    if measurement.interval is not None:
        unit = _UNITS.get(measurement.unit, measurement.unit)
        value = value.replace(unit, f"{unit} ± {measurement.interval:.0f}{unit}", 1)
    if measurement.curve is not None:
        curve = film.curves[measurement.curve]
        if (ends := f"{curve.upper_end} to {curve.lower_end}") not in label:
            label += f", {ends}"
    return label, value


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
