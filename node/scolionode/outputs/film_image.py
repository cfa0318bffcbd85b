"""What an output needs of a film beside its report: its header and its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from scolio.followup.identity import contradict, under_one_id
from scolio.image.patient import patient_of
from scolio.image.radiograph import Radiograph
from scolio.measurements.film import FilmReport
from scolio.report.study import StudyReport
from scolionode.outputs.summary import ranked


@dataclass(frozen=True)
class FilmImage:
    header: Dataset | None = None
    """None for a picture file, which no DICOM object can refer to."""
    radiograph: Radiograph | None = None
    """As decoded, before the turns and the negative of its report's frame. None when there are no pixels to show."""

    def upright(self, film: FilmReport) -> Radiograph | None:
        """The pixels that the film's lines belong on."""
        if self.radiograph is None or film.frame is None:
            return self.radiograph
        upright = self.radiograph.corrected(film.frame.turns, film.frame.negative)
        # It may have been decoded at another size, so it is its corners that must be the frame's.
        own = upright.stored(np.array([[0, 0], upright.pixels.shape[::-1]]) - 0.5)
        wanted = film.frame.stored(np.array([[0, 0], film.frame.shape[::-1]]) - 0.5)
        return upright if np.allclose(own, wanted, atol=0.004 * max(film.frame.stored_shape)) else None


@dataclass(frozen=True)
class EarlierFilm:
    """The film that a report's comparison is with."""

    film: FilmReport
    image: FilmImage = FilmImage()


def leading_header(report: StudyReport, images: Sequence[FilmImage]) -> Dataset | None:
    """The main film's header, or else the next that there is. Raises `ValueError` if two name different patients."""
    ordered = (images[index].header for index in [*ranked(report), *range(len(images))])
    headers = [header for header in ordered if header is not None]
    if any(contradict(patient_of(headers[0]), patient_of(header)) for header in headers):
        raise ValueError("The films name different patients, so they cannot share a report.")
    return next(iter(headers), None)


def same_filing(first: Dataset, second: Dataset) -> bool:
    """A corrected name, sex or birth date leaves the patient the same."""
    return under_one_id(patient_of(first), patient_of(second))
