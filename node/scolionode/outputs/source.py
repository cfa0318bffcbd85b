"""What an output needs of a film beside its report."""

from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from scolio.image.radiograph import Radiograph
from scolio.measurements.film import FilmReport


@dataclass(frozen=True)
class Source:
    header: Dataset | None = None
    """None for a picture file, which no DICOM object can refer to."""
    radiograph: Radiograph | None = None
    """As decoded, before the turns and the negative of its report's frame. None when there are no pixels to show."""

    def upright(self, film: FilmReport) -> Radiograph | None:
        """The pixels that the film's lines belong on."""
        if self.radiograph is None or film.frame is None:
            return self.radiograph
        upright = self.radiograph.corrected(film.frame.turns, film.frame.negative)
        return upright if np.allclose(upright.to_stored, film.frame.to_stored, atol=1e-4) else None
