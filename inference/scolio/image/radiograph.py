"""A decoded film. All knowledge of pixel encodings ends at this type."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from scolio.arrays import Floats, transform

Side = Literal["left", "right"]
View = Literal["frontal", "lateral"]
Condition = Literal["bending", "traction", "supine", "in-brace"]
Posture = Literal["standing", "sitting", "supine", "bending", "traction", "in-brace"]

WORKING_SIZE = 3072
"""The longest side of `Radiograph.pixels`. The networks see no finer detail than this holds."""


@dataclass(frozen=True)
class StatedView:
    """What a header says of the view."""

    view: Literal["frontal", "lateral", "oblique"]
    coded: bool
    """It comes from View Position, a view code or Patient Orientation, and not from words in a description."""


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
    patient_spacing: float | None = None
    """The same in the patient's plane, when the header has a calibration or a magnification factor."""
    stated_view: StatedView | None = None
    posture: Posture | None = None
    """From the film's own attributes."""
    conditions: tuple[Condition, ...] = ()
    """What the header says that sets this film apart from a plain standing one."""
    stitched: bool = False
    parts: tuple[str, ...] = ()
    """The SOP Instance UIDs of the exposures that it was stitched from, when the header lists them."""
    screen_capture: bool = False
    """The header says that it was saved from a picture on a screen, so the study may also hold its original."""
    copy_of: str = ""
    """The SOP Instance UID of the one image that it was made from, when the header names it."""
    digest: str = ""
    """Of a DICOM film's stored values and geometry. Another window, name or lossless encoding leaves it the same."""

    @property
    def lateral(self) -> bool:
        """The header says that the view is not frontal."""
        return self.stated_view is not None and self.stated_view.view != "frontal"

    def corrected(self, turns: int, negative: bool) -> "Radiograph":
        """After quarter turns anticlockwise, and with a negative's greys reversed.

        A header that was wrong about where the head is does not settle the side.
        """
        matrix, (rows, columns) = self.to_stored, self.pixels.shape
        for _ in range(turns):
            matrix = matrix @ [[0, -1, columns - 1], [1, 0, 0], [0, 0, 1]]
            rows, columns = columns, rows
        pixels = np.ascontiguousarray(np.rot90(1 - self.pixels if negative else self.pixels, turns))
        return replace(self, pixels=pixels, to_stored=matrix, right_side=None if turns else self.right_side)

    def stored(self, points: Floats) -> Floats:
        """(..., 2) upright points in stored pixels."""
        return transform(self.to_stored, points)

    def upright(self, points: Floats) -> Floats:
        """(..., 2) stored points in upright pixels."""
        return transform(np.linalg.inv(self.to_stored), points)
