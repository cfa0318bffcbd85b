"""What an output needs of a film beside its report."""

from dataclasses import dataclass

from pydicom import Dataset

from scolio.image.radiograph import Radiograph


@dataclass(frozen=True)
class Source:
    header: Dataset | None = None
    """None for a picture file, which no DICOM object can refer to."""
    radiograph: Radiograph | None = None
    """As decoded, before the turns and the negative of its report's frame. None when there are no pixels to show."""
