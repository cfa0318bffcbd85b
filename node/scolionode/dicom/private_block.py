"""The report that an SR keeps whole, and reading it back.

The content tree rounds its numbers and holds only some lines, so the `StudyReport` also goes in one private element,
as versioned JSON. It names no patient: that is read from the header, which a PACS may correct.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from pydicom import Dataset, dcmread

from scolio.arrays import transform
from scolio.image.own_results import REPORT_CLASSES, is_own_result
from scolio.measurements.film import Frame
from scolio.report.stored import film_of_assessment
from scolio.report.study import Author, StudyReport

FORMAT = 2
"""Format 1 holds the assessment JSON of one film."""
PRIVATE_GROUP, PRIVATE_CREATOR, PRIVATE_ELEMENT = 0x0041, "SCOLIONODE", 0x01


class ReportError(ValueError):
    """The input is not a report that this version can read. The message is one line and holds no patient data."""


def record_of(report: StudyReport) -> dict[str, Any]:
    """The JSON object for the private element. A file's path is left out, since it may hold a name."""
    films = tuple(replace(film, source=None) for film in report.films)
    return {"format": FORMAT, "report": replace(report, films=films).to_dict()}


def attach_record(sr: Dataset, record: dict[str, Any]) -> None:
    # Bytes come back the same from a PACS that stores implicit VR or changes the character set.
    data = json.dumps(record, separators=(",", ":")).encode()
    block = sr.private_block(PRIVATE_GROUP, PRIVATE_CREATOR, create=True)
    block.add_new(PRIVATE_ELEMENT, "OB", data + b" " * (len(data) % 2))


def read_study(source: str | os.PathLike[str] | Dataset) -> StudyReport:
    """The report in one of our SRs. Raises `ReportError`.

    One of format 1 has its film's vertebrae, curves and warnings, but no list of measurements and no impression.
    """
    with _opened(source) as sr:
        if not is_own_result(sr) or sr.SOPClassUID not in REPORT_CLASSES:
            raise ReportError("This is not a structured report from scolionode.")
        try:
            data = sr.private_block(PRIVATE_GROUP, PRIVATE_CREATOR)[PRIVATE_ELEMENT].value
        except KeyError:
            raise ReportError("The report is cut short, or its private element was removed.") from None
        record = json.loads(data)
        if (found := record["format"]) > FORMAT:
            raise ReportError(f"The report has format {found:d}, newer than this scolionode reads: upgrade it.")
        return StudyReport.from_dict(record["report"]) if found == FORMAT else _from_format_1(sr, record)


def predecessors_of(sr: Dataset) -> list[Dataset]:
    """The earlier SRs that an SR names, each with its four UIDs."""
    return _instances(sr, "PredecessorDocumentsSequence")


def films_of(sr: Dataset) -> list[Dataset]:
    """The instances that an SR refers to, each with its four UIDs. Its films are among them."""
    return [
        *_instances(sr, "PertinentOtherEvidenceSequence"),
        *_instances(sr, "CurrentRequestedProcedureEvidenceSequence"),
    ]


@contextmanager
def _opened(source: str | os.PathLike[str] | Dataset) -> Iterator[Dataset]:
    try:
        yield source if isinstance(source, Dataset) else dcmread(source, force=True, stop_before_pixels=True)
    except ReportError:
        raise
    except Exception as error:  # pydicom parses lazily, and damage shows as nearly any kind of error.
        if isinstance(error, OSError) and error.strerror:
            raise ReportError(f"The report cannot be opened: {error.strerror}.") from error
        raise ReportError("The report is damaged.") from error


def _from_format_1(sr: Dataset, record: dict[str, Any]) -> StudyReport:
    assessment, frame = record["assessment"], None
    if assessment["vertebrae"]:
        # The film's size was not kept, so the frame reaches as far as the spine does.
        stored = np.array([vertebra["corners"] for vertebra in assessment["vertebrae"]]).reshape(-1, 2)
        upright = transform(np.linalg.inv(record["to_stored"]), stored)
        shape, stored_shape = (tuple(int(end) + 2 for end in each.max(axis=0)[::-1]) for each in (upright, stored))
        frame = Frame(
            to_stored=tuple(map(tuple, record["to_stored"])),
            shape=shape,
            stored_shape=stored_shape,
            right_side=record["right_side"],
            spacing=record["spacing"],
        )
    uid = str(_instances(sr, "CurrentRequestedProcedureEvidenceSequence")[0].SOPInstanceUID)
    film = film_of_assessment(assessment, uid, frame)
    return StudyReport(
        model_version=film.model_version,
        author=Author("model", film.model_version),
        films=(film,),
        main_film=0 if frame else None,
        impression="",
    )


def _instances(sr: Dataset, keyword: str) -> list[Dataset]:
    found = []
    for study in sr.get(keyword, ()):
        for series in study.ReferencedSeriesSequence:
            for item in series.ReferencedSOPSequence:
                instance = Dataset()
                instance.StudyInstanceUID = study.StudyInstanceUID
                instance.SeriesInstanceUID = series.SeriesInstanceUID
                instance.SOPClassUID = item.ReferencedSOPClassUID
                instance.SOPInstanceUID = item.ReferencedSOPInstanceUID
                found.append(instance)
    return found
