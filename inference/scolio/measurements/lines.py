"""The lines that show a measurement. Pure geometry, in the upright frame. A line is (2, 2): its two ends."""

import numpy as np

from scolio.arrays import Floats
from scolio.landmarks.spine import Spine, half_plates, midpoints
from scolio.measurements.anatomy import Curve

_CONVEX_REACH, _CONCAVE_REACH = 1.3, 4.5
"""How far a Cobb line runs from its endplate's middle, in half widths of the curve's vertebrae."""


def cobb_lines(spine: Spine, curve: Curve, shape: tuple[int, ...]) -> Floats:
    """(2, 2, 2) left and right end of a curve's upper and lower line, inside an image of this shape."""
    upper, lower = spine.levels.index(curve.upper_end), spine.levels.index(curve.lower_end)
    return angle_lines(spine.corners[upper, :2], spine.corners[lower, 2:], shape)


def angle_lines(upper: Floats, lower: Floats, shape: tuple[int, ...]) -> Floats:
    """Two endplates drawn on toward the side where they would meet, and stopping short of crossing."""
    corners = np.vstack([upper, lower])
    middles, halves = midpoints(corners), half_plates(corners)
    widths = np.maximum(np.linalg.norm(halves, axis=1), 1e-9)
    along = halves / widths[:, None]
    concave = 1 if along[0, 1] > along[1, 1] else -1
    meeting = np.linalg.lstsq(concave * (along * [[1], [-1]]).T, middles[1] - middles[0])[0]
    near = _CONVEX_REACH * widths
    far = np.maximum(near, np.minimum(_CONCAVE_REACH * widths.mean(), 0.7 * np.abs(meeting)))
    reach = np.stack([-near, far] if concave > 0 else [-far, near], axis=1)
    return np.array([clipped(*line, shape) for line in zip(middles, along, reach, strict=True)])


def slope_lines(plate: Floats, shape: tuple[int, ...], reach: float = 2.5) -> Floats:
    """An endplate drawn `reach` times as long, and the horizontal through its middle."""
    middle, half = plate.mean(axis=0), (plate[1] - plate[0]) / 2
    level = np.array([np.linalg.norm(half), 0.0])
    return np.array([clipped(middle, along, np.array([-reach, reach]), shape) for along in (half, level)])


def plumb_lines(start: Floats, target: Floats, shape: tuple[int, ...]) -> Floats:
    """The vertical from `start` to the height of `target`, and the horizontal from there to it."""
    foot = np.array([start[0], target[1]])
    return np.array([segment(start, foot, shape), segment(foot, target, shape)])


def segment(start: Floats, end: Floats, shape: tuple[int, ...]) -> Floats:
    return clipped((start + end) / 2, (end - start) / 2, np.array([-1.0, 1.0]), shape)


def clipped(middle: Floats, along: Floats, reach: Floats, shape: tuple[int, ...]) -> Floats:
    """(2, 2) points `middle + reach * along`, cut along the line to lie in the image, so that its angle stays.

    A line whose middle is off the image is first moved onto it, parallel to itself.
    """
    last = np.array([shape[1], shape[0]]) - 1.0
    middle = np.clip(middle, 1, last - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = np.sort([-middle / along, (last - middle) / along], axis=0)
    points: Floats = middle + np.clip(reach, crossings[0].max(), crossings[1].min())[:, None] * along
    return points
