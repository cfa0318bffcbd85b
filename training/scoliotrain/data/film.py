"""A labelled film, whichever format its labels came in."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from scolio.arrays import Floats
from scolio.radiograph import Radiograph
from scolio.spine import Spine


@dataclass(frozen=True, eq=False)
class Film:
    path: Path
    folder: Path
    """The data folder that listed it."""
    case: str
    """Films of one patient share this."""
    split: str
    """`train` or `val`."""
    levels: tuple[str, ...]
    corners: Floats
    """(levels, 4, 2) in stored pixels, ordered as in `Spine`."""
    ends: tuple[int, ...] | None = None
    """Indices of the end vertebrae, where the labels name them."""

    def spine(self, radiograph: Radiograph) -> Spine:
        """The labels in the upright frame of this film's radiograph."""
        return Spine(self.levels, radiograph.upright(self.corners), ends=self.ends)

    @cached_property
    def fingerprint(self) -> str:
        """Names the file's content, and reveals nothing of it."""
        return hashlib.sha256(self.path.read_bytes()).hexdigest()[:12]
