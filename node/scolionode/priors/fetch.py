"""Pulls old studies from a PACS into the node."""

import re
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from pydicom import Dataset, uid
from tqdm import tqdm

from scolio.image.syntaxes import decodable_syntaxes
from scolio.image.values import text
from scolionode.config.peers import Destination, Source
from scolionode.config.schema import Config
from scolionode.config.selection import Selection, term
from scolionode.dicom.identity import is_own_description
from scolionode.priors.study_search import StudySearch
from scolionode.store import jobs, reading
from scolionode.store.opening import open_store
from scolionode.store.records import Film
from scolionode.store.store import Store
from scolionode.transport.intake import Intake
from scolionode.transport.peers import PeerError, one_line
from scolionode.transport.query import Getting, Retrieved, Session, literal, may_hold, open_session

_STUDY_KEYS = ("StudyDate", "StudyTime", "StudyInstanceUID", "AccessionNumber", "StudyDescription")
_FAULTS_IN_A_ROW = 3
_ONE_FILM_SECONDS = 120
_RADIOGRAPH_CLASSES = (
    *Selection().sop_classes,
    uid.DigitalXRayImageStorageForProcessing,
    uid.XRayAngiographicImageStorage,
    uid.XRayRadiofluoroscopicImageStorage,
)
"""What C-GET asks for when the selection takes any class, since an association cannot propose them all."""
_NOT_FOUND = {"AccessionNumber": "accession number", "PatientID": "patient ID"}


@dataclass(frozen=True)
class Criteria:
    """Which studies an admin asks for."""

    dates: tuple[date, date] | None
    """The first and the last Study Date."""
    accessions: Sequence[str]
    description: re.Pattern[str] | None
    patients: Sequence[str] = ()
    """Patient IDs. `dates` then narrows their studies."""

    def covers(self, study: "ListedStudy") -> bool:
        in_time = not self.dates or f"{self.dates[0]:%Y%m%d}" <= study.date <= f"{self.dates[1]:%Y%m%d}"
        return in_time and (not self.description or bool(self.description.search(study.description)))


@dataclass(frozen=True, order=True)
class ListedStudy:
    """As a PACS lists it. It sorts oldest first, so that a patient's earlier films are reported first."""

    date: str
    time: str
    uid: str
    accession: str
    description: str

    @property
    def label(self) -> str:
        line = f"{self.date}  {self.accession or self.uid}  {self.description}".strip()
        return "".join(char if char.isprintable() else " " for char in line)


@dataclass(frozen=True)
class Fetch:
    """Faults are sentences for the admin. `PeerError` is raised when going on makes no sense."""

    config: Config
    pacs: Destination
    source: Source | None
    """Whose films those pulled by C-GET count as; None to use C-MOVE."""

    def find(self, criteria: Criteria) -> tuple[list[ListedStudy], list[str]]:
        """The studies that may hold radiographs, and the faults."""
        queries = [("AccessionNumber", accession) for accession in criteria.accessions]
        queries += [("PatientID", patient) for patient in criteria.patients]
        if criteria.dates and not criteria.patients:
            # One query a day, because many a PACS cuts a long answer short without saying so.
            first, last = criteria.dates
            queries += [("StudyDate", f"{first + timedelta(n):%Y%m%d}") for n in range((last - first).days + 1)]
        found, faults = set(), []
        with open_session(self.config, self.pacs) as session:
            search = StudySearch(session)
            for keyword, value in tqdm(queries, "Searching", unit="query", disable=None, leave=False):
                keys = dict.fromkeys((*_STUDY_KEYS, "ModalitiesInStudy"), "") | {keyword: literal(value)}
                matches = search.find(keys)
                studies = self._with_radiographs(
                    each for each in matches.studies.values() if text(each, keyword) == value
                )
                if matches.cut:
                    cure = "raise its limit, or ask by --accession"
                    faults.append(f"{value}: the PACS seems to cut its list short at {matches.count:,} studies; {cure}")
                elif keyword in _NOT_FOUND and not studies:
                    faults.append(f"{value}: the PACS has no study with radiographs under this {_NOT_FOUND[keyword]}")
                found.update(studies)
        chosen = sorted(filter(criteria.covers, found))
        faults += [f"{each.label}: the PACS lists it with no Study Instance UID" for each in chosen if not each.uid]
        return [each for each in chosen if each.uid], faults

    def pull(self, studies: Sequence[ListedStudy]) -> tuple[int, list[str]]:
        """How many instances reached the node, and the faults. One bad study does not stop the rest."""
        instances, faults, in_a_row = 0, [], 0
        refusals: list[str] = []
        with self._store() as store:
            getting = _getting(self.config, store, self.source, refusals) if store and self.source else None
            for done, study in enumerate(tqdm(studies, "Fetching", unit="study", disable=None)):
                if in_a_row == _FAULTS_IN_A_ROW:
                    faults.append(
                        f"the last {len(studies) - done} studies, from {study.date} on: the PACS keeps failing"
                    )
                    break
                refusals.clear()
                try:
                    with store.leases.expect("fetched", study.uid) if store else nullcontext():
                        retrieved = _pull_study(self.config, store, self.pacs, study.uid, getting)
                except PeerError as error:
                    faults.append(f"{study.label}: {refusals[0] if refusals else error.in_full}")
                    in_a_row += 1
                    continue
                instances, in_a_row = instances + retrieved.completed, 0
                if retrieved.failed:
                    why = refusals[0] if refusals else retrieved.cause or "see the logs of the PACS and the node"
                    faults.append(f"{study.label}: {retrieved.failed} of its instances or series failed: {why}")
        if studies and not (instances or faults):
            faults.append("none of these studies has a series of radiographs")
        return instances, faults

    def _store(self) -> AbstractContextManager[Store | None]:
        """C-MOVE works without it, as from another machine, but the films then queue as new ones."""
        if self.source:
            return closing(open_store(self.config))
        with suppress(OSError):
            if self.config.database or any(self.config.spool.glob("*.sqlite")):
                return closing(open_store(self.config))
        tqdm.write("The node's spool cannot be written from here, so new films may wait behind these.", sys.stderr)
        return nullcontext()

    def _with_radiographs(self, matches: Iterable[Dataset]) -> list[ListedStudy]:
        modalities = self.config.selection.modalities
        kept = (match for match in matches if not modalities or may_hold(match, modalities))
        return [ListedStudy(*(text(match, key) for key in _STUDY_KEYS)) for match in kept]


