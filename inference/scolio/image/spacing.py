"""The shape and size of a stored pixel."""

import math
from dataclasses import dataclass

from pydicom import Dataset

from scolio.errors import UnreadableError
from scolio.image.values import for_frame, numbers, text

_MOST_ELONGATED = 10


@dataclass(frozen=True)
class PixelSize:
    aspect: float = 1.0
    """Width over height."""
    height_mm: float | None = None
    """At the detector plane."""


def pixel_size(header: Dataset) -> PixelSize:
    """Pixel Spacing has the first word on shape, since it follows resampling, and the detector's spacing on size."""
    patient = _size(for_frame(header, "PixelMeasuresSequence"), "PixelSpacing")
    detector = _size(header, "ImagerPixelSpacing") or _size(header, "NominalScannedPixelSpacing")
    ratio = _size(header, "PixelAspectRatio")
    aspect = (patient or detector or ratio or PixelSize()).aspect
    # 1\1 is what software writes without looking; any other ratio is meant.
    if ratio and ratio.aspect != 1 and not _same(ratio.aspect, aspect):
        raise UnreadableError("Pixel Aspect Ratio contradicts the pixel spacing, so true angles are unknown.")
    if not 1 / _MOST_ELONGATED <= aspect <= _MOST_ELONGATED:
        raise UnreadableError(f"The header says that a pixel is {aspect:.3g} times as wide as high, which cannot be.")
    if detector and _same(detector.aspect, aspect):
        return PixelSize(aspect, detector.height_mm)
    # A calibrated Pixel Spacing holds in the patient, not at the detector.
    return patient if patient and not text(header, "PixelSpacingCalibrationType") else PixelSize(aspect)


def _size(dataset: Dataset, keyword: str) -> PixelSize | None:
    given = numbers(dataset, keyword)
    return PixelSize(given[-1] / given[0], given[0]) if len(given) in (1, 2) and min(given) > 0 else None


def _same(aspect: float, other: float) -> bool:
    return math.isclose(aspect, other, rel_tol=0.02)
