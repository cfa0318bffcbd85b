"""A node's real store, intake, reporter and outboxes, run step by step in one thread.

The networks, the sockets and, unless `real` is set, the contents of the DICOM objects are stand-ins.
"""

from contextlib import ExitStack, contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest.mock import patch

from pydicom import dcmread
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, KeyObjectSelectionDocumentStorage

from scolio.followup.facts import reference_of
from scolionode.dicom.identity import RESULT_CLASSES
from scolionode.dicom.private_block import attach_record, read_study, record_of
from scolionode.dicom.subject import subject_of
from scolionode.engine.stages import Stages
from scolionode.engine.studies import setup_of
from scolionode.engine.tasks import Loaded
from scolionode.outputs import results as objects
from scolionode.outputs.objects.origin import Origin, source_items
from scolionode.review.case import Case
from scolionode.review.marks import Marks
from scolionode.service.journal import Journal
from scolionode.service.outbox import Outbox
from scolionode.service.searching import Searcher
from scolionode.service.workers import Workers
from scolionode.store import jobs, publishing, reading, sending
from scolionode.store.opening import open_store
from scolionode.transport.intake import Intake
from scolionode.transport.peers import Answer, PeerError, Unreachable
from tests.nodes import destination
from tests.service.drawn import DrawnModel, drawn_spine
from tests.service.parts import configured

RIS = {"protocol": "hl7", "name": "RIS", "host": "127.0.0.1", "port": 1}


@dataclass
class Peer:
    faults: list = field(default_factory=list)
    """What happens to the next results: `down`, `refused`, `cut before`, `cut after`, a function, or None."""
    received: list = field(default_factory=list)

    def store(self, path):
        fault = self.faults.pop(0) if self.faults else None
        if callable(fault):
            fault()
        if fault in ("down", "cut before"):
            raise (Unreachable if fault == "down" else PeerError)(fault)
        answer = Answer("it is busy", float("inf")) if fault == "refused" else self.take(path)
        if fault == "cut after":
            raise PeerError(fault)
        return answer


@dataclass
class Pacs(Peer):
    """It follows IHE IOCM, and like dcm4chee refuses a whole note that lists an object that it never got."""

    held: dict = field(default_factory=dict)
    refused_notes: list = field(default_factory=list)
    takes_notes: bool = True

    def take(self, path):
        result = dcmread(path)
        if result.SOPClassUID != KeyObjectSelectionDocumentStorage:
            self.held[result.SOPInstanceUID] = result
        elif not self.takes_notes:
            return Answer("it does not accept the class", unsupported=True)
        elif not set(listed(result)) <= {each.SOPInstanceUID for each in self.received}:
            self.refused_notes.append(result)
            return Answer("it answered with status 0xA772")
        else:
            self.held = {uid: each for uid, each in self.held.items() if uid not in listed(result)}
        self.received.append(result)
        return Answer()

    def reports(self, film=None):
        """Those that it shows, each with its Patient ID."""
        found = (each for each in self.held.values() if each.SOPClassUID == RESULT_CLASSES["sr"])
        return [
            (each.PatientID, read_study(each))
            for each in found
            if not film or each.StudyInstanceUID == film.StudyInstanceUID
        ]


@dataclass
class Ris(Peer):
    numbers: dict = field(default_factory=dict)
    """By Patient ID and accession number, the value of each numeric observation."""
    statuses: dict = field(default_factory=dict)

    def take(self, path):
        segments = [[*line.split("|"), *[""] * 40] for line in path.read_bytes().decode().split("\r")]
        patient, request = (next(each for each in segments if each[0] == name) for name in ("PID", "OBR"))
        order = patient[3].partition("^")[0], request[18]
        self.statuses.setdefault(order, []).append(request[25])
        for each in (each for each in segments if each[0] == "OBX" and each[2] == "NM"):
            self.numbers.setdefault(order, {})[each[3], each[4]] = each[5]
            if each[11] in "DW":
                del self.numbers[order][each[3], each[4]]
        self.received.append(segments)
        return Answer()


def listed(note):
    return [
        item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID
        for item in note.ContentSequence
        if "ReferencedSOPSequence" in item
    ]


def plain_results(report, sources, kinds, *, station, **_):
    """Objects with the real UIDs, patient and stored report, and nothing to look at."""
    origin, results = Origin.of(report, sources, station), []
    for kind in (kind for kind in kinds if kind in ("sr", "capture")):
        result, uids = subject_of(origin.header), origin.arguments(kind)
        result.SOPInstanceUID, result.SeriesInstanceUID = uids["sop_instance_uid"], uids["series_instance_uid"]
        result.SOPClassUID, result.ManufacturerModelName = RESULT_CLASSES[kind], "scolionode"
        result.SpecificCharacterSet, result.file_meta = "ISO_IR 192", FileMetaDataset()
        result.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        result.SourceImageSequence = source_items(origin)
        if kind == "sr":
            attach_record(result, record_of(report))
        results.append(SimpleNamespace(kind=kind, dataset=result, reference=reference_of(result)))
    return results


