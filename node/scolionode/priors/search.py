"""What the PACS adds to the record for one study: the node's own reports, expired films, and unmeasured visits."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

from pydicom import Dataset

from scolio.followup.eligibility import earlier_visits
from scolio.followup.identity import contradict, real_id
from scolio.image.patient import Patient, patient_of
from scolio.image.values import text
from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.dicom.selection import marks_spine
from scolionode.dicom.short_header import parsed
from scolionode.priors.download import ReportFinder, finding_reports
from scolionode.priors.fetch import fetch_study, kept_copy
from scolionode.store import adoption, jobs, reading, searches
from scolionode.store.records import Snapshot, Study
from scolionode.store.store import Store
from scolionode.transport.peers import PeerError
from scolionode.transport.query import Session, literal, may_hold


def searched(config: Config) -> list[Destination]:
    """The destinations that may be asked for priors, most preferred first."""
    settings = config.follow_up
    if not settings.enabled:
        return []
    if settings.search:
        return [pacs for name in settings.search for pacs in config.destinations if pacs.name == name]
    return [pacs for pacs in config.destinations if pacs.protocol == "dicom" and "sr" in pacs.results]


@dataclass(frozen=True)
class Search:
    config: Config
    store: Store
    pacs: Destination
    progress: Callable[[], None] = lambda: None
    """Called when the study's report need wait no longer."""

    def run(self, seen: Snapshot) -> None:
        """Raises `PeerError` or `ReportError` at the first fault, so that no older visit passes for the latest."""
        study = seen.study
        with finding_reports(self.config, self.store, self.pacs) as finder:
            self._adopt(finder, study, study.filing.study_uid)
            unreported = self._adopt_earlier(finder, study) if real_id(study.patient) else []
        self._fetch_expired(study.id)
        searches.stop_waiting(self.store, study.id)
        self.progress()
        measured = any(film.status == "measured" for film in seen.facts.settled)
        if self.config.follow_up.measure_earlier and measured and not study.background:
            self._fetch_unreported(seen, unreported)

    def _adopt(self, finder: ReportFinder, study: Study, study_uid: str) -> bool:
        """Whether the PACS holds any report of that study."""
        reported, unknown = finder.reports(study_uid)
        if unknown:
            adoption.adopt(self.store, study, self.pacs.name, unknown)
        return reported

    def _adopt_earlier(self, finder: ReportFinder, study: Study) -> list[Dataset]:
        """Of the latest visits, newest first, and then of the first. Returns the matches that have no report."""
        if study.filing.day is None:
            return []
        matches = _earlier_studies(finder.session, study.patient, study.filing.day)
        days = deque(list(same_day) for _, same_day in groupby(matches, _date))
        unreported, visits, most = [], 0, self.config.follow_up.max_visits
        while days and visits <= most:
            day = days.popleft() if visits < most else days.pop()
            bare = [each for each in day if not (may_hold(each, ["SR"]) and self._adopt(finder, study, _uid(each)))]
            unreported += bare
            visits += len(bare) < len(day)
        return unreported

    def _fetch_expired(self, number: int) -> None:
        """The pictures show the study's films and the last visit's. Without one they show its lines alone."""
        if (seen := reading.snapshot(self.store, number)) is None:
            return
        last = [each.main.reference for each in earlier_visits(seen.facts, seen.earlier)[0][-1:]]
        for film in (*seen.films, *(film for film in seen.earlier_films if film.facts.reference in last)):
            if not film.file and film.facts.model.frame:
                with suppress(PeerError):
                    kept_copy(self.config, self.store, film)

    def _fetch_unreported(self, seen: Snapshot, matches: list[Dataset]) -> None:
        """The first and the latest of those that may show the spine. They queue behind new films."""
        study, selection = seen.study, self.config.selection
        headers = (parsed(film.short_header) for film in seen.films if film.short_header)
        alike = {"", *(text(header, "StudyDescription") for header in headers)}

        def wanted(match: Dataset) -> bool:
            description = text(match, "StudyDescription")
            named = marks_spine(match, selection) or selection.vocabulary.read(description).says("whole_body")
            return (not selection.modalities or may_hold(match, selection.modalities)) and (
                named or description in alike
            )

        chosen = sorted(filter(wanted, matches), key=_date)
        source = self.config.source(study.source, study.address)
        for uid in map(_uid, [*chosen[:1], *chosen[1:][-self.config.follow_up.max_visits :]]):
            unknown = source and not jobs.has_study(self.store, study.site, uid)
            if source and unknown and fetch_study(self.config, self.store, self.pacs, source, uid).failed:
                raise PeerError("some films of an earlier study did not arrive")


def _earlier_studies(session: Session, patient: Patient, before: date) -> list[Dataset]:
    """Those that may be the patient's, newest first. Their reports or films settle it."""
    last = f"{before - timedelta(days=1):%Y%m%d}"
    keys = dict.fromkeys(("PatientBirthDate", "StudyInstanceUID", "StudyDescription", "ModalitiesInStudy"), "")
    matches = {
        _uid(match): match
        for match in session.find("STUDY", PatientID=literal(patient.id), StudyDate=f"-{last}", **keys)
        if _uid(match)
        and text(match, "PatientID") == patient.id
        and not contradict(patient, patient_of(match))
        and _date(match) <= last
    }
    return sorted(matches.values(), key=_date, reverse=True)


def _uid(match: Dataset) -> str:
    return text(match, "StudyInstanceUID")


def _date(match: Dataset) -> str:
    return text(match, "StudyDate")
