"""The analysis as text and as a page."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

import numpy as np
from markupsafe import Markup

from scolio.followup.comparison import PROGRESSION
from scolionode.dicom.identity import VERSION
from scolionode.outputs.wording import DISCLAIMER
from scolionode.research import plots
from scolionode.research.batch.terminal import shown
from scolionode.research.longitudinal.analysis import SIGNIFICANT, Analysis, ChangeFigures
from scolionode.research.longitudinal.cohort import Cohort

_LABELS = {"vwi": "VWI", "cobb": "Cobb angle", "risser": "Risser grade"}
_UNITS = {"vwi": " (°)", "cobb": " (°)", "age": " (years)"}
_PUBLISHED = {"vwi": -0.1925, "risser": -0.1190, "cobb": 0.0847}
"""The correlations of the paper that introduced the VWI."""
_HEAD = ("At the first visit", "Patients", "r", "95% interval", "p", "Significant")


def left_out_lines(cohort: Cohort) -> Iterator[str]:
    for each in (*cohort.left_out_visits, *cohort.left_out_patients):
        who = (
            f"Patient {each.patient}"
            if each.visit is None
            else f"The visit of {each.patient} ({each.visit or 'no date'})"
        )
        yield f"{who} is left out. {each.reason}"


def text(analysis: Analysis) -> str:
    parts = [_summary(analysis)]
    for title, outcome, unit in _outcomes(analysis):
        rows = [_HEAD, *_rows(outcome).values()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        parts.append("\n".join([f"{title}:", *map(shown, table), f"  {_adjusted(outcome, unit)}"]))
    counts = Counter(each.reason_code for each in analysis.cohort.left_out_patients).most_common()
    if counts:
        parts.append(f"Patients left out: {', '.join(f'{count} as {shown(code)}' for code, count in counts)}.")
    return "\n\n".join(parts)


def page(analysis: Analysis, source: str) -> str:
    """It loads nothing from anywhere."""
    sections = [
        {"title": title, "rows": _rows(outcome), "adjusted": _adjusted(outcome, unit), "plots": _plots(outcome, unit)}
        for title, outcome, unit in _outcomes(analysis)
    ]
    return plots.TEMPLATES.get_template("longitudinal.html").render(
        summary=_summary(analysis),
        head=_HEAD,
        sections=sections,
        published=_PUBLISHED,
        cohort=analysis.cohort,
        source=source,
        today=date.today(),
        version=VERSION,
        disclaimer=DISCLAIMER,
    )


def _outcomes(analysis: Analysis) -> list[tuple[str, ChangeFigures, str]]:
    return [("The change of the Cobb angle", analysis.whole, "°"), ("The change a year", analysis.yearly, "° a year")]


def _label(name: str) -> str:
    return _LABELS.get(name, name.capitalize())


def _summary(analysis: Analysis) -> str:
    found = analysis.to_dict()
    yearly = "" if found["change_a_year"] is None else f" The mean change a year was {found['change_a_year']:+.1f}°."
    return (
        f"{found['patients']} patients were followed for {found['months']:.1f} months on average (SD "
        f"{found['months_sd']:.1f}), and {found['left_out']} left out.\nThe Cobb angle changed by "
        f"{found['change']:+.1f}° (SD {found['change_sd']:.1f}°), and rose by {PROGRESSION:.0f}° or more in "
        f"{found['progressed']} of them.{yearly}"
    )


def _rows(outcome: ChangeFigures) -> dict[str, tuple[str, ...]]:
    rows = {}
    for name, each in outcome.correlations.items():
        cells: tuple[str, ...] = ("-",) * 4
        if each:
            significant = "yes" if each.p < SIGNIFICANT else "no"
            cells = f"{each.r:.3f}", f"{each.low:.3f} to {each.high:.3f}", f"{each.p:.2g}", significant
        rows[name] = _label(name), str(len(outcome.points(name))), *cells
    return rows


def _adjusted(outcome: ChangeFigures, unit: str) -> str:
    if not (effect := outcome.adjusted):
        return "There are too few different values to adjust VWI's effect."
    others = " and ".join({"cobb": "the first Cobb angle", "age": "age"}[name] for name in effect.adjusted_for)
    return (
        f"Adjusted for {others}, each degree of VWI goes with {effect.slope:+.2f}{unit} ({effect.low:+.2f} to "
        f"{effect.high:+.2f}, p = {effect.p:.2g}, partial r = {effect.partial_r:.3f}, {effect.patients} patients)."
    )


def _plots(outcome: ChangeFigures, unit: str) -> dict[str, Markup]:
    drawn = {}
    for name, each in outcome.correlations.items():
        if each:
            points, labels = outcome.points(name), (f"{_label(name)}{_UNITS.get(name, '')}", f"Change ({unit})")
            slope, intercept = np.polyfit(points[:, 0], points[:, 1], 1)
            reach = [(points[0, 0], float(y)) for y in (0.0, np.nanmin(outcome.changes), np.nanmax(outcome.changes))]
            drawn[f"{_label(name)}, r = {each.r:.2f}"] = plots.scatter(
                points, labels, [plots.Line(intercept, slope)], reach=reach
            )
    return drawn
