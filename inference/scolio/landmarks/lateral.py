"""What a lateral film needs beyond a frontal one: a count from the sacrum, and help where endplates are hidden."""

from dataclasses import replace

import numpy as np

from scolio.arrays import Floats
from scolio.landmarks.spine import Spine, corners_of, direction, half_plates, midpoints, tilt
from scolio.landmarks.views import Size, chain_fill, spine_view

_FILL, _RAISED = 0.66, 0.08
"""The shares of a view's height that the spine takes, and by which it is raised to make room for the sacrum."""
_COURSE_SHARE = 0.6
"""The weight of the column's course in a thoracic vertebra's tilt. Its endplates have the rest."""


def view_with_sacrum(corners: Floats, size: Size) -> Floats:
    """The view of the spine alone cuts the sacrum off, and a chain that ends one level too high then looks right."""
    matrix = spine_view(corners, size, chain_fill(_FILL, len(corners)))
    matrix[1, 2] -= _RAISED * size[0]
    return matrix


def along_column(spine: Spine) -> Spine:
    """Each thoracic vertebra turned toward the square of the line through its neighbours. It keeps its wedge.

    Behind the arms and ribs, a vertebra's place shows better than its endplates do. A lumbar one can slip out of line.
    """
    course = tilt(np.gradient(spine.centres, axis=0)) - 90
    turns = _COURSE_SHARE * (course - spine.angles.mean(axis=1)) * np.char.startswith(spine.levels, "T")
    turns[[0, -1]] = 0
    lengths = np.linalg.norm(half_plates(spine.corners), axis=-1, keepdims=True)
    halves = direction(spine.angles + turns[:, None]) * lengths
    return replace(spine, corners=corners_of(midpoints(spine.corners), halves))
