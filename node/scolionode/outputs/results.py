"""The one way from a study's report to its DICOM objects, its picture and its PDF.

Each function takes a report and one `FilmImage` for each of its films. `earlier` is the film that the report is
compared with, and `font` a site's font for other scripts.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset

from scolio.followup.comparison import Reference
from scolio.image.radiograph import Radiograph
from scolio.measurements.film import Frame
from scolio.measurements.measure_film import measure_lines
from scolio.report.assembly import assemble
from scolio.report.study import StudyReport
from scolionode.dicom.identity import KINDS, RESULT_CLASSES, Kind, derived_uid
from scolionode.outputs.film_image import EarlierFilm, FilmImage, leading_header
from scolionode.outputs.objects.encapsulated_pdf import build_encapsulated
from scolionode.outputs.objects.gsps import build_presentations
from scolionode.outputs.objects.origin import Origin, reference_to, stand_in
from scolionode.outputs.objects.rejection_note import build_note
from scolionode.outputs.objects.secondary_capture import build_secondary
from scolionode.outputs.objects.sr import build_report
from scolionode.outputs.pdf.document import document_bytes
from scolionode.outputs.picture.sheet import film_views, picture_pixels

__all__ = [
    "EarlierFilm",
    "FilmImage",
    "ResultObject",
    "build_rejection_note",
    "build_results",
    "draw_report",
    "pdf_bytes",
    "warm_up",
]


@dataclass(frozen=True)
class ResultObject:
    kind: Kind
    dataset: Dataset
    """Ready to save or send. Results share some of their items, so treat it as read-only."""

    @property
    def reference(self) -> Reference:
        reference = reference_to(self.dataset)
        assert reference
        return reference


def build_results(
    report: StudyReport,
    images: Sequence[FilmImage],
    kinds: Collection[Kind] = KINDS,
    *,
    earlier: EarlierFilm | None = None,
    predecessor: Dataset | None = None,
    station: str = "",
    font: Path | None = None,
) -> list[ResultObject]:
    """One series of each wanted kind. `station` is the node's AE title.

    The UIDs derive from the patient, the study, the films and the report with its revision, so a rebuild gives the
    same. `predecessor` is the study's last SR or its short header: a new SR of the same patient names it. Raises
    `ValueError` when no film has its four UIDs, or when two name different patients.
    """
    origin = Origin.of(report, images, station)
    results, views = [], film_views(report, images, earlier) if {"capture", "pdf"} & set(kinds) else []
    if "sr" in kinds:
        results.append(ResultObject("sr", build_report(origin, report, predecessor)))
    if "capture" in kinds:
        shown = (earlier.image if view.index is None and earlier else images[view.index or 0] for view in views)
        headers = [image.header for image in shown if image.radiograph]
        results.append(ResultObject("capture", build_secondary(origin, report, views, headers, font)))
    if "gsps" in kinds:
        results += [ResultObject("gsps", state) for state in build_presentations(origin, report, images)]
    if "pdf" in kinds:
        pdf = document_bytes(report, leading_header(report, images), views, font)
        results.append(ResultObject("pdf", build_encapsulated(origin, report, pdf)))
    return results


def build_rejection_note(
    header: Dataset, superseded: Sequence[Reference], *, station: str = "", number: int = 0
) -> ResultObject:
    """Withdraws earlier results. `header` names their patient and study. Raises `ValueError` for any other instance."""
    return ResultObject("rejection-note", build_note(header, superseded, station, number))


def draw_report(
    report: StudyReport, images: Sequence[FilmImage], *, earlier: EarlierFilm | None = None, font: Path | None = None
) -> Image.Image:
    """The picture, which the kind `capture` holds."""
    return Image.fromarray(picture_pixels(report, film_views(report, images, earlier), font))


def pdf_bytes(
    report: StudyReport, images: Sequence[FilmImage], *, earlier: EarlierFilm | None = None, font: Path | None = None
) -> bytes:
    """The bare PDF. Of films that have no header, it names no patient."""
    return document_bytes(report, leading_header(report, images), film_views(report, images, earlier), font)


def warm_up() -> None:
    """Makes and drops a set of results. The first takes half a second, as highdicom loads its copy of the standard."""
    uid = derived_uid("warm-up")
    radiograph = Radiograph(np.zeros((64, 32), np.float32), np.eye(3), (64, 32))
    film = measure_lines(Frame.of(radiograph), np.array([[4.0, 8], [24, 16]]), np.array([[4.0, 48], [24, 40]]))
    header = stand_in(Reference(uid, uid, RESULT_CLASSES["capture"], uid))
    build_results(assemble([film], "none"), [FilmImage(header, radiograph)])
