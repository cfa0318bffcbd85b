"""What a measurement is computed from. Asking for a landmark that is not there raises `MissingError`."""

from dataclasses import dataclass
from math import hypot

import numpy as np

from scolio.arrays import Floats
from scolio.landmarks.landmarks import Endplate, Landmarks, PointName
from scolio.landmarks.spine import tilt
from scolio.measurements.anatomy import Curve, Instrumented
from scolio.measurements.curves import last_thoracic
from scolio.measurements.film import Frame
from scolio.measurements.measurement import Plane

UPPER, LOWER = 0, 1
SACRUM: Endplate = ("S1", UPPER)

_METAL_ERROR = 10.0
"""Degrees by which a frontal angle can read low under rods. The model's own estimate of its error misses this."""


class MissingError(Exception):
    """The message is the sentence that tells why a measurement is left out."""


class NotApplicableError(Exception):
    """The film could not have had this measurement, so it is not listed as left out."""


@dataclass(frozen=True, eq=False)
class MarkedFilm:
    """Points are in the upright frame, and angles in degrees."""

    landmarks: Landmarks
    frame: Frame
    curves: tuple[Curve, ...] = ()
    largest: Curve | None = None
    """The stretch with the largest angle, which may be under 10 degrees."""
    why_no_angle: str = "The film has too few vertebrae."

    def counted(self, level: str) -> str:
        """With 11 ribs there is no T12, and the last thoracic vertebra takes its place."""
        levels = self.landmarks.spine.levels
        return last_thoracic(levels) if level == "T12" and level not in levels else level

    def placed(self, *names: PointName) -> Floats:
        """(names, 2) points of bones that many films do not reach."""
        if not all(name in self.landmarks.points for name in names):
            raise NotApplicableError
        return np.array([self.landmarks.points[name] for name in names])

    def corners(self, level: str) -> Floats:
        spine = self.landmarks.spine
        if level not in spine.levels:
            raise MissingError(f"{level} was not found on the film.")
        corners: Floats = spine.corners[spine.levels.index(level)]
        return corners

    def centre(self, level: str) -> Floats:
        centre: Floats = self.corners(level).mean(axis=0)
        return centre

    def endplate(self, plate: Endplate) -> Floats:
        """(2, 2) its left and right end."""
        level, which = plate
        if level != "S1":
            return self.corners(level)[2 * which : 2 * which + 2]
        points = self.landmarks.points
        if "s1-left" not in points or "s1-right" not in points:
            raise MissingError("S1 was not found on the film.")
        return np.array([points["s1-left"], points["s1-right"]])

    def tilt(self, plate: Endplate) -> float:
        """Positive when the end on the image's right is lower."""
        left, right = self.endplate(plate)
        return float(tilt(right - left))

    def slope(self, plate: Endplate) -> float:
        """On a lateral film: positive when the front end is lower."""
        return self.forward * self.tilt(plate)

    def interval(self, first: Endplate, second: Endplate | None = None) -> float | None:
        """Of the angle between two endplates, or between one and the horizontal. None for a person's landmarks."""
        errors = self.landmarks.errors
        if errors is None or any(plate and plate[0] not in errors.levels for plate in (first, second)):
            return None
        own = errors.interval(first, second)
        if own is None or self.landmarks.view != "frontal" or not self.under_metal(first, second or first):
            return own
        return round(hypot(own, _METAL_ERROR), 1)

    def under_metal(self, *plates: Endplate) -> bool:
        """Whether any of them is."""
        rods = self.landmarks.instrumented
        return rods is not None and any(Instrumented(*rods).covers(level) for level, _ in plates)

    @property
    def sacrum(self) -> Floats:
        """The middle of S1's upper endplate."""
        middle: Floats = self.endplate(SACRUM).mean(axis=0)
        return middle

    @property
    def hip_axis(self) -> Floats:
        if "hip-axis" not in self.landmarks.points:
            raise MissingError("The femoral heads have not been placed. A reviewer can place them.")
        return self.landmarks.points["hip-axis"]

    @property
    def forward(self) -> int:
        """On a lateral film: 1 when the patient faces the image's right, and -1 otherwise."""
        if self.landmarks.front is None:
            raise MissingError("The way that the patient faces is unknown.")
        return 1 if self.landmarks.front == "right" else -1

    @property
    def rightward(self) -> int:
        """1 when the patient's right is on the image's right. An unknown side is taken to be on the image's left."""
        return 1 if self.frame.right_side == "right" else -1

    @property
    def scale(self) -> tuple[float, Plane]:
        """Millimetres per pixel, in the patient's plane where that is known."""
        if self.frame.patient_spacing:
            return self.frame.patient_spacing, "patient"
        if self.frame.spacing:
            return self.frame.spacing, "detector"
        raise MissingError("The film has no pixel spacing.")
