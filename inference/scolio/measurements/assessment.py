"""The result of `measure`: one frontal film of a report, in the form of the assessment JSON."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from scolio.image.radiograph import Condition
from scolio.measurements.curves import Region, Severity

Point = tuple[float, float]
Convexity = Literal["left", "right", "image-left", "image-right"]


@dataclass(frozen=True)
class Vertebra:
    level: str
    corners: tuple[Point, Point, Point, Point]
    """x, y in stored pixels, (0, 0) the centre of the first: the upper endplate's left and right end, then the
    lower's, as seen upright."""
    upper_angle: float
    """Degrees from horizontal in true proportions, positive when the right end is lower, as seen upright."""
    lower_angle: float
    confidence: float
    """From 0 to 1."""

    @property
    def wedging(self) -> float:
        """Degrees between the two endplates."""
        return abs(self.upper_angle - self.lower_angle)


@dataclass(frozen=True)
class Curve:
    upper_end: str
    lower_end: str
    apex: str
    region: Region
    cobb: float
    """Degrees between the upper end's upper endplate and the lower end's lower one."""
    convexity: Convexity
    """The patient's side, or the upright image's when the patient's is unknown."""
    vwi: float
    """The Vertebral Wedging Index in degrees."""
    major: bool
    uncertainty: float | None = None
    """Half the width of the angle's 90% interval in degrees; None from a model that is not calibrated."""
    at_least: bool = False
    """The curve runs off the film's edge, so its true angle may be larger."""


@dataclass(frozen=True)
class Doubt:
    """A warning about the numbers."""

    code: str
    message: str
    levels: tuple[str, ...] = ()
    """The vertebrae whose angles it doubts. Empty when it is about the whole film."""


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """Curves and warnings, or the reason why there are none. When not measured, lists are empty and numbers None."""

    schema_version: Literal[1] = field(default=1, repr=False)
    model_version: str
    runtime: str | None = None
    source: str | None = None
    """The input's path."""
    status: Literal["measured", "refused", "failed"]
    reason: str | None = None
    reason_code: str | None = None
    warnings: tuple[Doubt, ...] = ()
    vertebrae: tuple[Vertebra, ...] = field(default=(), repr=False)
    curves: tuple[Curve, ...] = ()
    max_cobb: float | None = None
    """The major curve's angle; with no curve of 10 degrees, the largest angle found."""
    severity: Severity | None = None
    offset_mm: float | None = None
    """How far the first vertebra's centre lies to the upright image's right of the last's, at the detector plane."""
    conditions: tuple[Condition, ...] = ()
    """Bending, supine or in-brace, where the header says so."""

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that `scolionode measure --json` prints."""
        return _JSON.dump_python(self, mode="json")

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Assessment":
        """The inverse of `to_dict`. Unknown keys are ignored."""
        return _JSON.validate_python(data)


_JSON = TypeAdapter(Assessment)
