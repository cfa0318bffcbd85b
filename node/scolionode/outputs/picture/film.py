"""The film with its lines and labels: the left part of the capture."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from scolio.arrays import Floats, Image
from scolio.image.radiograph import Radiograph, Side
from scolio.landmarks.spine import Spine
from scolio.measurements.assessment import Assessment, Curve
from scolio.measurements.frontal import spine_of
from scolionode.outputs import wording
from scolionode.outputs.label_placement import Box, Layout
from scolionode.outputs.lines import cobb_lines, convex_sides, endplate_lines
from scolionode.outputs.picture.canvas import BLACK, PANEL, WHITE, Canvas, Colour, Font, curve_colour

ROWS, STRIP_ROWS = 1400, 64
_MIN_COLUMNS, _MAX_COLUMNS = 560, 1100
_LABEL_ROOM = 190
"""Pixels kept on each side of the spine."""
_SMALL_SPINE, _ENLARGED_SPINE = 0.42, 0.62
"""A spine under the first share of the height, as on a whole-body film, is enlarged to the second."""


@dataclass(frozen=True)
class Label:
    box: Box
    rows: tuple[tuple[str, Font], ...]
    colour: Colour = WHITE


@dataclass(frozen=True, eq=False)
class View:
    """Where everything goes, in the view's own pixels."""

    columns: int
    film: Box
    """The whole upright film, which may reach outside the view."""
    grey: Image
    """(ROWS, columns) uint8: the film as it is shown."""
    spine: Spine | None
    lines: tuple[tuple[Curve, Floats], ...]
    labels: tuple[Label, ...]

    @property
    def cropped(self) -> bool:
        return min(self.film.left, self.film.top, self.columns - self.film.right, ROWS - self.film.bottom) < 0


def plan_view(radiograph: Radiograph, assessment: Assessment) -> View:
    shape = radiograph.pixels.shape
    spine = spine_of(assessment, radiograph) if assessment.vertebrae else None
    columns, scale, film = _frame(shape, spine)

    def shown(points: Floats) -> Floats:
        return (points + 0.5) * scale - 0.5 + np.array([film.left, film.top])

    lines: tuple[tuple[Curve, Floats], ...] = ()
    if spine is not None:
        lines = tuple((curve, shown(cobb_lines(spine, curve, shape))) for curve in assessment.curves)
        spine = replace(spine, corners=shown(endplate_lines(spine, shape)))
    layout = Layout((columns, ROWS), spine, (line for _, pair in lines for line in pair))
    labels = []
    if spine is not None:
        font = Font(int(np.clip(0.36 * spine.pitch, 17, 22)), bold=True)
        sides = convex_sides(spine, assessment.curves)
        for level, corners, side in zip(spine.levels, spine.corners, sides, strict=True):
            box = layout.beside_vertebra(corners, (font.width(level) + 10, font.height), side)
            labels.append(Label(box, ((level, font),)))
    grey = _film_pixels(radiograph.pixels, film, columns)
    if lines:
        layout.spare_markers(grey)
    for curve, pair in lines:
        rows = (
            (wording.degrees(curve.cobb), Font(40, True)),
            (f"{curve.upper_end} to {curve.lower_end}", Font(19, True)),
        )
        labels.append(Label(layout.beside_curve(pair, _size(rows)), rows, curve_colour(curve.major)))
    return View(columns, film, grey, spine, lines, tuple(labels))


def draw_view(canvas: Canvas, view: View) -> None:
    canvas.pixels[:ROWS, : view.columns] = cv2.cvtColor(view.grey, cv2.COLOR_GRAY2RGB)
    if view.spine is not None:
        # Only each endplate's ends are marked, so that the bone's own edge stays in sight between them.
        plates = view.spine.corners.reshape(-1, 2, 2)
        ticks = np.stack([plates, 0.76 * plates + 0.24 * plates[:, ::-1]], axis=2).reshape(-1, 2, 2)
        canvas.lines(ticks + np.array([0, 1.2]), BLACK)
        canvas.lines(ticks, WHITE)
    for curve, pair in view.lines:
        for line in pair:
            canvas.curve_line(line, curve.major)
    for label in view.labels:
        box = label.box
        canvas.darken(box)
        y = (box.top + box.bottom - sum(font.height for _, font in label.rows)) // 2
        for text, font in label.rows:
            canvas.text((box.left + box.right) // 2, y, text, font, label.colour, align=0.5)
            y += font.height


def draw_sides(canvas: Canvas, right_side: Side | None) -> None:
    """In a strip of their own, so that they hide no marker on the film, which is the reader's check on them."""
    columns = canvas.pixels.shape[1]
    canvas.fill(Box(0, 0, columns, STRIP_ROWS), PANEL)
    for text, right in wording.side_markers(right_side):
        font = Font(40 if right_side else 24, True)
        x, align = (columns // 2, 0.5) if right_side is None else (columns - 24, 1) if right else (24, 0)
        canvas.text(x, (STRIP_ROWS - font.height) // 2, text, font, align=align)


def _size(rows: tuple[tuple[str, Font], ...]) -> tuple[int, int]:
    return max(font.width(text) for text, font in rows) + 20, sum(font.height for _, font in rows) + 8


def _frame(shape: tuple[int, ...], spine: Spine | None) -> tuple[int, float, Box]:
    """The view's width, and the film's scale and place in it."""
    rows, columns = shape
    if spine is None:
        scale = min(ROWS / rows, _MAX_COLUMNS / columns)
        width, height = max(1, round(columns * scale)), max(1, round(rows * scale))
        left, top = max(0, _MIN_COLUMNS - width) // 2, (ROWS - height) // 2
        return max(_MIN_COLUMNS, width), scale, Box(left, top, left + width, top + height)
    low, high = spine.corners.min(axis=(0, 1)), spine.corners.max(axis=(0, 1))
    (x, y), (across, down) = (low + high) / 2, high - low
    scale = ROWS / (rows if down > _SMALL_SPINE * rows else max(down, across) / _ENLARGED_SPINE)
    width, height = round(columns * scale), round(rows * scale)
    # The view spans the film, or its part around the spine, and the room for labels even where that is off the film.
    reach = across * scale / 2 + _LABEL_ROOM
    start = np.clip(x * scale - _MAX_COLUMNS / 2, 0, max(0, width - _MAX_COLUMNS))
    start, stop = min(start, x * scale - reach), max(min(width, start + _MAX_COLUMNS), x * scale + reach)
    spare = max(0, _MIN_COLUMNS - (stop - start)) / 2
    left, top = round(spare - start), -round(np.clip(y * scale - ROWS / 2, 0, max(0, height - ROWS)))
    return left + round(stop + spare), float(scale), Box(left, top, left + width, top + height)


def _film_pixels(pixels: Floats, film: Box, columns: int) -> Image:
    """(ROWS, columns) uint8."""
    grey = cv2.convertScaleAbs(pixels, alpha=255)
    while grey.shape[0] >= 2 * (film.bottom - film.top) and min(grey.shape) > 1:
        grey = cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2), interpolation=cv2.INTER_AREA)
    x, y = (film.right - film.left) / grey.shape[1], (film.bottom - film.top) / grey.shape[0]
    matrix = np.array([[x, 0, film.left + (x - 1) / 2], [0, y, film.top + (y - 1) / 2]])
    return cv2.warpAffine(grey, matrix, (columns, ROWS), flags=cv2.INTER_LINEAR)
