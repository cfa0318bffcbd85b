"""One number of a report, with all that an output needs to show it."""

from dataclasses import dataclass

from scolio.measurements.assessment import Point

PRIVATE_SCHEME = "99SCOLIONODE"


@dataclass(frozen=True)
class Code:
    """A coded concept, as DICOM and HL7 give one."""

    value: str
    scheme: str
    meaning: str


@dataclass(frozen=True, kw_only=True)
class Measurement:
    name: str
    """Such as `cobb` or `coronal-balance`."""
    value: float
    unit: str
    """UCUM: `deg`, `mm` or `%`."""
    interval: float | None = None
    """Half the width of the 90% interval, in the same unit."""
    code: Code
    label: str
    """What a table calls it, such as `Coronal balance`."""
    text: str
    """The value in words, such as `12 mm to the right`."""
    film: int | None = None
    """For a measurement of several films, the index of the film whose curve it is about."""
    curve: int | None = None
    """The index of the curve that it is about."""
    lines: tuple[tuple[Point, Point], ...] = ()
    """The lines that show it, in the stored pixels of its film."""
    brief: bool = True
    """Whether a short table has room for it. The SR, the JSON and the CSV hold every measurement."""


@dataclass(frozen=True)
class Omission:
    """A measurement that is left out. It is never estimated."""

    name: str
    reason: str
    """A sentence."""
