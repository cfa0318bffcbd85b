"""Array aliases. A field or function states the shape, unit and frame of what it holds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Image = NDArray[Any]
"""Grey values, (rows, columns), of any numeric type."""


def transform(matrix: Floats, points: Floats) -> Floats:
    """Apply a (3, 3) affine matrix to (..., 2) points given as x, y."""
    moved: Floats = points @ matrix[:2, :2].T + matrix[:2, 2]
    return moved
