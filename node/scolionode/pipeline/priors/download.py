"""Fetching the node's own earlier reports of one patient from a PACS."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path
from threading import Lock

from pydicom import Dataset, dcmread
from pydicom.uid import Comprehensive3DSRStorage, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from scolio.followup.prior import Patient, Report
from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.dicom.identity import MANUFACTURER, SERIES_DESCRIPTIONS, is_own_result
from scolionode.dicom.private_block import read_report
from scolionode.dicom.subject import patient_of
from scolionode.transport.peers import PeerError
from scolionode.transport.query import Getting, Session, literal, may_hold, open_session, text

_MAX_REPORT_BYTES = 16 * 2**20


class Mailbox:
    """Hands reports that arrive to the searches that asked for them. Two films of one patient ask for the same."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._waiting: dict[object, tuple[frozenset[str], dict[str, Dataset]]] = {}

    @contextmanager
    def expecting(self, uids: Iterable[str]) -> Iterator[dict[str, Dataset]]:
        ticket = object()
        arrived: dict[str, Dataset] = {}
        with self._lock:
            self._waiting[ticket] = (frozenset(uids), arrived)
        try:
            yield arrived
        finally:
            with self._lock:
                del self._waiting[ticket]

    def claim(self, uid: str, report: Dataset | Path) -> bool:
        """Whether a search was waiting for this instance."""
        with self._lock:
            takers = [arrived for uids, arrived in self._waiting.values() if uid in uids]
            if not takers or (isinstance(report, Path) and report.stat().st_size > _MAX_REPORT_BYTES):
                return False
            for arrived in takers:
                arrived[uid] = dcmread(report) if isinstance(report, Path) else report
        return True


def collect(
    config: Config, pacs: Destination, patient: Patient, before: date, mailbox: Mailbox
) -> Iterator[list[Report]]:
    """The patient's reports, one whole day at a time, newest first. Raises `PeerError` or `ReportError`.

    It stops at the first fault, so that an older film never passes for the latest.
    """
    settings = config.follow_up
    getting = Getting(
        [Comprehensive3DSRStorage],
        [ExplicitVRLittleEndian, ImplicitVRLittleEndian],
        lambda report: 0 if mailbox.claim(text(report, "SOPInstanceUID"), report) else 0xA700,
    )
    with open_session(
        config, pacs, getting if settings.retrieve == "get" else None, seconds=settings.timeout_seconds
    ) as session:
        days = 0
        for _, studies in groupby(_studies(session, patient, before), lambda study: text(study, "StudyDate")):
            reports = [
                read_report(dataset)
                for study in studies
                for dataset in _retrieve(session, text(study, "StudyInstanceUID"), mailbox)
                if is_own_result(dataset) and patient_of(dataset) == patient
            ]
            if reports:
                yield reports
                days += 1
            if days == settings.max_visits:
                return


def _studies(session: Session, patient: Patient, before: date) -> list[Dataset]:
    """Studies that may be the patient's, newest first. The reports themselves settle it."""
    last = f"{before - timedelta(days=1):%Y%m%d}"
    matches = session.find(
        "STUDY",
        PatientID=literal(patient.id),
        StudyDate=f"-{last}",
        PatientBirthDate="",
        StudyInstanceUID="",
        ModalitiesInStudy="",
    )
    studies = {
        text(study, "StudyInstanceUID"): study
        for study in matches
        if text(study, "StudyInstanceUID")
        and text(study, "PatientID") == patient.id
        and text(study, "PatientBirthDate") in ("", patient.birth_date)
        and text(study, "StudyDate") <= last
        and may_hold(study, ["SR"])
    }
    return sorted(studies.values(), key=lambda study: text(study, "StudyDate"), reverse=True)


def _retrieve(session: Session, study_uid: str, mailbox: Mailbox) -> Iterator[Dataset]:
    """The instances of a study's series that look like the node's reports."""
    keys = {"Modality": "SR", "SeriesInstanceUID": "", "SeriesDescription": "", "Manufacturer": ""}
    for series in session.find("SERIES", StudyInstanceUID=study_uid, **keys):
        series_uid = text(series, "SeriesInstanceUID")
        if not series_uid or not _may_be_ours(series):
            continue
        matches = session.find("IMAGE", StudyInstanceUID=study_uid, SeriesInstanceUID=series_uid, SOPInstanceUID="")
        uids = {text(match, "SOPInstanceUID") for match in matches}
        with mailbox.expecting(uids) as arrived:
            session.retrieve(study_uid, series_uid)
        # Another maker's report, which the PACS described too little to rule out, may be of a class not asked for.
        if set(arrived) != uids and text(series, "SeriesDescription") == SERIES_DESCRIPTIONS["sr"]:
            raise PeerError("the PACS lists an earlier report, but it did not arrive")
        yield from arrived.values()


def _may_be_ours(series: Dataset) -> bool:
    description, maker = text(series, "SeriesDescription"), text(series, "Manufacturer")
    ours = description == SERIES_DESCRIPTIONS["sr"] or maker == MANUFACTURER or not (description or maker)
    return ours and text(series, "Modality") in ("SR", "")
