"""Pulls old studies from a PACS into the node."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, timedelta

from pydicom import Dataset
from pydicom.uid import DeflatedExplicitVRLittleEndian
from tqdm import tqdm

from scolio.image.syntaxes import decodable_syntaxes
from scolionode.config.peers import Destination, Source
from scolionode.config.schema import Config
from scolionode.config.selection import term
from scolionode.dicom.identity import SERIES_DESCRIPTIONS
from scolionode.pipeline.intake import Intake
from scolionode.spool import Spool
from scolionode.transport.peers import PeerError
from scolionode.transport.query import Getting, Retrieved, Session, literal, may_hold, open_session, text

_STUDY_KEYS = ("StudyDate", "StudyTime", "StudyInstanceUID", "AccessionNumber", "StudyDescription")
_FAULTS_IN_A_ROW = 3


@dataclass(frozen=True)
class Wanted:
    dates: tuple[date, date] | None
    """The first and the last Study Date."""
    accessions: Sequence[str]
    description: re.Pattern[str] | None


@dataclass(frozen=True, order=True)
class Study:
    """Sorts oldest first, so that a patient's earlier films are reported before the later ones."""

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

    def find(self, wanted: Wanted) -> tuple[list[Study], list[str]]:
        """The studies that may hold radiographs, and the faults."""
        queries = [("AccessionNumber", accession) for accession in wanted.accessions]
        if wanted.dates:
            # One query a day, because many a PACS cuts a long answer short without saying so.
            first, last = wanted.dates
            queries += [("StudyDate", f"{first + timedelta(n):%Y%m%d}") for n in range((last - first).days + 1)]
        found, faults = set(), []
        with open_session(self.config, self.pacs) as session:
            for keyword, value in tqdm(queries, "Searching", unit="query", disable=None, leave=False):
                studies = self._studies(session, keyword, value)
                if keyword == "AccessionNumber" and not studies:
                    faults.append(f"{value}: the PACS has no study with radiographs under this accession number")
                found.update(studies)
        return sorted(
            each for each in found if not wanted.description or wanted.description.search(each.description)
        ), faults

    def pull(self, studies: Sequence[Study]) -> tuple[int, list[str]]:
        """How many instances reached the node, and the faults. One bad study does not stop the rest."""
        instances, faults, in_a_row = 0, [], 0
        refusals: list[str] = []
        with self._getting(refusals) as getting:
            for done, study in enumerate(tqdm(studies, "Fetching", unit="study", disable=None)):
                if in_a_row == _FAULTS_IN_A_ROW:
                    faults.append(
                        f"the last {len(studies) - done} studies, from {study.date} on: the PACS keeps failing"
                    )
                    break
                refusals.clear()
                try:
                    retrieved = self._pull_study(study, getting)
                except PeerError as error:
                    faults.append(f"{study.label}: {refusals[0] if refusals else error}")
                    in_a_row += 1
                    continue
                instances, in_a_row = instances + retrieved.completed, 0
                if retrieved.failed:
                    why = refusals[0] if refusals else "see the logs of the PACS and of the node"
                    faults.append(f"{study.label}: {retrieved.failed} of its instances failed: {why}")
        return instances, faults

    def _studies(self, session: Session, keyword: str, value: str) -> list[Study]:
        keys = dict.fromkeys((*_STUDY_KEYS, "ModalitiesInStudy"), "") | {keyword: literal(value)}
        modalities = self.config.selection.modalities
        return [
            Study(*(text(match, key) for key in _STUDY_KEYS))
            for match in session.find("STUDY", **keys)
            if text(match, keyword) == value
            and text(match, "StudyInstanceUID")
            and (not modalities or may_hold(match, modalities))
        ]

    def _pull_study(self, study: Study, getting: Getting | None) -> Retrieved:
        """Has every series sent that may hold radiographs. The node's rules then choose among them, as ever."""
        keys = dict.fromkeys(("SeriesInstanceUID", "Modality", "SeriesDescription"), "")
        with open_session(self.config, self.pacs, getting) as session:
            counts = [
                session.retrieve(study.uid, text(series, "SeriesInstanceUID"))
                for series in session.find("SERIES", StudyInstanceUID=study.uid, **keys)
                if self._may_be_films(series)
            ]
        return Retrieved(sum(count.completed for count in counts), sum(count.failed for count in counts))

    def _may_be_films(self, series: Dataset) -> bool:
        modality, modalities = term(text(series, "Modality")), self.config.selection.modalities
        return (
            bool(text(series, "SeriesInstanceUID"))
            and text(series, "SeriesDescription") not in SERIES_DESCRIPTIONS.values()
            and (not modality or not modalities or modality in modalities)
        )

    @contextmanager
    def _getting(self, refusals: list[str]) -> Iterator[Getting | None]:
        """What puts a C-GET's films in the spool, and notes in `refusals` why any was not taken."""
        if (source := self.source) is None:
            yield None
            return
        with closing(Spool(self.config.spool)) as spool:
            intake = Intake(self.config, spool)

            def store(film: Dataset) -> int:
                status = intake.submit(film, source)
                if status.code:
                    refusals.append(status.comment)
                return status.code

            # pynetdicom would inflate a deflated instance before the node could look at its size.
            syntaxes = [syntax for syntax in decodable_syntaxes() if syntax != DeflatedExplicitVRLittleEndian]
            yield Getting(self.config.selection.sop_classes, syntaxes, store)
