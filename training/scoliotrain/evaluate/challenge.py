"""The AASCE challenge's three angles: a fixed three-curve rule on one tilt per vertebra."""

import numpy as np

from scolio.landmarks.spine import Spine, half_plates, midpoints, tilt
from scolio.measurements.curves import Span


def three_curves(spine: Spine, rows: int) -> tuple[Span, Span, Span]:
    """The major curve and the two others, on a film of this many rows."""
    tilts = tilt(half_plates(spine.corners).sum(axis=1))
    middles = midpoints(spine.corners)

    def span(upper: int, lower: int) -> Span:
        return Span(upper, lower, float(tilts[upper] - tilts[lower]))

    def above(index: int) -> Span:
        return span(int(np.abs(tilts[: index + 1] - tilts[index]).argmax()), index)

    def below(index: int) -> Span:
        return span(index, index + int(np.abs(tilts[index:] - tilts[index]).argmax()))

    a, b = sorted((int(tilts.argmin()), int(tilts.argmax())))
    points = middles.reshape(-1, 2) - middles[-1, -1]
    sides = points[:-2, 0] * points[0, 1] - points[:-2, 1] * points[0, 0]
    if sides.min() >= 0 or sides.max() <= 0:
        return span(a, b), span(0, a), span(b, len(tilts) - 1)
    high = spine.centres[a, 1] + spine.centres[b, 1] < rows
    return span(a, b), above(a), below(b) if high else above(above(a).upper)
