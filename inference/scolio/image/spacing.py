"""The shape and size of a stored pixel."""

import math
import re
from dataclasses import dataclass

from pydicom import Dataset

from scolio.errors import UnreadableError
from scolio.image.values import for_frame, number, text

_MOST_ELONGATED = 10
_FINEST_MM, _COARSEST_MM = 0.005, 10
_MOST_MAGNIFIED = 2
_NUMBER = re.compile(r"-?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class PixelSize:
    aspect: float
    """Width over height."""
    detector_mm: float | None
    """The height at the detector plane."""
    patient_mm: float | None
    """The height in the patient's plane."""


def pixel_size(header: Dataset) -> PixelSize:
    """Pixel Spacing has the first word on shape, since it follows resampling."""
    pixel = _pair(for_frame(header, "PixelMeasuresSequence"), "PixelSpacing")
    detector = _pair(header, "ImagerPixelSpacing") or _pair(header, "NominalScannedPixelSpacing")
    ratio = _pair(header, "PixelAspectRatio")
    aspect = _aspect(pixel or detector or ratio or (1, 1))
    # 1\1 is what software writes without looking; any other ratio is meant.
    if ratio and _aspect(ratio) != 1 and not _same(_aspect(ratio), aspect):
        raise UnreadableError("Pixel Aspect Ratio contradicts the pixel spacing, so true angles are unknown.")
    check_aspect(aspect)
    at_detector = _height(detector) if detector and _same(_aspect(detector), aspect) else None
    return PixelSize(aspect, *_planes(header, at_detector, pixel and _height(pixel)))


def check_aspect(aspect: float) -> None:
    if not 1 / _MOST_ELONGATED <= aspect <= _MOST_ELONGATED:
        raise UnreadableError(f"The header says that a pixel is {aspect:.3g} times as wide as high, which cannot be.")


def _planes(header: Dataset, detector: float | None, pixel: float | None) -> tuple[float | None, float | None]:
    """A pixel's height at the detector and in the patient, by PS3.3 10.7.1."""
    if pixel and text(header, "PixelSpacingCalibrationType"):
        return detector, pixel
    if not detector:
        return pixel, None
    if pixel and not math.isclose(pixel, detector, rel_tol=0.002):
        # The smaller Pixel Spacing allows for magnification. Any other difference leaves the size unknown.
        return (detector, pixel) if 1 < detector / pixel <= _MOST_MAGNIFIED else (None, None)
    # A factor of 1 is a default: no spine touches the detector.
    factor = number(header, "EstimatedRadiographicMagnificationFactor", 1)
    return detector, detector / factor if 1 < factor <= _MOST_MAGNIFIED else None


def _pair(dataset: Dataset, keyword: str) -> tuple[float, float] | None:
    """Height and width, whatever stands between them: to miss `0.4 x 0.8` would bend every angle."""
    given = [float(found.replace(",", ".")) for found in _NUMBER.findall(text(dataset, keyword))[:2]]
    return (given[0], given[-1]) if given and all(0 < value < math.inf for value in given) else None


def _aspect(pair: tuple[float, float]) -> float:
    return pair[1] / pair[0]


def _height(pair: tuple[float, float]) -> float | None:
    return pair[0] if _FINEST_MM <= pair[0] <= _COARSEST_MM else None


def _same(aspect: float, other: float) -> bool:
    return math.isclose(aspect, other, rel_tol=0.02)
