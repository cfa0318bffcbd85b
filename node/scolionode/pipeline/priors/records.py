"""Reports as follow-up sees them, whether they come from an SR, from the spool, or from films just measured."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pydicom import Dataset

from scolio.followup.comparison import Reference
from scolio.followup.prior import DatedFilm
from scolio.image.values import text
from scolio.study import StudyReport
from scolionode.dicom.private_block import ReportError, predecessors_of, read_study
from scolionode.dicom.subject import acquired, patient_of

_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
_SEXES = {"MALE": "M", "FEMALE": "F"}


def prior_of(report: StudyReport, headers: Sequence[Dataset | None]) -> DatedFilm | None:
    """A study that has no SR, so that a comparison refers to its film. None when that is a picture."""
    header = headers[report.main_film or 0]
    return None if header is None else dated_film(report, header)


def prior_in(sr: Dataset) -> DatedFilm:
    """Raises `ReportError`."""
    report = read_study(sr)
    try:
        created = datetime.strptime(f"{sr.ContentDate}{sr.ContentTime}".partition(".")[0], "%Y%m%d%H%M%S")
        replaced = tuple(text(each, "SOPInstanceUID") for each in predecessors_of(sr))
    except (AttributeError, ValueError) as error:
        raise ReportError("The report is damaged.") from error
    return replace(dated_film(report, sr, created), predecessors=replaced)


def dated_film(report: StudyReport, header: Dataset, created: datetime | None = None) -> DatedFilm:
    """`header` gives the patient and the date, and is the instance that a comparison refers to."""
    film, sex = report.films[report.main_film or 0], text(header, "PatientSex").upper()
    return DatedFilm(
        film=film,
        other_uids=tuple(each.uid for each in report.films if each.uid and each is not film),
        patient=patient_of(header),
        name=text(header, "PatientName"),
        sex=_SEXES.get(sex, sex),
        study_uid=text(header, "StudyInstanceUID"),
        acquired=acquired(header),
        created=created or datetime.now(),
        revision=report.revision,
        reviewed=report.review is not None or film.reviewed,
        rejected=report.rejected,
        reference=Reference(*(text(header, keyword) for keyword in _UIDS)),
    )
