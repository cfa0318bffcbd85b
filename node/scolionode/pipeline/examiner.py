"""The work on a film that is done in a worker process: decoding, the networks, and the result objects."""

import time
from contextlib import suppress
from io import BytesIO

from pydicom import Dataset, dcmread

from scolio.errors import UnreadableError
from scolio.followup.rule import compare
from scolio.image.header import read_header
from scolio.image.radiograph import Radiograph
from scolio.image.reading import read_with_header
from scolio.measurements.assessment import Assessment
from scolio.model import Model
from scolionode.dicom.identity import Kind
from scolionode.dicom.private_block import report_of
from scolionode.dicom.subject import subject_of
from scolionode.outputs.build import build_results, warm_up
from scolionode.outputs.picture.capture import draw_capture
from scolionode.pipeline.tasks import Assess, Assessed, Build, Built, Draw, Setup
from scolionode.spool.records import Encoded

_HEADING = (
    "SpecificCharacterSet",
    "SOPClassUID",
    "SOPInstanceUID",
    "SeriesInstanceUID",
    "PredecessorDocumentsSequence",
)


class Examiner:
    def __init__(self, setup: Setup) -> None:
        self.model = Model(setup.model, setup.runtime, setup.threads)
        warm_up()
        self._station = setup.station
        self._held: tuple[Dataset | None, Radiograph | None, Assessment] | None = None

    def do(self, task: Assess | Build | Draw) -> Assessed | Built | bytes:
        held, self._held = self._held, None
        if isinstance(task, Assess):
            return self._assess(task)
        assert held, "a film is assessed first"
        header, radiograph, assessment = held
        if isinstance(task, Build):
            return Built(self._build(task, header, radiograph, assessment) if header else ())
        picture = BytesIO()
        draw_capture(radiograph, assessment).save(picture, "PNG", compress_level=1)
        return picture.getvalue()

    def _assess(self, task: Assess) -> Assessed:
        started, in_network = time.perf_counter(), self._network_seconds()
        try:
            if task.failure:
                raise UnreadableError(task.failure[1], task.failure[0])
            header, radiograph = read_with_header(task.path, trust_orientation=task.trust_orientation)
        except UnreadableError as error:
            return self._fail(task, error)
        decoded = time.perf_counter()
        assessment = self.model.assess(radiograph)
        self._held = header, radiograph, assessment
        network = self._network_seconds() - in_network
        curves = time.perf_counter() - decoded - network
        return Assessed(assessment, {"decode": decoded - started, "network": network, "curves": curves})

    def _fail(self, task: Assess, error: UnreadableError) -> Assessed:
        header = None
        with suppress(UnreadableError):
            header = read_header(task.path)
        version, runtime = self.model.version, self.model.runtime
        assessment = Assessment(
            model_version=version, runtime=runtime, status="failed", reason=str(error), reason_code=error.code
        )
        self._held = header, None, assessment
        return Assessed(assessment, {})

    def _build(
        self, task: Build, header: Dataset, radiograph: Radiograph | None, assessment: Assessment
    ) -> tuple[Encoded, ...]:
        comparison = compare(report_of(header, radiograph, assessment), task.priors) if task.priors else None
        predecessor = dcmread(BytesIO(task.predecessor)) if task.predecessor else None
        results = build_results(
            header,
            radiograph,
            assessment,
            task.kinds,
            comparison=comparison,
            predecessor=predecessor,
            station=self._station,
        )
        return tuple(_encode(kind, dataset) for kind, dataset in results.items())

    def _network_seconds(self) -> float:
        return sum(network.seconds for network in self.model.networks.values())


def _encode(kind: Kind, dataset: Dataset) -> Encoded:
    heading = _file(_heading(dataset)) if kind == "sr" else None
    return Encoded(kind, str(dataset.SOPClassUID), str(dataset.SOPInstanceUID), _file(dataset), heading)


def _heading(report: Dataset) -> Dataset:
    heading = subject_of(report)
    for keyword in filter(report.__contains__, _HEADING):
        setattr(heading, keyword, report[keyword].value)
    heading.file_meta = report.file_meta
    return heading


def _file(dataset: Dataset) -> bytes:
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()
