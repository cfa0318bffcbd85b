"""Scoliosis measurements from spine radiographs. Not a certified medical device."""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from scolio.errors import UnreadableError

# This must come first: a later first import of the folder `report` would take the name from the function below.
from scolio.report.study import LoneFilmReport, StudyReport

if TYPE_CHECKING:
    from scolio.image.reading import Source
    from scolio.report.model import Model

__all__ = ["UnreadableError", "measure", "report"]


def measure(path_or_dataset: "Source") -> LoneFilmReport:
    """Measure a DICOM, PNG or JPEG file, or a pydicom data set, as a study of its own.

    The shipped model is loaded once. A film that cannot be measured has the status `refused`.
    Raises `UnreadableError` when the input cannot be decoded.
    """
    # Imported on use, so that a process that only passes reports on loads no decoder and no runtime.
    from scolio.report.files import report_sources

    film = LoneFilmReport.of(report_sources([path_or_dataset], _shipped()))
    if film.status == "failed":
        raise UnreadableError(film.reason or "", film.reason_code or "")
    return film


def report(films: "Iterable[Source] | Source") -> StudyReport:
    """Report one study with the shipped model. `films` are its files or pydicom data sets, in any order.

    The report has an entry for each film, and one that cannot be decoded has the status `failed`.
    Raises `ValueError` when there is no film, or when the films are of more than one patient.
    """
    from scolio.report.files import each_source, report_sources

    return report_sources(each_source(films), _shipped())


@cache
def _shipped() -> "Model":
    from scolio.report.model import Model

    return Model()
