"""The pipeline, which runs in a worker process: measure each film, compose the report, render its outputs."""

import logging
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.uid import ExplicitVRLittleEndian

from scolio.errors import UnreadableError
from scolio.followup.comparison import Comparison
from scolio.followup.prior import DatedFilm
from scolio.image.header import read_header
from scolio.image.radiograph import Radiograph
from scolio.image.reading import read_with_header
from scolio.image.values import text
from scolio.measurements.film import FilmReport
from scolio.model import Model
from scolio.study import StudyReport, assemble
from scolionode.dicom.identity import ALL_KINDS, derived_uid, is_own_result
from scolionode.dicom.subject import subject_of
from scolionode.outputs import results as outputs
from scolionode.outputs.hl7 import build_message
from scolionode.outputs.results import Result, Source
from scolionode.pipeline.priors.compared import compared_report
from scolionode.pipeline.tasks import Film, Measured, Rendered, Setup, Wanted
from scolionode.spool.records import Encoded

_FILMS_KEPT = 4
"""Decoded films that wait for their study's outputs. Any others are decoded again."""
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
_OWN_RESULT = "This is one of scolionode's own results, not a film."

_log = logging.getLogger(__name__)


class Stages:
    def __init__(self, setup: Setup) -> None:
        self.model = Model(setup.model, setup.runtime, setup.threads)
        self._setup = setup
        self._decoded: dict[Film, Source] = {}
        if setup.station:
            outputs.warm_up()

    def measure(self, film: Film) -> Measured:
        started, in_network = time.perf_counter(), self._network_seconds()
        header, radiograph, times = None, None, {}
        try:
            if film.failure:
                raise UnreadableError(film.failure[1], film.failure[0])
            header, radiograph = read_with_header(film.path, trust_orientation=film.trust_orientation)
        except UnreadableError as error:
            header = _header(film)
            report = self._unmeasured(status="failed", reason=str(error), reason_code=error.code)
        else:
            decoded = time.perf_counter()
            if header is not None and is_own_result(header):
                radiograph = None
                report = self._unmeasured(status="refused", reason=_OWN_RESULT, reason_code="own-result")
            else:
                report = self.model.report_film(replace(radiograph, stated_view=None) if film.anyway else radiograph)
            network = self._network_seconds() - in_network
            times = {"decode": decoded - started, "network": network, "curves": time.perf_counter() - decoded - network}
        self._decoded = dict([*self._decoded.items(), (_key(film), Source(header, radiograph))][-_FILMS_KEPT:])
        uid = None if header is None else text(header, "SOPInstanceUID") or None
        report = replace(report, source=film.source, uid=uid)
        return Measured(report, header, _heading(header), _digest(radiograph), times)

    def compose(
        self,
        films: Sequence[Film],
        reports: Sequence[FilmReport],
        priors: Sequence[DatedFilm],
        comparison: Comparison | None = None,
        **details: Any,
    ) -> StudyReport:
        """A `comparison` that is known already takes the place of priors. `details` are keywords of `assemble`."""
        headers = [self._source(film, pixels=False).header for film in films]
        version, details["template"] = self.model.version, self._setup.template
        report = compared_report(reports, headers, priors, version, threshold=self._setup.threshold, **details)
        return assemble(reports, version, comparison, age=report.age, **details) if comparison else report

    def decode(self, film: Film, longest: int) -> Radiograph | None:
        with suppress(UnreadableError):
            return read_with_header(film.path, trust_orientation=film.trust_orientation, longest=longest)[1]
        return None

    def render(self, report: StudyReport, films: Sequence[Film], wanted: Wanted) -> Rendered:
        sources = [
            self._source(film, pixels=each.frame is not None) for film, each in zip(films, report.films, strict=True)
        ]
        for film in films:
            self._decoded.pop(_key(film), None)
        radiographs, picture = tuple(source.radiograph for source in sources), BytesIO()
        if wanted.picture and any(radiographs):
            outputs.draw_report(report, sources, font=self._setup.font).save(picture, "PNG", compress_level=1)
        pdf = outputs.pdf_bytes(report, sources, font=self._setup.font) if wanted.pdf else b""
        rendered = Rendered((), picture.getvalue(), pdf, radiographs if wanted.radiographs else ())
        if not wanted.kinds or all(source.header is None for source in sources):
            return rendered
        try:
            return replace(rendered, results=tuple(self._results(report, sources, wanted)))
        except Exception as error:  # An untidy header must not cost the report and the picture.
            _log.exception("The results could not be made")
            return replace(rendered, problem=str(error) if isinstance(error, ValueError) else type(error).__name__)

    def _results(self, report: StudyReport, sources: Sequence[Source], wanted: Wanted) -> list[Encoded]:
        last = dcmread(BytesIO(wanted.predecessor)) if wanted.predecessor else None
        kinds = [kind for kind in ALL_KINDS if kind in wanted.kinds]
        setup = self._setup
        results = outputs.build_results(
            report, sources, kinds, predecessor=last, station=setup.station, font=setup.font
        )
        if last and wanted.superseded and "rejection-note" in kinds:
            results.append(outputs.build_rejection_note(last, wanted.superseded, station=setup.station))
        encoded = list(map(_encode, results))
        if "hl7" in wanted.kinds:
            header = next(source.header for source in sources if source.header is not None)
            message = build_message(report, header, station=setup.station, corrects=wanted.reviewed_before)
            encoded.append(Encoded("hl7", "", derived_uid("hl7", encoded[0].sop_instance_uid), message))
        return encoded

    def _source(self, film: Film, *, pixels: bool) -> Source:
        if kept := self._decoded.get(_key(film)):
            return kept
        if pixels:
            with suppress(UnreadableError):
                return Source(*read_with_header(film.path, trust_orientation=film.trust_orientation))
        return Source(_header(film), None)

    def _unmeasured(self, **outcome: Any) -> FilmReport:
        return FilmReport(model_version=self.model.version, runtime=self.model.runtime, **outcome)

    def _network_seconds(self) -> float:
        return sum(network.seconds for network in self.model.networks.values())


def _key(film: Film) -> Film:
    return Film(film.path, trust_orientation=film.trust_orientation)


def _header(film: Film) -> Dataset | None:
    try:
        return read_header(film.path)
    except UnreadableError:
        return dcmread(BytesIO(film.heading)) if film.heading else None


def _heading(header: Dataset | None) -> bytes | None:
    if header is None or not all(map(header.get, _UIDS)):
        return None
    heading = subject_of(header)
    heading.SpecificCharacterSet = "ISO_IR 192"
    for keyword in _UIDS:
        heading.add(header[keyword])
    heading.ensure_file_meta()
    heading.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return _file(heading)


def _digest(radiograph: Radiograph | None) -> str:
    if radiograph is None:
        return ""
    geometry = radiograph.to_stored.tolist(), radiograph.right_side, radiograph.spacing, radiograph.patient_spacing
    return derived_uid(zlib.crc32(np.ascontiguousarray(radiograph.pixels).data), geometry)


def _encode(result: Result) -> Encoded:
    heading = _file(outputs.heading_of(result.dataset)) if result.kind == "sr" else None
    uids = result.reference
    content = _file(result.dataset)
    return Encoded(result.kind, uids.sop_class_uid, uids.sop_instance_uid, content, heading, uids.series_uid)


def _file(dataset: Dataset) -> bytes:
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()
