"""A brace's strap loops on a frontal film: bright wire rectangles beside the spine, about two vertebrae tall."""

import cv2
import numpy as np

from scolio.arrays import Floats, Image
from scolio.landmarks.spine import Spine
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import BRACE_SUSPECTED

_PITCH = 50
"""The film is scaled to this many pixels a vertebra. The other lengths are in those pixels."""
_WIRE = 13
"""The thickest wire."""
_LENGTHS = (60, 150)
_CONTRASTS = (0.05, 0.1, 0.2)
"""By how much a wire outshines what lies around it, which differs from the abdomen to the air."""


def brace_warnings(pixels: Floats, spine: Spine) -> tuple[FilmWarning, ...]:
    """`pixels` are upright, from 0 to 1. A brace with no such loop on the film is not found."""
    scale = _PITCH / spine.pitch
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    # A brace begins under the arms, and higher up a marker's letter could pass for a loop.
    below = small[max(0, round(spine.centres[len(spine.levels) // 4, 1] * scale)) :]
    thin = cv2.morphologyEx(below, cv2.MORPH_TOPHAT, np.ones((_WIRE, _WIRE), np.uint8))
    for contrast in _CONTRASTS:
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(((thin > contrast) & (below > 0.7)).astype(np.uint8))
        for label, (x, y, width, height, _) in enumerate(boxes):
            tall = max(width, _LENGTHS[0]) < height < _LENGTHS[1]
            if tall and _is_loop(labels[y : y + height, x : x + width] == label):
                return (FilmWarning(BRACE_SUSPECTED, "A strap buckle is seen, so the patient may be in a brace."),)
    return ()


def _is_loop(shape: Image) -> bool:
    """A rectangle's outline, of which the film's edge may have cut off one long side."""
    hull = cv2.convexHull(np.argwhere(shape)[:, ::-1].astype(np.int32))
    short, long = sorted(cv2.minAreaRect(hull)[1])
    if short < 12 or long < 1.6 * short or cv2.contourArea(hull) < 0.82 * short * long:
        return False
    inside = cv2.fillConvexPoly(np.zeros(shape.shape, np.uint8), hull, (1,))
    depth = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return bool(shape[(depth > 0.5) & (depth < 3)].mean() > 0.45 and shape[depth > 0.8 * depth.max()].mean() < 0.1)
