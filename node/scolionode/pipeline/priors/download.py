"""Fetching the node's own earlier reports of one patient from a PACS."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path
from threading import Lock

from pydicom import Dataset, dcmread
from pydicom.uid import Comprehensive3DSRStorage, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from scolio.followup.prior import DatedFilm, Patient
from scolio.image.values import text
from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.dicom.identity import MANUFACTURER, is_own_description, is_own_result
from scolionode.pipeline.priors.records import prior_in
from scolionode.transport.peers import PeerError
from scolionode.transport.query import Getting, Session, literal, may_hold, open_session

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


@dataclass(frozen=True)
class Day:
    """What the PACS holds of a patient's studies of one date."""

    reports: list[DatedFilm]
    """With any of another patient in those studies, which show that a film has moved to that patient."""
    unreported: list[Dataset]
    """The query's matches for the studies that have no report."""


def collect(config: Config, pacs: Destination, patient: Patient, before: date, mailbox: Mailbox) -> Iterator[Day]:
    """The patient's latest visits, newest first, and then the first. Raises `PeerError` or `ReportError`.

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
        dates = groupby(_studies(session, patient, before), lambda study: text(study, "StudyDate"))
        left, visits = deque(list(studies) for _, studies in dates), 0
        while left and visits <= settings.max_visits:
            day = _day(session, left.popleft() if visits < settings.max_visits else left.pop(), mailbox)
            visits += any(report.patient == patient for report in day.reports)
            yield day


def _day(session: Session, studies: Iterable[Dataset], mailbox: Mailbox) -> Day:
    day = Day([], [])
    for study in studies:
        held = _retrieve(session, text(study, "StudyInstanceUID"), mailbox) if may_hold(study, ["SR"]) else ()
        reports = [prior_in(sr) for sr in held if is_own_result(sr) and sr.SOPClassUID == Comprehensive3DSRStorage]
        day.reports.extend(reports)
        day.unreported.extend([] if reports else [study])
    return day


def _studies(session: Session, patient: Patient, before: date) -> list[Dataset]:
    """Studies that may be the patient's, newest first. The reports themselves settle it."""
    last = f"{before - timedelta(days=1):%Y%m%d}"
    keys = dict.fromkeys(("PatientBirthDate", "StudyInstanceUID", "StudyDescription", "ModalitiesInStudy"), "")
    studies = {
        text(study, "StudyInstanceUID"): study
        for study in session.find("STUDY", PatientID=literal(patient.id), StudyDate=f"-{last}", **keys)
        if text(study, "StudyInstanceUID")
        and text(study, "PatientID") == patient.id
        and text(study, "PatientBirthDate") in ("", patient.birth_date)
        and text(study, "StudyDate") <= last
    }
    return sorted(studies.values(), key=lambda study: text(study, "StudyDate"), reverse=True)


def _retrieve(session: Session, study_uid: str, mailbox: Mailbox) -> Iterator[Dataset]:
    """The instances of a study's series that look like the node's reports."""
    keys = {"Modality": "SR", "SeriesInstanceUID": "", "SeriesDescription": "", "Manufacturer": ""}
    for series in session.find("SERIES", StudyInstanceUID=study_uid, **keys):
        series_uid = text(series, "SeriesInstanceUID")
        if not series_uid or not _may_be_ours(series):
            continue
        place = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid}
        uids = {
            text(match, "SOPInstanceUID")
            for match in session.find("IMAGE", SOPInstanceUID="", SOPClassUID="", **place)
            if text(match, "SOPClassUID") in ("", Comprehensive3DSRStorage)
        }
        if not uids:
            continue
        with mailbox.expecting(uids) as arrived:
            session.retrieve(study_uid, series_uid)
        # Another maker's report, which the PACS described too little to rule out, may be of a class not asked for.
        if set(arrived) != uids and is_own_description(text(series, "SeriesDescription"), "sr"):
            raise PeerError("the PACS lists an earlier report, but it did not arrive")
        yield from arrived.values()


def _may_be_ours(series: Dataset) -> bool:
    """The maker decides where the PACS gives it, since a viewer that saves a moved line copies our description."""
    description, maker = text(series, "SeriesDescription"), text(series, "Manufacturer")
    ours = maker == MANUFACTURER if maker else not description or is_own_description(description, "sr")
    return ours and text(series, "Modality") in ("SR", "")
