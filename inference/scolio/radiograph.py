"""A decoded film. All knowledge of pixel encodings ends at this type."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from scolio.arrays import Floats, transform

Side = Literal["left", "right"]
Condition = Literal["bending", "supine", "in-brace"]

WORKING_SIZE = 3072
"""The longest side of `Radiograph.pixels`. The networks see no finer detail than this holds."""


@dataclass(frozen=True, eq=False)
class Radiograph:
    """A film turned head up, never mirrored, bone bright, with square pixels.

    Points are x, y with (0, 0) at the centre of the first pixel, in the upright and the stored frame alike.
    """

    pixels: Floats
    """(rows, columns), float32 from 0 to 1."""
    to_stored: Floats
    """(3, 3) affine map from `pixels` to the stored image."""
    stored_shape: tuple[int, int]
    """Rows and columns of the stored image."""
    right_side: Side | None = None
    """The patient's side that lies on the right of `pixels`, when the header says."""
    spacing: float | None = None
    """Millimetres per pixel of `pixels` at the detector plane, when the header says."""
    lateral: bool = False
    """The header says that the view is not frontal."""
    conditions: tuple[Condition, ...] = ()
    """What the header says that sets this film apart from a plain standing one."""

    def stored(self, points: Floats) -> Floats:
        """(..., 2) upright points in stored pixels."""
        return transform(self.to_stored, points)

    def upright(self, points: Floats) -> Floats:
        """(..., 2) stored points in upright pixels."""
        return transform(np.linalg.inv(self.to_stored), points)
