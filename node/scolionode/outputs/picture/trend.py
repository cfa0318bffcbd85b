"""The small plot of each curve's angle over time."""

import math

import numpy as np

from scolio.followup.comparison import CurveChange
from scolio.report.study import StudyReport
from scolionode.outputs.drawing import MAJOR, MINOR, Pen
from scolionode.outputs.label_placement import Box
from scolionode.outputs.picture.canvas import MUTED, PANEL, RULE, Canvas, Font

_FONT = Font(16)


def trends(report: StudyReport) -> list[tuple[CurveChange, Pen]]:
    """The curves that have a history, each with the pen of its lines on the film."""
    if report.comparison is None or report.main_film is None or report.rejected:
        return []
    curves = report.films[report.main_film].curves
    majors = [index for index, curve in enumerate(curves) if curve.major]
    return [(each, MAJOR if each.curve in majors else MINOR) for each in report.comparison.curves if each.history[1:]]


def draw_trend(canvas: Canvas, box: Box, curves: list[tuple[CurveChange, Pen]]) -> None:
    """One line for each curve, named at its end. A hollow point is a measurement that carried a warning."""
    visits = [visit for change, _ in curves for visit in change.history]
    first, last = min(visit.date for visit in visits), max(visit.date for visit in visits)
    angles = [visit.cobb for visit in visits]
    step = 10 * max(1, math.ceil((max(angles) - min(angles)) / 40))
    low, high = step * math.floor((min(angles) - 1) / step), step * math.ceil((max(angles) + 1) / step)
    left, right, top, bottom = box.left + 52, box.right - 112, box.top + 12, box.bottom - 36

    def row(angle: float) -> float:
        return bottom - (bottom - top) * (angle - low) / (high - low)

    for angle in range(low, high + 1, step):
        y = round(row(angle))
        canvas.fill(Box(left - 6, y, right + 6, y + 1), RULE)
        canvas.text(left - 12, y - _FONT.height // 2, f"{angle}°", _FONT, MUTED, align=1)
    for x, day in ((left, first), (right, last)):
        canvas.text(x, bottom + 12, day.isoformat(), _FONT, MUTED, align=0.5)
    if any(visit.doubted for visit in visits):
        canvas.text((left + right) // 2, bottom + 12, "hollow: with a warning", _FONT, MUTED, align=0.5)

    pace, free = (right - left) / max(1, (last - first).days), box.top
    ranked = sorted(curves, key=lambda entry: -entry[0].history[-1].cobb)
    for rank, (change, pen) in enumerate(ranked):
        points = np.array([(left + pace * (visit.date - first).days, row(visit.cobb)) for visit in change.history])
        for index in range(len(points) - 1):
            canvas.stroke(points[index : index + 2], pen)
        for point, visit in zip(points, change.history, strict=True):
            canvas.dot(point, 6, pen.colour)
            if visit.doubted:
                canvas.dot(point, 4, PANEL)
        lowest = bottom + 10 - (len(ranked) - rank) * _FONT.height
        y = max(free, min(round(points[-1, 1]) - _FONT.height // 2, lowest))
        canvas.text(right + 16, y, f"{change.upper_end} to {change.lower_end}", _FONT, pen.colour)
        free = y + _FONT.height
