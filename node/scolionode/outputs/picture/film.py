"""One film with its lines and labels, as a part of the picture."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from scolio.arrays import Floats, Image
from scolio.landmarks.spine import Spine
from scolionode.outputs.drawing import Colour, Drawing, Pen
from scolionode.outputs.label_placement import Box, Layout
from scolionode.outputs.picture.canvas import BLACK, MUTED, PANEL, RULE, WHITE, Canvas, Font

ROWS, STRIP_ROWS = 1400, 72
_MIN_COLUMNS, _MAX_COLUMNS, _SHARED_COLUMNS = 560, 1100, 760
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

    drawing: Drawing
    columns: int
    film: Box
    """The whole upright film, which may reach outside the view."""
    grey: Image | None
    """(ROWS, columns) uint8: the film as it is shown. None for a film whose pixels are not at hand."""
    spine: Spine | None
    endplates: Floats
    lines: tuple[tuple[Floats, Pen], ...]
    labels: tuple[Label, ...]
    pixels: Floats | None
    """The upright film, as decoded."""
    index: int | None = None
    """The film's in the report. None for an earlier study's."""

    @property
    def cropped(self) -> bool:
        return min(self.film.left, self.film.top, self.columns - self.film.right, ROWS - self.film.bottom) < 0


def plan_view(drawing: Drawing, pixels: Floats | None, alone: bool = True) -> View:
    """Beside other films, a wide one is cut closer to its spine."""
    columns, scale, film = _frame(drawing, _MAX_COLUMNS if alone else _SHARED_COLUMNS)

    def shown(points: Floats) -> Floats:
        return (points + 0.5) * scale - 0.5 + np.array([film.left, film.top])

    spine = drawing.spine and replace(drawing.spine, corners=shown(drawing.spine.corners))
    lines = tuple((shown(line), mark.pen) for mark in drawing.marks for line in mark.lines)
    layout = Layout((columns, ROWS), spine, (line for line, _ in lines))
    labels = []
    if spine is not None:
        font = Font(int(np.clip(0.36 * spine.pitch, 17, 22)), bold=True)
        for level, corners, side in zip(spine.levels, spine.corners, drawing.label_sides, strict=True):
            box = layout.beside_vertebra(corners, (font.width(level) + 10, font.height), side)
            labels.append(Label(box, ((level, font),)))
    grey = None if pixels is None else _film_pixels(pixels, film, columns)
    if lines and grey is not None:
        layout.spare_markers(grey)
    for mark in drawing.marks:
        large = len(mark.value) <= len("19.6°")
        rows = ((mark.value, Font(38 if large else 22, True)), (mark.caption, Font(18, True)))
        labels.append(Label(layout.beside_lines(shown(mark.lines), _size(rows)), rows, mark.pen.colour))
    return View(drawing, columns, film, grey, spine, shown(drawing.endplates), lines, tuple(labels), pixels)


def draw_view(pixels: Image, view: View) -> None:
    """On (STRIP_ROWS + ROWS, columns, 3) black pixels."""
    _draw_strip(Canvas(pixels[:STRIP_ROWS]), view)
    canvas = Canvas(pixels[STRIP_ROWS:])
    if view.grey is not None:
        canvas.pixels[:] = cv2.cvtColor(view.grey, cv2.COLOR_GRAY2RGB)
    elif view.spine is not None:
        canvas.polygons(view.spine.corners[:, [0, 1, 3, 2]], RULE)
    # Only each endplate's ends are marked, so that the bone's own edge stays in sight between them.
    plates = view.endplates
    ticks = np.stack([plates, 0.76 * plates + 0.24 * plates[:, ::-1]], axis=2).reshape(-1, 2, 2)
    canvas.lines(ticks + np.array([0, 1.2]), BLACK)
    canvas.lines(ticks, WHITE)
    for line, pen in reversed(view.lines):
        canvas.stroke(line, pen)
    for label in view.labels:
        box = label.box
        canvas.darken(box)
        y = (box.top + box.bottom - sum(font.height for _, font in label.rows)) // 2
        for text, font in label.rows:
            canvas.text((box.left + box.right) // 2, y, text, font, label.colour, align=0.5)
            y += font.height
    Canvas(pixels).fill(Box(view.columns - 2, 0, view.columns, len(pixels)), RULE)


def _draw_strip(canvas: Canvas, view: View) -> None:
    """The title and the sides have a strip of their own, so that they hide no marker on the film."""
    canvas.fill(Box(0, 0, view.columns, STRIP_ROWS), PANEL)
    texts = view.drawing.corner_texts
    remarks = [*texts] if len(texts) == 1 else []
    remarks += [*view.drawing.remarks, *["outline only"] * (view.grey is None)]
    if len(texts) == 2:
        font = Font(40 if len(texts[0]) == 1 else 24, True)
        canvas.text(20, (STRIP_ROWS - font.height) // 2, texts[0], font)
        canvas.text(view.columns - 20, (STRIP_ROWS - font.height) // 2, texts[1], font, align=1)
    canvas.text(view.columns // 2, 7 if remarks else 20, view.drawing.title, Font(24, True), align=0.5)
    if text := " · ".join(remarks):
        font = next((font for font in (Font(19), Font(16)) if font.width(text) < view.columns - 180), Font(13))
        canvas.text(view.columns // 2, 40, text, font, MUTED, align=0.5)


def _size(rows: tuple[tuple[str, Font], ...]) -> tuple[int, int]:
    return max(font.width(text) for text, font in rows) + 20, sum(font.height for _, font in rows) + 8


def _frame(drawing: Drawing, widest: int) -> tuple[int, float, Box]:
    """The view's width, and the film's scale and place in it."""
    (rows, columns), spine = drawing.frame.shape, drawing.spine
    if spine is None:
        scale = min(ROWS / rows, widest / columns)
        width, height = max(1, round(columns * scale)), max(1, round(rows * scale))
        left, top = max(0, _MIN_COLUMNS - width) // 2, (ROWS - height) // 2
        return max(_MIN_COLUMNS, width), scale, Box(left, top, left + width, top + height)
    # The lines of lengths and of the pelvis reach to landmarks beyond the spine.
    middles = [mark.lines.mean(axis=1) for mark in drawing.marks]
    points = np.concatenate([spine.corners.reshape(-1, 2), *middles])
    low, high = points.min(axis=0), points.max(axis=0)
    (x, y), (across, down) = (low + high) / 2, high - low
    scale = ROWS / (rows if down > _SMALL_SPINE * rows else max(down, across) / _ENLARGED_SPINE)
    width, height = round(columns * scale), round(rows * scale)
    # The view spans the film, or its part around the spine, and the room for labels even where that is off the film.
    reach = across * scale / 2 + _LABEL_ROOM
    start = np.clip(x * scale - widest / 2, 0, max(0, width - widest))
    start, stop = min(start, x * scale - reach), max(min(width, start + widest), x * scale + reach)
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
