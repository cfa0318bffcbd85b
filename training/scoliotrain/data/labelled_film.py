"""A labelled film, whichever format its labels came in."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from scolio.arrays import Floats
from scolio.image.radiograph import Radiograph, Side, View
from scolio.landmarks.finding import FEWEST_VERTEBRAE
from scolio.landmarks.landmarks import PointName
from scolio.landmarks.spine import C7_TO_L5, Spine

SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
"""The names that label files give to each split."""


@dataclass(frozen=True, eq=False)
class LabelledFilm:
    path: Path
    folder: Path
    """The data folder that listed it."""
    case: str
    """Films of one patient share this."""
    split: str
    """`train`, `val` or `test`."""
    corners: Floats
    """(levels, 4, 2) in stored pixels or on the `canvas`, ordered as in `Spine`."""
    ends: tuple[int, ...] | None = None
    """Indices of the end vertebrae, where the labels name them."""
    canvas: tuple[float, float] | None = None
    """Width and height of the upright picture that the corners were drawn on, with (0, 0) at its outer corner."""
    last: str | None = "L5"
    """The lowest vertebra. None when the labels name none: `levels` then only numbers them."""
    counted: bool = True
    """The labels say nothing of levels, so they are counted up from L5."""
    view: View = "frontal"
    s1: Floats | None = None
    """(2, 2) the left and right end of S1's upper endplate in stored pixels."""
    side: Side | None = None
    """The side of the upright image that has the heart, or on a lateral film the patient's front."""
    metal: tuple[str, ...] = ()
    """The levels that rods or screws lie over."""
    unsure: tuple[str, ...] = ()
    """The levels whose endplates are labelled too roughly to learn their angles from."""
    points: Mapping[PointName, Floats | None] = field(default_factory=dict)
    """(2,) each in stored pixels, or None for a point that is not on the film. Nothing is known of the others."""
    model_labelled: bool = False
    """Its corners are a model's, so they can teach, but cannot judge a model's angles."""

    @property
    def levels(self) -> tuple[str, ...]:
        return C7_TO_L5[: C7_TO_L5.index(self.last or "L5") + 1][-len(self.corners) :]

    @property
    def whole_frontal(self) -> bool:
        return self.view == "frontal" and self.last == "L5" and len(self.corners) >= 17

    @property
    def long_enough(self) -> bool:
        """Whether a model should measure it."""
        return len(self.corners) >= FEWEST_VERTEBRAE

    @property
    def scorable(self) -> bool:
        return self.long_enough and not self.model_labelled

    def spine(self, radiograph: Radiograph) -> Spine:
        """The labels in the upright frame of this film's radiograph."""
        if self.canvas is None:
            return Spine(self.levels, radiograph.upright(self.corners), ends=self.ends)
        return Spine(self.levels, self.corners / self.canvas * radiograph.pixels.shape[::-1] - 0.5, ends=self.ends)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.path)


def fingerprint(path: Path) -> str:
    """Names a file's content, and reveals nothing of it."""
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


def split_of(case: str) -> str:
    """For labels that name no split: one case in five validates, and stays there as the data grow."""
    return "val" if int(hashlib.sha256(case.encode()).hexdigest(), 16) % 5 == 0 else "train"
