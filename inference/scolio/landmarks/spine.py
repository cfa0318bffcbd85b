"""Named vertebrae with two endplates each: what every network, and a person's labels, produce."""

from dataclasses import dataclass

import numpy as np

from scolio.arrays import Floats

C7_TO_L5 = ("C7", *(f"T{n}" for n in range(1, 13)), *(f"L{n}" for n in range(1, 6)))
C7_TO_S1 = (*C7_TO_L5, "S1")
"""The levels of a model for any film. Its networks treat S1 as a vertebra, of which only the upper endplate is real."""


def midpoints(corners: Floats) -> Floats:
    """(..., 4, 2) corners to (..., 2, 2) middles of the upper and the lower endplate."""
    return (corners[..., 0::2, :] + corners[..., 1::2, :]) / 2


def half_plates(corners: Floats) -> Floats:
    """(..., 4, 2) corners to (..., 2, 2) vectors from each endplate's middle to its right end."""
    return (corners[..., 1::2, :] - corners[..., 0::2, :]) / 2


def corners_of(middles: Floats, halves: Floats) -> Floats:
    """The inverse of `midpoints` and `half_plates`."""
    return np.stack([middles - halves, middles + halves], axis=-2).reshape(*middles.shape[:-2], 4, 2)


def tilt(vectors: Floats) -> Floats:
    """Degrees from horizontal of (..., 2) vectors, positive when they point below it."""
    angles: Floats = np.degrees(np.arctan2(vectors[..., 1], vectors[..., 0]))
    return angles


def direction(degrees: Floats) -> Floats:
    """The (..., 2) unit vectors with the given `tilt`."""
    return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=-1)


@dataclass(frozen=True, eq=False)
class Spine:
    """Vertebrae from head to foot, in the upright frame of their `Radiograph`."""

    levels: tuple[str, ...]
    corners: Floats
    """(levels, 4, 2) pixels: the upper endplate's left and right end, then the lower's."""
    confidence: Floats | None = None
    """(levels,) from 0 to 1; None for labels."""
    spread: Floats | None = None
    """(levels, 2) expected error of the upper and lower endplate's angle in degrees, where the model has one."""
    ends: tuple[int, ...] | None = None
    """Indices of the end vertebrae, where a network or a label names them; otherwise the SVD finds them."""

    @property
    def has_t1_to_l5(self) -> bool:
        return set(C7_TO_L5[1:]) <= set(self.levels)

    @property
    def angles(self) -> Floats:
        """(levels, 2) degrees of the upper and lower endplate, positive when the right end is lower."""
        return tilt(half_plates(self.corners))

    @property
    def centres(self) -> Floats:
        """(levels, 2) pixels."""
        centres: Floats = self.corners.mean(axis=1)
        return centres

    @property
    def pitch(self) -> float:
        """The mean distance between neighbouring vertebrae in pixels."""
        return float(np.linalg.norm(np.diff(self.centres, axis=0), axis=1).mean())