def fetch_study(config: Config, store: Store, pacs: Destination, source: Source, study_uid: str) -> Retrieved:
    """Has a study's radiographs sent and taken in, as `follow_up.retrieve` says. Raises `PeerError`."""
    getting = _getting(config, store, source, []) if config.follow_up.retrieve == "get" else None
    with store.leases.expect("earlier", study_uid):
        return _pull_study(config, store, pacs, study_uid, getting)


def fetch_again(config: Config, store: Store, source: Source, study_uid: str, instance_uid: str) -> None:
    """Has the source's PACS send one film again. It has been taken in when this returns. Raises `PeerError`."""
    named = config.follow_up.search
    archives = [each for each in config.destinations_of(source) if each.protocol == "dicom"]
    if not (pacs := min(archives, key=lambda each: each.name not in named, default=None)):
        raise PeerError(f"{source.ae_title} sends to no DICOM destination that could be asked for the film")
    refusals: list[str] = []
    getting = _getting(config, store, source, refusals) if config.follow_up.retrieve == "get" else None
    expecting = store.leases.expect("film-again", instance_uid)
    with expecting, open_session(config, pacs, getting, seconds=_ONE_FILM_SECONDS) as session:
        for series in session.find("SERIES", StudyInstanceUID=study_uid, SeriesInstanceUID=""):
            keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": text(series, "SeriesInstanceUID")}
            matches = session.find("IMAGE", SOPInstanceUID=instance_uid, **keys)
            if any(text(match, "SOPInstanceUID") == instance_uid for match in matches):
                if session.retrieve(study_uid, keys["SeriesInstanceUID"], instance_uid).completed:
                    return
                raise PeerError(refusals[0] if refusals else f"{pacs.name} lists the film, but could not send it")
    raise PeerError(f"{pacs.name} does not have the film")


def kept_copy(config: Config, store: Store, film: Film) -> Path:
    """A film's file, which the PACS sends again if retention has deleted it. Raises `PeerError`."""
    if path := store.path(film.file):
        return path
    if not (source := config.source(film.source, film.address)):
        raise PeerError(f"its source {film.source} is no longer in the configuration")
    fetch_again(config, store, source, film.facts.reference.study_uid, film.facts.reference.sop_instance_uid)
    (again,) = reading.films_by_id(store, [film.id])
    if not (path := store.path(again.file if again else None)):
        raise PeerError("the PACS sent it, but the node did not take it")
    return path


def _pull_study(
    config: Config, store: Store | None, pacs: Destination, study_uid: str, getting: Getting | None
) -> Retrieved:
    """Has every series sent that may hold radiographs. The node's rules then choose among them, as ever."""
    keys = dict.fromkeys(("SeriesInstanceUID", "Modality", "SeriesDescription"), "")
    with open_session(config, pacs, getting) as session:
        if not (listed := session.find("SERIES", StudyInstanceUID=study_uid, **keys)):
            return Retrieved(0, 1, "the PACS lists no series of it")
        uids = [text(each, "SeriesInstanceUID") for each in listed if _may_be_films(each, config.selection.modalities)]
        counts = [_pull_series(session, store, study_uid, uid) for uid in dict.fromkeys(uids)]
    words = one_line(*(each.cause for each in counts if each.failed))
    return Retrieved(sum(each.completed for each in counts), sum(each.failed for each in counts), words)


def _pull_series(session: Session, store: Store | None, study_uid: str, series_uid: str) -> Retrieved:
    """One of which nothing comes counts as one failure."""
    if not series_uid:
        return Retrieved(0, 1, "the PACS lists a series with no UID")
    started = time.time()
    retrieved = session.retrieve(study_uid, series_uid)
    if retrieved.completed or retrieved.failed:
        return retrieved
    # A PACS need not count what it sends.
    if store and (arrived := jobs.arrivals_since(store, study_uid, series_uid, started)):
        return Retrieved(arrived, 0)
    return Retrieved(0, 1, "the PACS reported success, and sent nothing; the study may be offline")


def _may_be_films(series: Dataset, modalities: Sequence[str]) -> bool:
    modality = term(text(series, "Modality"))
    return not is_own_description(text(series, "SeriesDescription")) and (
        not modality or not modalities or modality in modalities
    )


def _getting(config: Config, store: Store, source: Source, refusals: list[str]) -> Getting:
    """What puts a C-GET's films in the store, and notes in `refusals` why any was not taken."""
    intake = Intake(config, store)

    def take(film: Dataset) -> int:
        status = intake.submit(film, source)
        if status.code:
            refusals.append(status.comment)
        return status.code

    # pynetdicom would inflate a deflated instance before the node could look at its size.
    syntaxes = [syntax for syntax in decodable_syntaxes() if syntax != uid.DeflatedExplicitVRLittleEndian]
    return Getting(config.selection.sop_classes or _RADIOGRAPH_CLASSES, syntaxes, take)
