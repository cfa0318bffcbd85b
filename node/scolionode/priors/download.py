"""Finds the node's own results of a study in a PACS, and retrieves the reports that the record lacks."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from io import BytesIO

from pydicom import Dataset, dcmread
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

from scolio.followup.comparison import Reference
from scolio.followup.facts import reference_of
from scolio.image.own_results import REPORT_CLASSES, is_own_result
from scolio.image.values import text
from scolionode.config.peers import Destination
from scolionode.config.result_kinds import Kind
from scolionode.config.schema import Config
from scolionode.dicom.identity import MANUFACTURER, RESULT_CLASSES, is_own_description, is_own_instance
from scolionode.dicom.short_header import short_header_of
from scolionode.priors.reports import sent_report, standing
from scolionode.store import searches
from scolionode.store.adoption import HeldReport
from scolionode.store.records import ResultKind
from scolionode.store.store import Store
from scolionode.transport.peers import PeerError
from scolionode.transport.query import Getting, Session, open_session

_BESIDE_THE_SR: tuple[Kind, ...] = ("capture", "gsps", "pdf")


@dataclass(frozen=True)
class ReportFinder:
    session: Session
    store: Store
    got: list[Dataset] | None = field(repr=False)
    """Where C-GET puts what arrives. None for C-MOVE."""

    def reports(self, study_uid: str) -> tuple[bool, list[HeldReport]]:
        """Whether the study has a report, and those that the record lacks. Raises `PeerError` or `ReportError`."""
        keys = dict.fromkeys(("Modality", "SeriesInstanceUID", "SeriesDescription", "Manufacturer"), "")
        matches = self.session.find("SERIES", StudyInstanceUID=study_uid, **keys)
        series = [each for each in matches if text(each, "SeriesInstanceUID")]
        listed = {index: self._instances(study_uid, each) for index, each in enumerate(series) if _may_be_report(each)}
        uids = {
            index: {uid for uid, sop_class in found.items() if sop_class in ("", *REPORT_CLASSES)}
            for index, found in listed.items()
        }
        known = searches.known_results(self.store, set().union(*uids.values()))
        if not (
            new := [
                sr
                for index, each in uids.items()
                if each - known
                for sr in self._retrieve(study_uid, series[index], each)
            ]
        ):
            return bool(known), []
        # Which of them stands can be told only beside those that the record knows.
        old = [
            sr
            for index, each in uids.items()
            if each and each <= known
            for sr in self._retrieve(study_uid, series[index], each)
        ]
        sent = [sent_report(sr) for sr in (*new, *old)]
        stands, others = standing(sent), self._other_results(study_uid, series)
        held = [
            HeldReport(
                report=each.report,
                facts=each.facts,
                short_header=header,
                made=each.made.timestamp(),
                standing=each in stands,
                objects={reference_of(each.sr): "sr", **others.pop(_revision(text(each.sr, "SeriesDescription")), {})},
            )
            for each in sorted(sent, key=lambda each: each not in stands)
            if (header := short_header_of(each.sr)) and each.facts.filing.study_uid == study_uid
        ]
        return True, held

    def _instances(self, study_uid: str, series: Dataset) -> dict[str, str]:
        """The SOP class of each, where the PACS gives it."""
        place = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": text(series, "SeriesInstanceUID")}
        matches = self.session.find("IMAGE", SOPInstanceUID="", SOPClassUID="", **place)
        return {text(match, "SOPInstanceUID"): text(match, "SOPClassUID") for match in matches}

    def _retrieve(self, study_uid: str, series: Dataset, uids: set[str]) -> list[Dataset]:
        with ExitStack() as expecting:
            for uid in uids if self.got is None else ():
                expecting.enter_context(self.store.leases.expect("report-again", uid))
            self.session.retrieve(study_uid, text(series, "SeriesInstanceUID"))
        moved = (dcmread(BytesIO(each)) for each in searches.collect_reports(self.store, uids))
        arrived = {uid: each for each in self.got or moved if (uid := text(each, "SOPInstanceUID")) in uids}
        # Another maker's report, which the PACS described too little to rule out, may be of a class not asked for.
        if set(arrived) != uids and is_own_description(text(series, "SeriesDescription"), "sr"):
            raise PeerError("the PACS lists an earlier report, but it did not arrive")
        return [each for each in arrived.values() if is_own_result(each) and each.SOPClassUID in REPORT_CLASSES]

    def _other_results(self, study_uid: str, series: list[Dataset]) -> dict[object, dict[Reference, ResultKind]]:
        """By their revision. Their UIDs prove that they are the node's own, whatever their description says."""
        found: dict[object, dict[Reference, ResultKind]] = {}
        for each in series:
            description, series_uid = text(each, "SeriesDescription"), text(each, "SeriesInstanceUID")
            for kind in (kind for kind in _BESIDE_THE_SR if is_own_description(description, kind)):
                for uid in (uid for uid in self._instances(study_uid, each) if is_own_instance(series_uid, uid)):
                    found.setdefault(_revision(description), {})[
                        Reference(study_uid, series_uid, RESULT_CLASSES[kind], uid)
                    ] = kind
        return found


@contextmanager
def finding_reports(config: Config, store: Store, pacs: Destination) -> Iterator[ReportFinder]:
    got: list[Dataset] = []

    def take(report: Dataset) -> int:
        got.append(report)
        return 0

    by_get = config.follow_up.retrieve == "get"
    getting = Getting(REPORT_CLASSES, [ExplicitVRLittleEndian, ImplicitVRLittleEndian], take) if by_get else None
    with open_session(config, pacs, getting) as session:
        yield ReportFinder(session, store, got if by_get else None)


def _revision(description: str) -> object:
    """What a Series Description says of its revision, such as `reviewed, revision 2`."""
    found = re.search(r"\((\w+)(?:, revision (\d+))?", description)
    return found and found.groups()


def _may_be_report(series: Dataset) -> bool:
    """The maker decides where the PACS gives it, since a viewer that saves a moved line copies our description."""
    description, maker = text(series, "SeriesDescription"), text(series, "Manufacturer")
    ours = maker == MANUFACTURER if maker else not description or is_own_description(description, "sr")
    return (
        ours
        and text(series, "Modality") in ("SR", "")
        and (not is_own_description(description) or is_own_description(description, "sr"))
    )
