"""The one way from a study's report to its DICOM objects, its picture and its PDF."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL.Image import Image
from pydicom import Dataset

from scolio.followup.comparison import Reference
from scolio.image.radiograph import Radiograph
from scolio.measurements.assessment import Assessment
from scolio.measurements.film_assessment import assessment_of
from scolio.study import StudyReport
from scolionode.dicom.identity import KINDS, Kind
from scolionode.dicom.subject import subject_of
from scolionode.outputs import build
from scolionode.outputs.build import warm_up
from scolionode.outputs.picture.capture import draw_capture
from scolionode.outputs.source import Source

__all__ = ["Result", "Source", "build_results", "draw_report", "heading_of", "warm_up"]

_HEADING = (
    "SpecificCharacterSet",
    "SOPClassUID",
    "SOPInstanceUID",
    "SeriesInstanceUID",
    "PredecessorDocumentsSequence",
)


@dataclass(frozen=True)
class Result:
    kind: Kind
    dataset: Dataset

    @property
    def reference(self) -> Reference:
        uids = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
        return Reference(*(str(self.dataset[keyword].value) for keyword in uids))


def build_results(
    report: StudyReport,
    sources: Sequence[Source],
    kinds: Collection[Kind] = KINDS,
    *,
    predecessor: Dataset | None = None,
    station: str = "",
    font: Path | None = None,
) -> list[Result]:
    header = sources[report.main_film or 0].header
    if header is None:
        raise ValueError("The study has no DICOM film, so no result can refer to it.")
    options = {"comparison": report.comparison, "predecessor": predecessor}
    built = build.build_results(header, *_main(report, sources), kinds, station=station, **options)  # type: ignore[arg-type]
    return [Result(kind, dataset) for kind, dataset in built.items()]


def draw_report(report: StudyReport, sources: Sequence[Source]) -> Image:
    return draw_capture(*_main(report, sources), comparison=report.comparison)


def heading_of(sr: Dataset) -> Dataset:
    """All of an SR that its successor and a rejection note need. It is small, and can be saved as a file."""
    heading = subject_of(sr)
    for keyword in filter(sr.__contains__, _HEADING):
        setattr(heading, keyword, sr[keyword].value)
    heading.file_meta = sr.file_meta
    return heading


def _main(report: StudyReport, sources: Sequence[Source]) -> tuple[Radiograph | None, Assessment]:
    film, radiograph = report.films[report.main_film or 0], sources[report.main_film or 0].radiograph
    if radiograph and film.frame:
        radiograph = radiograph.corrected(film.frame.turns, film.frame.negative)
    return radiograph, assessment_of(film)
