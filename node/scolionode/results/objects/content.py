"""The SR's content tree: TID 1500."""

from collections.abc import Iterator
from functools import cache

from highdicom import sr
from pydicom import Dataset

from scolio.arrays import Floats
from scolio.assessing import spine_of
from scolio.assessment import Assessment, Curve, Vertebra
from scolio.radiograph import Radiograph
from scolionode.followup.comparison import Comparison, CurveChange
from scolionode.results import identity, wording
from scolionode.results.lines import cobb_lines, dicom_points
from scolionode.results.objects import codes, items
from scolionode.results.objects.origin import Origin

OHIF_COBB_TOOL = "Cornerstone3DTools@^0.1.0:CobbAngle"
"""OHIF makes its own Cobb tool of a group with this identifier whose first number has a polyline of four points."""


def report_content(
    origin: Origin, uid: str, radiograph: Radiograph | None, assessment: Assessment, comparison: Comparison | None
) -> list[Dataset]:
    """The root's children. The impression comes before the numbers, as a viewer shows them in this order."""
    algorithm = _algorithm(assessment.model_version, assessment.runtime)
    content = [
        *_context(origin.device_uid, origin.station),
        items.container(codes.QUALITATIVE_EVALUATIONS, [*algorithm, *_evaluations(assessment, comparison)]),
    ]
    if radiograph and assessment.status == "measured":
        groups = [
            items.group(name, identity.derived_uid(uid, index), children)
            for index, (name, children) in enumerate(_groups(origin.film, radiograph, assessment, comparison))
        ]
        content.append(items.container(codes.IMAGING_MEASUREMENTS, [*algorithm, *groups]))
    return content


@cache
def _context(device_uid: str, station: str) -> tuple[Dataset, ...]:
    device = sr.DeviceObserverIdentifyingAttributes(
        device_uid, station or None, identity.MANUFACTURER, identity.PRODUCT
    )
    return (
        *sr.LanguageOfContentItemAndDescendants(sr.CodedConcept("en", "RFC5646", "English")),
        *sr.ObserverContext(codes.DEVICE, device),
        items.code(codes.PROCEDURE_REPORTED, codes.IMAGING_PROCEDURE, items.MODIFIER),
    )


@cache
def _algorithm(model_version: str, runtime: str | None) -> tuple[Dataset, ...]:
    parameters = [f"Model {model_version}", *([f"Runtime {runtime}"] if runtime else [])]
    family = codes.ARTIFICIAL_INTELLIGENCE
    return tuple(sr.AlgorithmIdentification(identity.PRODUCT, identity.VERSION, parameters, family))


def _evaluations(assessment: Assessment, comparison: Comparison | None) -> Iterator[Dataset]:
    yield items.text(codes.IMPRESSION, wording.impression(assessment, comparison))
    if assessment.status != "measured":
        yield items.text(codes.NOT_MEASURED, f"{assessment.reason} ({assessment.reason_code})")
    for doubt in assessment.warnings:
        yield items.text(codes.WARNING, f"{doubt.message} ({doubt.code})")
    for condition in assessment.conditions:
        yield items.code(codes.CONDITION, codes.CONDITIONS[condition])
    if assessment.severity:
        yield items.code(codes.SEVERITY, codes.SEVERITIES[assessment.severity])
    if comparison:
        yield items.text(codes.COMPARISON, " ".join([comparison.summary, *wording.comparison_remarks(comparison)]))
    yield items.text(codes.COMMENT, f"{wording.NOTICE}. {wording.DISCLAIMER}.")


