"""The lines that every result draws. Pure geometry, in the upright frame unless a name says otherwise."""

from collections.abc import Sequence

import numpy as np

from scolio.arrays import Floats
from scolio.image.radiograph import Radiograph
from scolio.landmarks.spine import Spine, half_plates, midpoints
from scolio.measurements.assessment import Curve

_CONVEX_REACH, _CONCAVE_REACH = 1.3, 4.5
"""How far a Cobb line runs from its endplate's middle, in half widths of the curve's vertebrae."""


def cobb_lines(spine: Spine, curve: Curve, shape: tuple[int, ...]) -> Floats:
    """(2, 2, 2) left and right end of a curve's upper and lower line, inside an image of this shape.

    They run on towards the concave side, where they would meet, and stop short of crossing.
    """
    ends = [spine.levels.index(curve.upper_end), spine.levels.index(curve.lower_end)]
    middles = midpoints(spine.corners)[ends, [0, 1]]
    halves = half_plates(spine.corners)[ends, [0, 1]]
    widths = np.linalg.norm(halves, axis=1)
    along = halves / widths[:, None]
    concave = 1 if along[0, 1] > along[1, 1] else -1
    meeting = np.linalg.lstsq(concave * (along * [[1], [-1]]).T, middles[1] - middles[0])[0]
    near = _CONVEX_REACH * widths
    far = np.maximum(near, np.minimum(_CONCAVE_REACH * widths.mean(), 0.7 * np.abs(meeting)))
    reach = np.stack([-near, far] if concave > 0 else [-far, near], axis=1)
    return np.array([clipped(*line, shape) for line in zip(middles, along, reach, strict=True)])


def convex_sides(spine: Spine, curves: Sequence[Curve]) -> list[int]:
    """For each level, where its curve or the nearest one bulges: -1 left, 1 right. The lines leave that side free."""
    angles, spans = spine.angles, []
    for curve in sorted(curves, key=lambda curve: -curve.cobb):
        upper, lower = spine.levels.index(curve.upper_end), spine.levels.index(curve.lower_end)
        spans.append((upper, lower, 1 if angles[upper, 0] < angles[lower, 1] else -1))
    return [
        min(spans, key=lambda span: max(span[0] - index, index - span[1], 0))[2] if spans else -1
        for index in range(len(spine.levels))
    ]


def endplate_lines(spine: Spine, shape: tuple[int, ...]) -> Floats:
    """(levels, 4, 2) corners, each endplate cut to an image of this shape."""
    corners = spine.corners.copy()
    for plate in corners.reshape(-1, 2, 2):
        if (plate < 0).any() or (plate > (shape[1] - 1, shape[0] - 1)).any():
            plate[:] = clipped(plate.mean(axis=0), (plate[1] - plate[0]) / 2, np.array([-1.0, 1.0]), shape)
    return corners


def clipped(middle: Floats, along: Floats, reach: Floats, shape: tuple[int, ...]) -> Floats:
    """(2, 2) points `middle + reach * along`, cut along the line to lie in the image, so that its angle stays.

    A line whose middle is off the image is first moved onto it, parallel to itself.
    """
    last = np.array([shape[1], shape[0]]) - 1.0
    middle = np.clip(middle, 1, last - 1)
    with np.errstate(divide="ignore"):
        crossings = np.sort([-middle / along, (last - middle) / along], axis=0)
    points: Floats = middle + np.clip(reach, crossings[0].max(), crossings[1].min())[:, None] * along
    return points


def dicom_points(radiograph: Radiograph, points: Floats) -> Floats:
    """Upright points as SR and GSPS give them: in stored pixels, with (0, 0) at the first one's corner."""
    # The clip takes off rounding error alone, which would be invalid below zero.
    return np.clip(radiograph.stored(points) + 0.5, 0, radiograph.stored_shape[::-1])
