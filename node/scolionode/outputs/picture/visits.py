"""The plot of a patient's angles over the visits, in pixels."""

import numpy as np

from scolionode.outputs.drawing import MAJOR, MINOR, OTHERS, Pen
from scolionode.outputs.label_placement import Box
from scolionode.outputs.picture.canvas import MUTED, PANEL, RULE, Canvas, Font
from scolionode.outputs.trend import Trend

PENS = {"major": MAJOR, "minor": MINOR, "lateral": Pen(OTHERS[0], thin=True)}
TREND_ROWS = 230
_FONT = Font(16)


def draw_trend(canvas: Canvas, box: Box, trend: Trend) -> None:
    left, top, bottom = box.left + 52, box.top + 30, box.bottom - 36
    right = box.right - 18 - max(_FONT.width(line.label) for line in trend.lines)

    def at(x: float, y: float) -> tuple[int, int]:
        return round(left + x * (right - left)), round(top + y * (bottom - top))

    for y, text in trend.angles:
        row = at(0, y)[1]
        canvas.fill(Box(left - 6, row, right + 6, row + 1), RULE)
        canvas.text(left - 12, row - _FONT.height // 2, text, _FONT, MUTED, align=1)
    free = box.left
    for x, text in trend.dates:
        if x == 1 or free <= at(x, 0)[0] - _FONT.width(text) // 2 <= right - 1.5 * _FONT.width(text) - 8:
            canvas.text(at(x, 0)[0], bottom + 12, text, _FONT, MUTED, align=0.5)
            free = at(x, 0)[0] + _FONT.width(text) // 2 + 8
    free = box.left
    for x, text in trend.events:
        column = at(x, 0)[0]
        canvas.fill(Box(column, top - 6, column + 1, bottom), MUTED)
        if column - _FONT.width(text) // 2 >= free:
            canvas.text(column, box.top - 2, text, _FONT, align=0.5)
            free = column + _FONT.width(text) // 2 + 8
    for line in reversed(trend.lines):
        pen, joined = PENS[line.kind], np.array([at(point.x, point.y) for point in line.joined], float)
        # Two minor curves have one colour, as on the film, so every other one is drawn unbroken.
        pen = Pen(pen.colour, thin=True) if line.kind == "minor" and trend.lines.index(line) % 2 == 0 else pen
        for index in range(len(joined) - 1):
            canvas.stroke(joined[index : index + 2], pen)
        for point in line.points:
            canvas.dot(np.array(at(point.x, point.y)), 6, pen.colour)
            if point.hollow:
                canvas.dot(np.array(at(point.x, point.y)), 4, PANEL)
        canvas.text(right + 16, at(1, line.label_y)[1] - _FONT.height // 2, line.label, _FONT, pen.colour)
