"""One number of a report, with all that an output needs to show it."""

from dataclasses import dataclass
from typing import Literal

from scolio.measurements.anatomy import Convexity, Point

PRIVATE_SCHEME = "99SCOLIONODE"

Plane = Literal["detector", "patient"]
"""Where a length holds. At the detector it is magnified."""


@dataclass(frozen=True)
class Code:
    """A coded concept, as DICOM and HL7 give one."""

    value: str
    scheme: str
    meaning: str


def private_code(value: str, meaning: str) -> Code:
    return Code(value, PRIVATE_SCHEME, meaning)


@dataclass(frozen=True, kw_only=True)
class Measurement:
    name: str
    """Such as `cobb` or `coronal-balance`."""
    value: float
    unit: str
    """UCUM: `deg`, `mm`, `mm/a` or `%`."""
    interval: float | None = None
    """Half the width of the 90% interval, in the same unit."""
    code: Code
    label: str
    """What a table calls it, such as `Coronal balance`."""
    text: str
    """The value in words, such as `12 mm to the right`."""
    at_least: bool = False
    """The true value may be larger, since the film does not show all of the curve."""
    side: Convexity | None = None
    """The side that a sideways length or a tilt points to."""
    plane: Plane | None = None
    film: int | None = None
    """For a measurement of several films, the index of the film whose curve it is about."""
    curve: int | None = None
    """The index of the curve that it is about."""
    lines: tuple[tuple[Point, Point], ...] = ()
    """The lines that show it, in the stored pixels of its film."""
    brief: bool = True
    """Whether a short table has room for it. The SR, the JSON and the CSV hold every measurement."""
    before: float | None = None
    """For a flexibility or a correction, the angle that it starts from."""
    basis: "Measurement | None" = None
    """For a flexibility or a correction, the curve's angle on the other film, which its `film` names."""


@dataclass(frozen=True, kw_only=True)
class TextFinding:
    """A result that is a class and not a number."""

    name: str
    """Such as `lenke`."""
    code: Code
    label: str
    text: str
    """Such as `1BN`."""
    reasons: tuple[str, ...] = ()
    """Sentences."""


@dataclass(frozen=True)
class Omission:
    """A measurement that is left out. It is never estimated."""

    name: str
    reason: str
    """A sentence."""
