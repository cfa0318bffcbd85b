"""Places labels beside a spine so that they cover neither it, nor a line, nor each other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from scolio.arrays import Floats, Image
from scolio.landmarks.spine import Spine, half_plates

Size = tuple[int, int]
"""Width and height."""

_GAP = 4
_LINE, _SOLID = 1, 50
"""The cost of covering a pixel. It decides only on a film so narrow that no place is free."""


@dataclass(frozen=True)
class Box:
    """Whole pixels; `right` and `bottom` are just outside."""

    left: int
    top: int
    right: int
    bottom: int


class Layout:
    """The free space of an area about 1,400 pixels high. The spine and the lines are in its pixels."""

    def __init__(self, size: Size, spine: Spine | None = None, lines: Iterable[Floats] = ()) -> None:
        self._size = size
        self._taken = np.zeros(size[::-1], np.uint8)
        for line in lines:
            cv2.polylines(self._taken, [np.round(line).astype(np.int32)], False, (_LINE,), 2)
        if spine is not None:
            # The spine goes on above and below the named levels.
            corners = spine.corners
            column = np.round([2 * corners[0] - corners[1], *corners, 2 * corners[-1] - corners[-2]]).astype(np.int32)
            for index in range(len(column) - 1):
                cv2.fillConvexPoly(self._taken, cv2.convexHull(column[index : index + 2].reshape(-1, 2)), (_SOLID,))

    @property
    def bottom(self) -> int:
        """The first row below all that is taken."""
        _, top, _, height = cv2.boundingRect(self._taken)
        return top + height

    def spare_markers(self, film: Image) -> None:
        """From now on, keeps off lead markers and burnt-in text: white on dark in the area's uint8 pixels."""
        markers = (film > 230) & (cv2.blur(film, (61, 61)) < 128)
        self._taken |= markers.view(np.uint8)

    def beside_vertebra(self, corners: Floats, size: Size, side: int) -> Box:
        """In line with the vertebra: on its left for a `side` of -1 and its right for 1, where there is room."""
        half = half_plates(corners).mean(axis=0)
        width = float(np.linalg.norm(half))
        (x, y), (dx, dy) = corners.mean(axis=0).tolist(), (half / width).tolist()
        start = 1.2 * width + 2 * _GAP + (abs(dx) * size[0] + abs(dy) * size[1]) / 2
        return self._take(
            size,
            (
                (x + way * dx * (start + far + step), y + way * dy * (start + far + step) + shift)
                for far in range(0, 160, 32)
                for way, step, shift in product((side, -side), range(0, 32, 8), (0, -4, 4, -8, 8))
            ),
        )

    def beside_lines(self, lines: Floats, size: Size) -> Box:
        """As near as can be to where the first and the last of (lines, 2, 2) come closest: a curve's concave side."""
        start, end = min(product(lines[0], lines[-1]), key=lambda ends: float(np.linalg.norm(ends[0] - ends[1])))
        x, y = ((start + end) / 2).tolist()
        return self._take(size, ((x + dx, y + dy) for dx, dy in _NEARBY))

    def at_edge(self, size: Size, right: bool) -> Box:
        """As high as can be on the left or the right edge."""
        x = self._size[0] - size[0] / 2 - 16 if right else size[0] / 2 + 16
        return self._take(size, ((x, y + size[1] / 2) for y in range(16, self._size[1], 24)))

    def _take(self, size: Size, centres: Iterator[tuple[float, float]]) -> Box:
        tried = []
        for box in (self._box(size, x, y) for x, y in centres):
            rows = slice(max(box.top - _GAP, 0), box.bottom + _GAP)
            cost = cv2.sumElems(self._taken[rows, max(box.left - _GAP, 0) : box.right + _GAP])[0]
            tried.append((cost, box))
            if not cost:
                break
        box = min(tried, key=lambda entry: entry[0])[1]
        self._taken[box.top : box.bottom, box.left : box.right] = _SOLID
        return box

    def _box(self, size: Size, x: float, y: float) -> Box:
        left, top = (
            max(0, min(round(centre - extent / 2), limit - extent))
            for centre, extent, limit in zip((x, y), size, self._size, strict=True)
        )
        return Box(left, top, min(left + size[0], self._size[0]), min(top + size[1], self._size[1]))


# Sideways comes before up and down, so that a label stays level with its curve.
_NEARBY = sorted(product(range(-480, 481, 16), range(-240, 241, 16)), key=lambda step: step[0] ** 2 + 9 * step[1] ** 2)
