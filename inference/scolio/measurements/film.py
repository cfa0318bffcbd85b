"""One film of a report."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from scolio.arrays import Floats, transform
from scolio.image.radiograph import Condition, Posture, Radiograph, Side, View
from scolio.landmarks.landmarks import Landmarks, PointName
from scolio.landmarks.spine import Spine
from scolio.measurements.anatomy import Convexity, Curve, FilmWarning, Instrumented, Point, Vertebra
from scolio.measurements.curves import Severity
from scolio.measurements.measurement import Measurement, Omission

BRACE_SUSPECTED, METAL, SIDE_DOUBTFUL = "brace-suspected", "metal", "side-doubtful"
CUT_OFF, NEEDS_REVIEWER = "curve-cut-off", "needs-reviewer"
"""Codes of warnings."""
REJECTED = "rejected"
"""The reason code of a film whose result a reviewer has withdrawn. Its reason is the reviewer's."""


@dataclass(frozen=True, kw_only=True)
class Frame:
    """A measured `Radiograph` without its pixels. Its fields mean the same."""

    to_stored: tuple[tuple[float, ...], ...]
    shape: tuple[int, ...]
    """Rows and columns of the upright film."""
    stored_shape: tuple[int, ...]
    right_side: Side | None = None
    spacing: float | None = None
    patient_spacing: float | None = None
    turns: int = 0
    """With `negative`, what `Radiograph.corrected` does to the decoded film to give this frame."""
    negative: bool = False

    @classmethod
    def of(cls, radiograph: Radiograph, turns: int = 0, negative: bool = False) -> "Frame":
        """Of a radiograph that has been corrected by `turns` and `negative`."""
        return cls(
            to_stored=tuple(map(tuple, radiograph.to_stored.tolist())),
            shape=radiograph.pixels.shape,
            stored_shape=radiograph.stored_shape,
            right_side=radiograph.right_side,
            spacing=radiograph.spacing,
            patient_spacing=radiograph.patient_spacing,
            turns=turns,
            negative=negative,
        )

    def stored(self, points: Floats) -> Floats:
        return transform(np.array(self.to_stored), points)

    def upright(self, points: Floats) -> Floats:
        return transform(np.linalg.inv(self.to_stored), points)


@dataclass(frozen=True, kw_only=True)
class FilmReport:
    """Landmarks and measurements, or the reason why there are none. Points are in stored pixels."""

    source: str | None = None
    """The input's path."""
    uid: str | None = None
    """The film's SOP Instance UID."""
    model_version: str = ""
    runtime: str | None = None
    status: Literal["measured", "refused", "failed", "skipped"]
    reason: str | None = None
    reason_code: str | None = None
    warnings: tuple[FilmWarning, ...] = ()
    view: View | None = None
    posture: Posture | None = None
    conditions: tuple[Condition, ...] = ()
    bend: Convexity | None = None
    """On a bending film, the side that the trunk leans to. None when the lean is too slight to tell."""
    bent_by_lean: bool = False
    """The header gives no posture, and the film's lean shows that it is a bending film."""
    stitched: bool = False
    """The header says that this image was put together from others."""
    parts: tuple[str, ...] = ()
    """The SOP Instance UIDs of those, where the header lists them."""
    screen_capture: bool = False
    """The header says that it was saved from a screen, so the study may also hold its original."""
    copy_of: str = ""
    """The SOP Instance UID of that original, where the header names it."""
    reviewed: bool = False
    """A person has signed this film's landmarks."""
    never_prior: bool = False
    """A reviewer has ruled it out of follow-up."""
    front: Side | None = None
    """On a lateral film, the side of the upright image that the patient faces."""
    frame: Frame | None = field(default=None, repr=False)
    """None for a film that was not decoded."""
    vertebrae: tuple[Vertebra, ...] = field(default=(), repr=False)
    points: dict[PointName, Point] = field(default_factory=dict, repr=False)
    instrumented: Instrumented | None = None
    curves: tuple[Curve, ...] = ()
    max_cobb: float | None = None
    """None for a lateral film, and where metal hides too much for any angle to be given."""
    severity: Severity | None = None
    """None for a bending film, and after surgery."""
    measurements: tuple[Measurement, ...] = field(default=(), repr=False)
    omitted: tuple[Omission, ...] = field(default=(), repr=False)

    @property
    def whole(self) -> bool:
        """Whether it shows the spine from T1 to its last lumbar vertebra."""
        levels = {vertebra.level for vertebra in self.vertebrae}
        return "T1" in levels and ("L5" in levels or ("L4" in levels and "s1-left" in self.points))

    @property
    def braced(self) -> bool:
        """Its posture says so, or a brace's buckle was seen on it."""
        return self.posture == "in-brace" or self.warns(BRACE_SUSPECTED)

    @property
    def has_metal(self) -> bool:
        """A film that an earlier release measured has the warning alone, and no levels."""
        return self.instrumented is not None or self.warns(METAL)

    @property
    def bent(self) -> bool:
        """The spine is being bent or pulled, so its curves have no class and its balance means nothing."""
        return self.posture in ("bending", "traction")

    @property
    def upright(self) -> bool:
        """The spine bears its weight."""
        return not self.bent and self.posture != "supine"

    @property
    def major(self) -> Curve | None:
        return max(self.curves, key=lambda curve: (curve.major, curve.cobb), default=None)

    def under_metal(self, level: str) -> bool:
        return self.instrumented.covers(level) if self.instrumented else self.has_metal

    def warns(self, code: str) -> bool:
        return any(warning.code == code for warning in self.warnings)

    def measurement(self, name: str) -> Measurement | None:
        """The first of that name."""
        return next((each for each in self.measurements if each.name == name), None)

    def landmarks(self) -> Landmarks:
        """Of a film that has vertebrae."""
        assert self.frame and self.view
        spine = Spine(
            tuple(vertebra.level for vertebra in self.vertebrae),
            self.frame.upright(np.array([vertebra.corners for vertebra in self.vertebrae])),
            np.array([vertebra.confidence for vertebra in self.vertebrae]),
        )
        points = {name: self.frame.upright(np.array(point)) for name, point in self.points.items()}
        rods = (self.instrumented.upper, self.instrumented.lower) if self.instrumented else None
        return Landmarks(self.view, spine, points, self.front, instrumented=rods)