def _groups(
    film: Dataset, radiograph: Radiograph, assessment: Assessment, comparison: Comparison | None
) -> Iterator[tuple[str, Iterator[Dataset]]]:
    spine = spine_of(assessment, radiograph)
    for curve in assessment.curves:
        points = dicom_points(radiograph, cobb_lines(spine, curve, radiograph.pixels.shape).reshape(4, 2))
        yield OHIF_COBB_TOOL, _curve(film, curve, points)
    yield "Whole spine", _whole_spine(film, radiograph, assessment)
    for change in comparison.curves if comparison else ():
        if comparison and change.change is not None:
            yield f"Change of {change.upper_end} to {change.lower_end}", _change(change, comparison.interval_days)
    for vertebra in assessment.vertebrae:
        yield vertebra.level, _vertebra(vertebra)


def _curve(film: Dataset, curve: Curve, points: Floats) -> Iterator[Dataset]:
    yield items.code(codes.FINDING, codes.SCOLIOSIS)
    yield items.code(codes.FINDING_SITE, codes.REGIONS[curve.region], items.MODIFIER)
    image = sr.SourceImageForRegion(film.SOPClassUID, film.SOPInstanceUID)
    lines = sr.CoordinatesForMeasurement("POLYLINE", points, image)
    yield items.with_children(items.number(codes.COBB_ANGLE, curve.cobb), [lines])
    if curve.uncertainty is not None:
        yield items.number(codes.UNCERTAINTY, curve.uncertainty)
    yield items.number(codes.VWI, curve.vwi)
    yield items.code(codes.UPPER_END, codes.vertebra(curve.upper_end))
    yield items.code(codes.LOWER_END, codes.vertebra(curve.lower_end))
    yield items.code(codes.APEX, codes.vertebra(curve.apex))
    yield items.code(codes.CONVEXITY, codes.SIDES[curve.convexity])
    yield items.code(codes.MAJOR, codes.YES if curve.major else codes.NO)
    # OHIF shows this as the tool's label. It has no angle in it, which would go stale when a line is moved.
    yield items.text(codes.COMMENT, f"{wording.curve_name(curve)}, {curve.upper_end} to {curve.lower_end}")


def _whole_spine(film: Dataset, radiograph: Radiograph, assessment: Assessment) -> Iterator[Dataset]:
    yield items.code(codes.FINDING_SITE, codes.SPINE, items.MODIFIER)
    if assessment.max_cobb is not None:
        yield items.number(codes.LARGEST_ANGLE, assessment.max_cobb)
    if (offset := assessment.offset_mm) is not None:
        name = codes.offset(assessment.vertebrae[0].level, assessment.vertebrae[-1].level)
        yield items.number(name, abs(offset), codes.MILLIMETRES)
        if offset:
            yield items.code(codes.OFFSET_SIDE, codes.SIDES[wording.offset_side(offset, radiograph.right_side)])
    yield sr.SourceImageForMeasurementGroup(film.SOPClassUID, film.SOPInstanceUID)


def _change(change: CurveChange, interval_days: int) -> Iterator[Dataset]:
    numbers = {
        codes.CHANGE: change.change,
        codes.UNCERTAINTY: change.uncertainty,
        codes.PRIOR_ANGLE: change.prior_cobb,
        codes.CURRENT_ANGLE: change.cobb,
    }
    yield from (items.number(name, value) for name, value in numbers.items() if value is not None)
    yield items.number(codes.INTERVAL, interval_days, codes.DAYS)
    yield items.code(codes.UPPER_END, codes.vertebra(change.upper_end))
    yield items.code(codes.LOWER_END, codes.vertebra(change.lower_end))
    # Never "No": a warning or a wide interval withholds the words without ruling progression out.
    if change.possible_progression:
        yield items.code(codes.PROGRESSION, codes.YES)


def _vertebra(vertebra: Vertebra) -> Iterator[Dataset]:
    yield items.code(codes.FINDING_SITE, codes.vertebra(vertebra.level), items.MODIFIER)
    yield items.number(codes.UPPER_TILT, vertebra.upper_angle)
    yield items.number(codes.LOWER_TILT, vertebra.lower_angle)
    yield items.number(codes.WEDGING, vertebra.wedging)
