"""A film's labels in the form that a network learns: one place for each of the model's levels."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from scolio.arrays import Floats, Image
from scolio.image.radiograph import View
from scolio.landmarks.landmarks import PointName
from scolio.landmarks.spine import Spine, half_plates, midpoints

_S1_HEIGHT = 0.7
"""Of L5's, for the made-up lower endplate that lets the networks treat S1 as any other vertebra."""


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Image
    """(rows, columns) float32 from 0 to 1."""
    spine: Spine
    """Every level of the model. Those with no label continue the column."""
    known: NDArray[np.bool]
    """(levels,) which have a label."""
    named: bool = True
    """Whether the labels are known to lie at these levels."""
    view: View = "frontal"
    side: float | None = None
    """The chance that the heart, or the patient's front, is on the image's right."""
    metal: tuple[str, ...] = ()
    """The levels that real rods or screws lie over."""
    unsure: tuple[str, ...] = ()
    points: Mapping[PointName, Floats | None] = field(default_factory=dict)
    """As on a `LabelledFilm`, in the picture's pixels."""

    @property
    def sure(self) -> NDArray[np.bool]:
        """(levels,) which have endplates to learn the angles of."""
        return self.known & ~np.isin(self.spine.levels, self.unsure)


def filled(spine: Spine, s1: Floats | None, levels: tuple[str, ...]) -> tuple[Spine, NDArray[np.bool]]:
    """The spine at all of `levels`, and which of them it knows. `s1` is (2, 2), the ends of S1's upper endplate."""
    names, corners = list(spine.levels), list(spine.corners)
    if s1 is not None:
        across = half_plates(s1)[0]
        height = _S1_HEIGHT * np.linalg.norm(np.diff(midpoints(spine.corners[-1]), axis=0))
        names.append("S1")
        corners.append(np.vstack([s1, s1 + height * across[::-1] * (-1, 1) / np.linalg.norm(across)]))
    known = np.isin(levels, names)
    corners = [each for name, each in zip(names, corners, strict=True) if name in levels]
    above = int(known.argmax())
    for _ in range(above):
        corners.insert(0, corners[0] + 0.95 * (corners[0] - corners[1]).mean(axis=0))
    while len(corners) < len(levels):
        corners.append(corners[-1] + 0.9 * (corners[-1] - corners[-2]).mean(axis=0))
    return Spine(levels, np.array(corners), ends=spine.ends and tuple(end + above for end in spine.ends)), known
