"""What a worker process does: measure a film, and render a report's outputs."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from pydicom import Dataset

from scolio.errors import UnreadableError
from scolio.followup.comparison import Reference
from scolio.image.header import read_header
from scolio.image.radiograph import Radiograph
from scolio.image.reading import read_with_header
from scolio.image.values import text
from scolio.measurements.film import FilmReport
from scolio.measurements.film_roles import settle_roles
from scolio.report.files import Examined, examine, unmeasured
from scolio.report.model import Model
from scolio.report.study import StudyReport
from scolionode.dicom import short_header
from scolionode.dicom.identity import derived_uid
from scolionode.engine.tasks import FilmFile, Measured, Outputs, Rendered, Setup
from scolionode.outputs import results as objects
from scolionode.outputs.results import EarlierFilm, FilmImage, ResultObject
from scolionode.store.records import Encoded

_FILMS_KEPT = 4
"""Decoded films that wait for their study's outputs. Any others are decoded again."""
_EARLIER_SIZE = 1536

_log = logging.getLogger(__name__)


class Stages:
    def __init__(self, setup: Setup) -> None:
        self.model = Model(setup.model, setup.runtime, setup.threads)
        self._setup = setup
        self._decoded: dict[tuple[Path | None, bool], FilmImage] = {}
        if setup.station:
            objects.warm_up()

    def measure(self, film: FilmFile, known: Mapping[str, FilmReport] | None = None) -> Measured:
        """`known` are earlier marks, by their `basis` or their `pixels`. The networks do not run where one fits."""
        started, in_network = time.perf_counter(), self._network_seconds()

        def report(radiograph: Radiograph) -> FilmReport:
            found = known and (known.get(self._basis(film, radiograph)) or known.get(radiograph.digest))
            return found or self.model.report_film(replace(radiograph, stated_view=None) if film.forced else radiograph)

        if film.failure or film.path is None:
            code, reason = film.failure or ("unreadable", "Its file has been deleted.")
            examined = Examined(unmeasured(self.model, status="failed", reason_code=code, reason=reason))
        else:
            examined = examine(
                film.path,
                self.model,
                report,
                trust_orientation=film.trust_orientation,
                vocabulary=self._setup.vocabulary,
            )
        header, radiograph = examined.header or _header(film), examined.radiograph
        self._decoded = dict([*self._decoded.items(), (_key(film), FilmImage(header, radiograph))][-_FILMS_KEPT:])
        uid = None if header is None else text(header, "SOPInstanceUID") or None
        short = None if header is None else short_header.short_header_of(header)
        measured = Measured(replace(examined.film, source=film.source, uid=uid), header, short)
        if radiograph is None:
            return measured
        decode, network = examined.decoding_seconds, self._network_seconds() - in_network
        times = {"decode": decode, "network": network, "curves": time.perf_counter() - started - decode - network}
        return replace(measured, pixels=radiograph.digest, basis=self._basis(film, radiograph), times=times)

    def decode(self, film: FilmFile, longest: int) -> Radiograph | None:
        with suppress(UnreadableError):
            if film.path:
                return read_with_header(film.path, trust_orientation=film.trust_orientation, longest=longest)[1]
        return None

    def render(self, report: StudyReport, films: Sequence[FilmFile], outputs: Outputs) -> Rendered:
        images = [
            self._image(film, pixels=each.frame is not None) for film, each in zip(films, report.films, strict=True)
        ]
        radiographs, picture = tuple(image.radiograph for image in images), BytesIO()
        pictured = outputs.picture or outputs.pdf or {"capture", "pdf"} & set(outputs.kinds)
        earlier, font = self._earlier(outputs) if pictured else None, self._setup.font
        if outputs.picture and any(radiographs):
            objects.draw_report(report, images, earlier=earlier, font=font).save(picture, "PNG", compress_level=1)
        pdf = objects.pdf_bytes(report, images, earlier=earlier, font=font) if outputs.pdf else b""
        rendered = Rendered((), picture.getvalue(), pdf, radiographs if outputs.radiographs else ())
        if not outputs.kinds or all(image.header is None for image in images):
            return rendered
        try:
            last = short_header.parsed(outputs.predecessor) if outputs.predecessor else None
            results = objects.build_results(
                report, images, outputs.kinds, earlier=earlier, predecessor=last, station=self._setup.station, font=font
            )
            return replace(rendered, results=tuple(map(_encode, results)))
        except Exception as error:  # An untidy header must not cost the report and the picture.
            _log.exception("The results could not be made")
            return replace(rendered, problem=str(error) if isinstance(error, ValueError) else type(error).__name__)

    def rejection_note(self, header: bytes, withdrawn: Sequence[Reference], number: int) -> Encoded:
        """`header` is the short one of their SR. `number` tells the note from an earlier one of the same list."""
        dataset = short_header.parsed(header)
        return _encode(objects.build_rejection_note(dataset, withdrawn, station=self._setup.station, number=number))

    def _basis(self, film: FilmFile, radiograph: Radiograph) -> str:
        hints = {name: value for name, value in vars(radiograph).items() if name not in ("pixels", "to_stored")}
        return derived_uid(self.model.version, film.forced, hints)

    def _image(self, film: FilmFile, *, pixels: bool) -> FilmImage:
        image = self._decoded.pop(_key(film), None) if film.path else None
        if image is None and pixels and film.path:
            with suppress(UnreadableError):
                image = FilmImage(*read_with_header(film.path, trust_orientation=film.trust_orientation))
        image = image or FilmImage(_header(film), None)
        if image.header is not None and film.short_header:
            short_header.refile(image.header, film.short_header)
        if image.header is not None and film.patient:
            short_header.rename(image.header, film.patient)
        return image

    def _earlier(self, outputs: Outputs) -> EarlierFilm | None:
        """It is decoded only as large as the picture shows it. Without its pixels, its outline is drawn."""
        if outputs.earlier_film is None:
            return None
        image, file = FilmImage(), outputs.earlier
        with suppress(UnreadableError):
            if file and file.path:
                image = FilmImage(
                    *read_with_header(file.path, trust_orientation=file.trust_orientation, longest=_EARLIER_SIZE)
                )
        return EarlierFilm(settle_roles([outputs.earlier_film])[0], image)

    def _network_seconds(self) -> float:
        return sum(network.seconds for network in self.model.networks.values())


def _key(film: FilmFile) -> tuple[Path | None, bool]:
    return film.path, film.trust_orientation


def _header(film: FilmFile) -> Dataset | None:
    with suppress(UnreadableError):
        if film.path:
            return read_header(film.path)
    return short_header.parsed(film.short_header) if film.short_header else None


def _encode(result: ResultObject) -> Encoded:
    file, uids = BytesIO(), result.reference
    result.dataset.save_as(file, enforce_file_format=True)
    short = short_header.short_header_of(result.dataset) if result.kind == "sr" else None
    return Encoded(result.kind, uids.sop_class_uid, uids.sop_instance_uid, file.getvalue(), short, uids.series_uid)
