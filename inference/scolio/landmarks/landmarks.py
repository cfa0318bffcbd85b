"""All that the networks or a person supply for one film. Every measurement is a function of this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from scolio.arrays import Floats
from scolio.image.radiograph import Side, View
from scolio.landmarks.spine import Spine

PointName = Literal[
    "s1-left",
    "s1-right",
    "hip-axis",
    "clavicle-left",
    "clavicle-right",
    "iliac-crest-left",
    "iliac-crest-right",
    "femoral-head-left",
    "femoral-head-right",
]
"""Left and right are those of the upright image, not the patient's. `s1` is an end of S1's upper endplate, and
`hip-axis` the middle between the femoral heads' centres on a lateral film. The others are the highest point of
their bone on a frontal film."""
Endplate = tuple[str, int]
"""A level, which may be S1, and 0 for its upper endplate or 1 for its lower one."""


@dataclass(frozen=True, eq=False)
class AngleErrors:
    """What a model knows about the errors of its endplates' angles, in degrees."""

    levels: tuple[str, ...]
    looks: Floats
    """(looks, levels, 2) the angles from each separate look."""
    spread: Floats | None
    """(levels, 2) expected errors, from a model that predicts them."""
    scale: float | None
    """A 90% interval is this many expected errors. None from a model that is not calibrated."""

    def spread_at(self, plate: Endplate) -> float | None:
        return None if self.spread is None else float(self.spread[self._index(plate)])

    def disagreement(self, first: Endplate, second: Endplate | None = None) -> float:
        """The range over the looks of the angle between two endplates, or between one and the horizontal."""
        angles = self.looks[:, *self._index(first)]
        return float(np.ptp(angles - self.looks[:, *self._index(second)] if second else angles))

    def expected(self, first: Endplate, second: Endplate | None = None) -> float:
        """That angle's expected error, up to `scale`."""
        own = 2.0
        if self.spread is not None:
            own = float(np.linalg.norm([self.spread[self._index(plate)] for plate in (first, second) if plate]))
        return own + 0.25 * self.disagreement(first, second)

    def interval(self, first: Endplate, second: Endplate | None = None) -> float | None:
        """Half the width of that angle's 90% interval."""
        return None if self.scale is None else round(self.scale * self.expected(first, second), 1)

    def _index(self, plate: Endplate) -> tuple[int, int]:
        return self.levels.index(plate[0]), plate[1]


@dataclass(frozen=True, eq=False)
class Landmarks:
    """In the upright frame of the film's `Radiograph`."""

    view: View
    spine: Spine
    """The vertebrae that the film shows, without a gap, from C7 to L5 at most."""
    points: Mapping[PointName, Floats] = field(default_factory=dict)
    """(2,) each."""
    front: Side | None = None
    """On a lateral film, the side of the image that the patient faces."""
    errors: AngleErrors | None = None
    """None for a person's landmarks."""
    instrumented: tuple[str, str] | None = None
    """The highest and the lowest level that rods or screws lie over. The lowest may be S1."""
