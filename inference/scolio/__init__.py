"""Scoliosis measurements from spine radiographs. Not a certified medical device."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from scolio.errors import UnreadableError
from scolio.measurements.assessment import Assessment

if TYPE_CHECKING:
    from scolio.image.reading import Source
    from scolio.model import Model
    from scolio.study import StudyReport

__all__ = ["Assessment", "UnreadableError", "measure", "report"]


def measure(path_or_dataset: "Source") -> Assessment:
    """Measure a DICOM, PNG or JPEG file, or a pydicom data set, with the shipped model, which is loaded once.

    A film with no whole frontal spine gives an assessment with the status `refused`.
    Raises `UnreadableError` when the input cannot be decoded.
    """
    # Imported on use, so that a process that only passes assessments on loads no decoder and no runtime.
    from scolio.image.reading import read

    source = os.fspath(path_or_dataset) if isinstance(path_or_dataset, str | os.PathLike) else None
    return replace(_shipped().assess(read(path_or_dataset)), source=source)


def report(films: "Iterable[Source] | Source") -> "StudyReport":
    """Report one study with the shipped model. `films` are its files or pydicom data sets, in any order.

    The report has an entry for each film, and one that cannot be decoded has the status `failed`.
    Raises `ValueError` when there is no film, or when the films are of more than one patient.
    """
    from scolio.study_of_files import report_files

    return report_files(films, _shipped())


@cache
def _shipped() -> "Model":
    from scolio.model import Model

    return Model()
