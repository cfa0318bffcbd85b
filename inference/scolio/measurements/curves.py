"""Curves of a spine: the SVD of its angle matrix finds them, and its endplates measure them. Pure geometry."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

import numpy as np

from scolio.arrays import Floats
from scolio.landmarks.spine import Spine

Severity = Literal["normal-mild", "moderate", "severe"]
Region = Literal["cervicothoracic", "thoracic", "thoracolumbar", "lumbar"]

THRESHOLD = 10.0
"""Degrees from which a curve is scoliosis."""
_RELAXED = ("L2", "L3", "L4")
_FEW = 7
_DIGITS = 6
"""Angles are compared at this many decimals, so that rounding noise never decides between equal tilts."""


@dataclass(frozen=True)
class Span:
    """A stretch of spine between two end vertebrae, given as indices into its levels."""

    upper: int
    lower: int
    angle: float
    """The upper end's upper endplate less the lower end's lower one, in degrees."""

    @property
    def cobb(self) -> float:
        return abs(self.angle)

    @property
    def convex_right(self) -> bool:
        """Whether it bulges to the right of the upright image: its end lines then meet on the left."""
        return self.angle < 0


def angle_matrix(spine: Spine) -> Floats:
    """(levels, levels) degrees between the upper endplate of a row's vertebra and the lower one of a column's."""
    angles = spine.angles
    matrix: Floats = np.round(angles[:, :1] - angles[:, 1], _DIGITS)
    return matrix


def first_component(matrix: Floats) -> Floats:
    """PC1 of an angle matrix for each vertebra, in degrees.

    The matrix has rank 2 at most, and uncentred its first singular vector can be any mix of the two. With centred
    columns the scores follow the upper endplates, and with centred rows the lower ones; PC1 is their mean.
    """

    def scores(rows: Floats) -> Floats:
        left, values, right = np.linalg.svd(rows - rows.mean(axis=0))
        # The loadings are all equal, so their mean both fixes the sign and gives back degrees.
        return left[:, 0] * values[0] * right[0].mean()

    return np.round((scores(matrix) + scores(-matrix.T)) / 2, _DIGITS)


def between(spine: Spine, upper: int, lower: int) -> Span:
    """The Cobb angle between two given end vertebrae."""
    return Span(upper, lower, float(angle_matrix(spine)[upper, lower]))


def between_levels(spine: Spine, upper: str, lower: str) -> Span:
    return between(spine, spine.levels.index(upper), spine.levels.index(lower))


def find_curves(spine: Spine) -> tuple[tuple[Span, ...], float]:
    """The curves of 10 degrees or more from head to foot, and the largest angle found, which may be less."""
    spans = _spans(spine)
    return tuple(span for span in spans if span.cobb >= THRESHOLD), max((span.cobb for span in spans), default=0.0)


def largest_span(spine: Spine) -> Span | None:
    """The stretch with the largest angle, whether or not that makes a curve."""
    return max(_spans(spine), key=lambda span: span.cobb, default=None)


def _spans(spine: Spine) -> list[Span]:
    if spine.ends is None:
        return _svd_spans(spine)
    # A predicted end between two stretches that bend the same way lies inside one curve.
    stretches = (between(spine, upper, lower) for upper, lower in pairwise(spine.ends))
    runs = (list(run) for _, run in groupby(stretches, key=lambda span: span.angle > 0))
    return [between(spine, run[0].upper, run[-1].lower) for run in runs]


def _svd_spans(spine: Spine) -> list[Span]:
    # C7 tilts with the neck, and the last lumbar vertebra with the sacrum, so neither ends a curve.
    start, stop = int(spine.levels[0] == "C7"), len(spine.levels) - (spine.levels[-1] in ("L5", "L6"))
    # But a person who draws only a few vertebrae means all of them.
    if len(spine.levels) <= _FEW:
        start, stop = 0, len(spine.levels)
    if stop - start < 3:
        return []
    spans = _matrix_spans(angle_matrix(spine)[start:stop, start:stop], spine.levels[start:stop])
    return [Span(span.upper + start, span.lower + start, span.angle) for span in spans]


def _matrix_spans(matrix: Floats, levels: tuple[str, ...]) -> list[Span]:
    component = first_component(matrix)
    ends = _extrema(component, levels)
    while True:
        spans = _most_tilted(matrix, component, ends)
        small = [index for index, span in enumerate(spans) if span is None or span.cobb < THRESHOLD]
        if not small:
            return [span for span in spans if span is not None]
        if len(spans) == 1:
            upper, lower = divmod(int(np.triu(np.abs(matrix), 2).argmax()), len(matrix))
            return [Span(upper, lower, float(matrix[upper, lower]))]
        index = min(small, key=lambda i: round(abs(component[ends[i]] - component[ends[i + 1]]), _DIGITS))
        # Dropping an inner stretch merges its two neighbours, which bend the same way.
        first, last = index + (index == len(spans) - 1), index + (index > 0)
        del ends[first : last + 1]
        ends = _alternating(component, ends)


def _extrema(component: Floats, levels: tuple[str, ...]) -> list[int]:
    """Possible end vertebrae: the first, the last, and each that is extreme among two neighbours on either side."""
    found = []
    for index, value in enumerate(component):
        reach = 1 if levels[index] in _RELAXED else 2
        around = component[max(0, index - reach) : index + reach + 1]
        if index in (0, len(component) - 1) or value in (around.min(), around.max()):
            found.append(index)
    return _alternating(component, found)


def _alternating(component: Floats, indices: list[int]) -> list[int]:
    """Peaks and valleys in turn: of a run that goes one way, only its last stays."""
    kept = indices[:1]
    for index in indices[1:]:
        step = component[index] - component[kept[-1]]
        if step == 0:
            # Above the first curve, the vertebra nearest to it stands for a level stretch.
            kept = [index] if len(kept) == 1 else kept
        elif len(kept) > 1 and step * (component[kept[-1]] - component[kept[-2]]) > 0:
            kept[-1] = index
        else:
            kept.append(index)
    return kept if len(kept) > 1 else [0, len(component) - 1]


def _most_tilted(matrix: Floats, component: Floats, ends: list[int]) -> list[Span | None]:
    """For each stretch between extrema, the most tilted endplates near its ends; None where there is no room.

    Larger curves choose first. Neighbours may share an end vertebra, and never overlap further.
    """
    count = len(matrix)
    upper, lower = np.indices(matrix.shape)
    limits = [0, *ends, count - 1]

    def best(index: int, top: int, bottom: int) -> Span | None:
        start, stop = ends[index], ends[index + 1]
        allowed = (upper >= top) & (lower <= bottom) & (lower >= upper + 2) & (upper < stop) & (lower > start)
        sign = np.sign(component[start] - component[stop])
        size = np.where(allowed, matrix * sign if sign else np.abs(matrix), -np.inf)
        if size.max() < 0:
            return None
        distance = np.where(size == size.max(), abs(upper - start) + abs(lower - stop), 2 * count)
        row, column = divmod(int(distance.argmin()), count)
        return Span(row, column, float(matrix[row, column]))

    spans = [best(index, limits[index], limits[index + 3]) for index in range(len(ends) - 1)]
    settled: dict[int, Span] = {}
    for index in sorted(range(len(spans)), key=lambda i: -span.cobb if (span := spans[i]) else 0):
        top = max([limits[index], *(span.lower for other, span in settled.items() if other < index)])
        bottom = min([limits[index + 3], *(span.upper for other, span in settled.items() if other > index)])
        if chosen := best(index, top, bottom):
            settled[index] = chosen
    return [settled.get(index) for index in range(len(spans))]


def apex(spine: Spine, span: Span) -> int:
    """Between the end vertebrae, the one that lies farthest toward the convex side, measured horizontally."""
    across = np.round(spine.centres[span.upper + 1 : span.lower, 0], _DIGITS)
    inner = across if span.convex_right else -across
    return span.upper + (1 + int(inner.argmax()) if len(inner) else 0)


def wedging_index(spine: Spine, span: Span) -> float:
    """The VWI: the mean angle in degrees between the two endplates of each vertebra in a curve."""
    return float(np.abs(np.diag(angle_matrix(spine)))[span.upper : span.lower + 1].mean())


def runs_off(spine: Spine, span: Span) -> tuple[str, ...]:
    """Its end vertebrae that are the last on the film, where the next one could have been the true end."""
    top = span.upper == 0 and spine.levels[0] not in ("C7", "T1")
    bottom = span.lower == len(spine.levels) - 1 and spine.levels[-1] not in ("L4", "L5", "L6")
    return spine.levels[:1] * top + spine.levels[-1:] * bottom


def last_thoracic(levels: tuple[str, ...]) -> str:
    """T12, or T11 or T13 in a spine that a reviewer has given 11 or 13 ribs."""
    return levels[levels.index("L1") - 1] if "L1" in levels[1:] else "T12"


def region(apex_level: str, last_rib: str = "T12") -> Region:
    if apex_level in (last_rib, "L1"):
        return "thoracolumbar"
    if apex_level.startswith("L"):
        return "lumbar"
    return "cervicothoracic" if apex_level == "T1" or apex_level.startswith("C") else "thoracic"


def severity(cobb: float) -> Severity:
    return "normal-mild" if cobb < 20 else "moderate" if cobb < 40 else "severe"
