"""What Patient Orientation (0020,0020) says about how a film lies."""

import re
from dataclasses import dataclass

from pydicom import Dataset

from scolio.image.radiograph import Side
from scolio.image.values import values

_OPPOSITE = {"L": "R", "R": "L", "H": "F", "F": "H", "A": "P", "P": "A"}
_SIDES: dict[str, Side] = {"L": "left", "R": "right"}


@dataclass(frozen=True)
class Orientation:
    turns: int = 0
    """Quarter turns anticlockwise that put the head up."""
    right_side: Side | None = None
    """The patient's side on the right of the turned image."""
    frontal: bool | None = None
    """None when the header does not say."""


def orientation(header: Dataset) -> Orientation:
    """An oblique value such as `LP` counts as its first, principal letter. A value with no meaning says nothing."""
    given = [str(value).strip().upper() for value in values(header, "PatientOrientation")]
    if len(given) != 2 or not all(re.fullmatch("[LRHFAP]{1,3}", value) for value in given):
        return Orientation()
    right, down = given[0][0], given[1][0]
    if right in (down, _OPPOSITE[down]):
        return Orientation()
    for turns in range(4):
        if down == "F":
            return Orientation(turns, _SIDES.get(right), right in _SIDES)
        right, down = down, _OPPOSITE[right]
    return Orientation(frontal=False)
