"""What a report says of a film's vertebrae and curves, and the warnings about them."""

from dataclasses import dataclass
from typing import Literal

from scolio.image.radiograph import Side
from scolio.landmarks.spine import Spine
from scolio.measurements import curves
from scolio.measurements.curves import Region

Point = tuple[float, float]
Convexity = Literal["left", "right", "image-left", "image-right"]
CurveName = Literal["proximal thoracic", "thoracic", "thoracolumbar", "lumbar"]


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
    name: CurveName | None = None
    """What a study's report calls it, which lasts from visit to visit. None where its apex alone names it."""


@dataclass(frozen=True)
class Instrumented:
    """The highest and the lowest level that rods or screws lie over. The lowest may be S1."""

    upper: str
    lower: str

    def covers(self, level: str) -> bool:
        return _place(self.upper) <= _place(level) <= _place(self.lower)


def _place(level: str) -> tuple[int, int]:
    return "CTLS".index(level[0]), int(level[1:])


@dataclass(frozen=True)
class FilmWarning:
    """A warning about the numbers."""

    code: str
    message: str
    levels: tuple[str, ...] = ()
    """The vertebrae whose angles it is about. Empty for the whole film."""


def describe_curve(spine: Spine, span: curves.Span, right_side: Side | None, major: bool = False) -> Curve:
    apex = spine.levels[curves.apex(spine, span)]
    return Curve(
        upper_end=spine.levels[span.upper],
        lower_end=spine.levels[span.lower],
        apex=apex,
        region=curves.region(apex, curves.last_thoracic(spine.levels)),
        cobb=round(span.cobb, 3),
        convexity=side_toward(span.convex_right, right_side),
        vwi=round(curves.wedging_index(spine, span), 3),
        major=major,
        at_least=bool(curves.runs_off(spine, span)),
    )


def side_toward(image_right: bool, right_side: Side | None) -> Convexity:
    """The patient's side that lies toward the upright image's right or left; the image's own when it is unknown."""
    if right_side is None:
        return "image-right" if image_right else "image-left"
    return "right" if image_right == (right_side == "right") else "left"
