"""The one way to make result objects."""

from collections.abc import Collection

from pydicom import Dataset

from scolio.followup.comparison import Comparison
from scolio.image.radiograph import Radiograph
from scolio.image.values import number
from scolio.measurements.assessment import Assessment
from scolionode.dicom.identity import KINDS, SOP_CLASSES, Kind, derived_uid
from scolionode.dicom.private_block import record_of
from scolionode.outputs.objects.gsps import build_presentation
from scolionode.outputs.objects.origin import Origin
from scolionode.outputs.objects.secondary_capture import build_secondary
from scolionode.outputs.objects.sr import build_report


def build_results(
    source: Dataset,
    radiograph: Radiograph | None,
    assessment: Assessment,
    kinds: Collection[Kind] = KINDS,
    *,
    comparison: Comparison | None = None,
    predecessor: Dataset | None = None,
    station: str = "",
) -> dict[Kind, Dataset]:
    """The wanted results for the film whose header is `source`, ready to save or send. Treat them as read-only.

    There is no presentation state for a film that was not measured, nor for a colour image, which one cannot refer to.
    `radiograph` is None for a film that could not be decoded. `station` is the node's AE title.

    The same film and content always give the same UIDs. `predecessor` is the last SR made for this film: a changed SR
    of the same patient and study names it. Raises `ValueError` when `source` lacks one of its four UIDs.
    """
    origin = Origin.of(source, station)
    key = derived_uid(origin.key, record_of(radiograph, assessment), comparison and comparison.to_dict())
    results: dict[Kind, Dataset] = {}
    if "sr" in kinds:
        results["sr"] = build_report(origin, key, radiograph, assessment, comparison, predecessor)
    if "capture" in kinds:
        results["capture"] = build_secondary(origin, key, source, radiograph, assessment, comparison)
    if "gsps" in kinds and radiograph and assessment.status == "measured" and _is_grey(source):
        results["gsps"] = build_presentation(origin, key, source, radiograph, assessment, comparison)
    return results


def warm_up() -> None:
    """Makes and drops a set of results. The first takes half a second, as highdicom loads its copy of the standard."""
    source = Dataset()
    source.SOPClassUID = SOP_CLASSES["capture"]
    source.StudyInstanceUID = source.SeriesInstanceUID = source.SOPInstanceUID = derived_uid("warm-up")
    build_results(source, None, Assessment(model_version="none", status="failed", reason="There is no film."))


def _is_grey(source: Dataset) -> bool:
    return number(source, "SamplesPerPixel", 1) == 1 and source.get("PhotometricInterpretation") != "PALETTE COLOR"