class Rig:
    def __init__(self, folder, peers=None, owner="rig", **keys):
        self.folder, self.owner, self.keys = folder, owner, {"destinations": [destination(1), RIS]} | keys
        self.peers = peers or {"PACS": Pacs(), "RIS": Ris()}
        self.pacs, self.ris = self.peers["PACS"], self.peers.get("RIS")
        self.start()

    def start(self, **keys):
        self.keys |= keys
        self.config = config = configured(self.folder, **self.keys)
        self.store = open_store(config, self.owner)
        self.store.leases.take_back()
        self._register()
        jobs.follow_sites(self.store, config.site)
        self.workers = Workers(config, setup_of(config), self.store, Journal(config, self.store), lambda: None)
        (self.loop,) = self.workers.loops
        self.workers.run = lambda task: task(self.loop._worker)
        self.outboxes = [Outbox(each, self.workers, lambda: None) for each in config.destinations]
        self.intake = Intake(config, self.store, self.workers.journal)

    def restart(self, **keys):
        self.store.close()
        self.start(**keys)

    def receive(self, film, source=0, **changes):
        """The changes stay on the film."""
        film.update(changes)
        assert self.intake.submit(deepcopy(film), self.config.sources[source]).code == 0

    def send(self, film, source=0, **changes):
        """Returns the film's study once all is at rest."""
        self.receive(film, source, **changes)
        self.rest()
        return self.study(film)

    def step(self):
        return self.loop._next(background=False) or self.loop._next(background=True)

    def work(self):
        searcher = Searcher(self.config, self.store, lambda: None)
        searcher.work()
        while self.step():
            searcher.work()

    def deliver(self):
        """One round, with no pause waited for."""
        self._register()
        with patch("scolionode.service.outbox.sender", lambda _, to: nullcontext(self.peers[to.name])):
            for outbox in self.outboxes:
                outbox.work()

    def rest(self):
        for _ in range(50):
            self.work()
            self.deliver()
            if publishing.at_rest(self.store, list(self.peers)):
                return
        raise AssertionError("the node does not come to rest")

    def job(self, film):
        same = film.SOPInstanceUID, film.SeriesInstanceUID
        return next(job for job in jobs.listed(self.store, limit=999) if (job.sop_instance_uid, job.series_uid) == same)

    def study(self, film):
        number = self.job(film).study
        return number and reading.study(self.store, number)

    def report(self, film):
        return reading.revision(self.store, self.study(film).id).report

    def case(self, film):
        return Case(reading.snapshot(self.store, self.study(film).id), self.workers.setup.report)

    def draft(self, case, film=None, angle=None, **notes):
        """With an `angle`, the film's marks are moved to give it."""
        if angle is not None:
            start = next(each.start for each in case.films if each.key == film.SOPInstanceUID)
            moved = {"vertebrae": drawn_spine(angle).corners.tolist(), "curves": None}
            notes["films"] = {film.SOPInstanceUID: Marks.model_validate(dict(Marks.of(start)) | moved)}
        return case.blank_draft().model_copy(update={"author": "Test Reviewer", **notes})

    def sign(self, case, signing):
        self.workers.reporter.sign(self.loop._worker, case.seen, signing)
        return signing.report

    def approve(self, film, angle=None, **notes):
        case = self.case(film)
        report = self.sign(case, case.approval(self.draft(case, film, angle, **notes), "reviewer"))
        self.rest()
        return report

    def reject(self, film, reason="The levels are wrong"):
        case = self.case(film)
        report = self.sign(case, case.rejection(self.draft(case, comment=reason), "reviewer"))
        self.rest()
        return report

    def _register(self):
        sending.register(self.store, {each.name: "rejection-note" in each.results for each in self.config.destinations})


class _WorkerInProcess:
    def __init__(self, setup, *_):
        self.setup, self.stages = setup, Stages(setup)

    def load(self):
        return Loaded(DrawnModel.version, "cpu")

    def close(self):
        pass

    def allowing(self, _):
        return nullcontext()


@contextmanager
def rigs(*, real=False):
    """Gives a function that makes a `Rig`."""
    with ExitStack() as stack:
        stack.enter_context(patch("scolionode.service.workers.Worker", _WorkerInProcess))
        stack.enter_context(patch("scolionode.engine.stages.Model", DrawnModel))
        stack.enter_context(patch.object(objects, "warm_up"))
        if not real:
            stack.enter_context(patch.object(objects, "build_results", plain_results))

        def make(*arguments, **keys):
            rig = Rig(*arguments, **keys)
            stack.callback(lambda: rig.store.close())
            return rig

        yield make
