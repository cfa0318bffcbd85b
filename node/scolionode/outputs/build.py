"""Results of one film's `Assessment`, for callers that have no study report."""

from collections.abc import Collection
from dataclasses import replace

from PIL.Image import Image
from pydicom import Dataset

from scolio.followup.comparison import Comparison
from scolio.image.radiograph import Radiograph
from scolio.measurements.assessment import Assessment
from scolio.measurements.film import Frame
from scolio.measurements.measure_film import measure_film
from scolio.study import StudyReport, assemble
from scolionode.dicom.identity import KINDS, Kind
from scolionode.dicom.private_block import film_of
from scolionode.outputs import results


def build_results(
    source: Dataset,
    radiograph: Radiograph | None,
    assessment: Assessment,
    kinds: Collection[Kind] = KINDS,
    *,
    comparison: Comparison | None = None,
    predecessor: Dataset | None = None,
) -> dict[Kind, Dataset]:
    report = _study(radiograph, assessment, comparison)
    built = results.build_results(report, [results.Source(source, radiograph)], kinds, predecessor=predecessor)
    return {result.kind: result.dataset for result in built}


def draw_capture(
    radiograph: Radiograph | None, assessment: Assessment, *, comparison: Comparison | None = None
) -> Image:
    return results.draw_report(_study(radiograph, assessment, comparison), [results.Source(None, radiograph)])


def _study(radiograph: Radiograph | None, assessment: Assessment, comparison: Comparison | None) -> StudyReport:
    film = film_of(assessment, Frame.of(radiograph) if radiograph else None)
    if film.frame and film.vertebrae:
        film = replace(film, measurements=measure_film(film.landmarks(), film.frame).measurements)
    return assemble([film], assessment.model_version, comparison)
