"""What an SR keeps so that a later film can be compared with it, and reading that back.

The content tree rounds its numbers and holds only the lines of the curves, so the whole assessment also goes in one
private element, as versioned JSON. It holds no patient data: that is read from the header, which a PACS may correct.
"""

import json
import os
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from pydicom import Dataset, dcmread

from scolio.arrays import transform
from scolio.followup.prior import Report
from scolio.image.radiograph import Radiograph
from scolio.landmarks.spine import Spine
from scolio.measurements.assessment import Assessment
from scolionode.dicom.identity import SOP_CLASSES, is_own_result
from scolionode.dicom.subject import acquired, patient_of

FORMAT = 1
PRIVATE_GROUP, PRIVATE_CREATOR, PRIVATE_ELEMENT = 0x0041, "SCOLIONODE", 0x01


class ReportError(ValueError):
    """The input is not a report that this version can read. The message is one line and holds no patient data."""


def record_of(radiograph: Radiograph | None, assessment: Assessment) -> dict[str, Any]:
    """The JSON object for the private element."""
    return {
        "format": FORMAT,
        "assessment": replace(assessment, source=None).to_dict(),
        "to_stored": radiograph.to_stored.tolist() if radiograph else None,
        "right_side": radiograph.right_side if radiograph else None,
        "spacing": radiograph.spacing if radiograph else None,
    }


def attach_record(sr: Dataset, record: dict[str, Any]) -> None:
    # Bytes come back the same from a PACS that stores implicit VR or changes the character set.
    data = json.dumps(record, separators=(",", ":")).encode()
    block = sr.private_block(PRIVATE_GROUP, PRIVATE_CREATOR, create=True)
    block.add_new(PRIVATE_ELEMENT, "OB", data + b" " * (len(data) % 2))


def report_of(source: Dataset, radiograph: Radiograph | None, assessment: Assessment) -> Report:
    """Today's film, in the form that its SR will read back as."""
    return _report(source, record_of(radiograph, assessment), str(source.get("SOPInstanceUID", "")), datetime.now())


def read_report(source: str | os.PathLike[str] | Dataset) -> Report:
    """Read one of our SRs. Raises `ReportError`."""
    try:
        return _read(source if isinstance(source, Dataset) else dcmread(source, force=True, stop_before_pixels=True))
    except ReportError:
        raise
    except Exception as error:  # pydicom parses lazily, and damage shows as nearly any kind of error.
        if isinstance(error, OSError) and error.strerror:
            raise ReportError(f"The report cannot be opened: {error.strerror}.") from error
        raise ReportError("The report is damaged.") from error


def predecessors_of(sr: Dataset) -> list[Dataset]:
    """The earlier SRs that an SR names, each with its four UIDs."""
    return _instances(sr, "PredecessorDocumentsSequence")


def _read(sr: Dataset) -> Report:
    if not is_own_result(sr) or sr.SOPClassUID != SOP_CLASSES["sr"]:
        raise ReportError("This is not a structured report from scolionode.")
    try:
        data = sr.private_block(PRIVATE_GROUP, PRIVATE_CREATOR)[PRIVATE_ELEMENT].value
    except KeyError:
        raise ReportError("The report is cut short, or its private element was removed.") from None
    record = json.loads(data)
    if record["format"] > FORMAT:
        raise ReportError(f"The report has format {record['format']:d}, newer than this scolionode reads: upgrade it.")
    film = _instances(sr, "CurrentRequestedProcedureEvidenceSequence")[0]
    created = datetime.strptime(f"{sr.ContentDate}{sr.ContentTime}".partition(".")[0], "%Y%m%d%H%M%S")
    return replace(
        _report(sr, record, str(film.SOPInstanceUID), created),
        uid=str(sr.SOPInstanceUID),
        series_uid=str(sr.SeriesInstanceUID),
        predecessors=tuple(str(earlier.SOPInstanceUID) for earlier in predecessors_of(sr)),
    )


def _report(header: Dataset, record: dict[str, Any], source_uid: str, created: datetime) -> Report:
    assessment, spine = Assessment.from_dict(record["assessment"]), None
    if vertebrae := assessment.vertebrae:
        corners = transform(np.linalg.inv(record["to_stored"]), np.array([v.corners for v in vertebrae]))
        spine = Spine(tuple(v.level for v in vertebrae), corners, np.array([v.confidence for v in vertebrae]))
    return Report(
        assessment=assessment,
        spine=spine,
        right_side=record["right_side"],
        spacing=record["spacing"],
        patient=patient_of(header),
        study_uid=str(header.get("StudyInstanceUID", "")),
        source_uid=source_uid,
        acquired=acquired(header),
        created=created,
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
