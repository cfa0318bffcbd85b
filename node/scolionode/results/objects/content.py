"""The SR's content tree: TID 1500."""

from collections.abc import Iterator

from pydicom import Dataset

from scolio.arrays import Floats
from scolio.assessing import spine_of
from scolio.assessment import Assessment, Curve, Vertebra
from scolio.radiograph import Radiograph
from scolionode.followup.comparison import Comparison, CurveChange
from scolionode.results import identity, wording
from scolionode.results.lines import cobb_lines, dicom_points
from scolionode.results.objects import codes, items
from scolionode.results.objects.encoded import Item
from scolionode.results.objects.origin import Origin

OHIF_COBB_TOOL = "Cornerstone3DTools@^0.1.0:CobbAngle"
"""OHIF makes its own Cobb tool of a group with this identifier whose first number has a polyline of four points."""


def report_content(
    origin: Origin, uid: str, radiograph: Radiograph | None, assessment: Assessment, comparison: Comparison | None
) -> list[Item]:
    """The root's children. The impression comes before the numbers, as a viewer shows them in this order."""
    algorithm = list(_algorithm(assessment))
    content = [
        *_context(origin),
        items.container(codes.QUALITATIVE_EVALUATIONS, [*algorithm, *_evaluations(assessment, comparison)]),
    ]
    if radiograph and assessment.status == "measured":
        groups = [
            items.group(name, identity.derived_uid(uid, index), children)
            for index, (name, children) in enumerate(_groups(origin.film, radiograph, assessment, comparison))
        ]
        content.append(items.container(codes.IMAGING_MEASUREMENTS, [*algorithm, *groups]))
    return content


def _context(origin: Origin) -> Iterator[Item]:
    yield items.code(codes.LANGUAGE, codes.ENGLISH, items.MODIFIER)
    yield items.code(codes.OBSERVER_TYPE, codes.DEVICE, items.CONTEXT)
    yield items.uid(codes.DEVICE_UID, origin.device_uid)
    if origin.station:
        yield items.text(codes.DEVICE_NAME, origin.station, items.CONTEXT)
    yield items.text(codes.DEVICE_MANUFACTURER, identity.MANUFACTURER, items.CONTEXT)
    yield items.text(codes.DEVICE_MODEL, identity.PRODUCT, items.CONTEXT)
    yield items.code(codes.PROCEDURE_REPORTED, codes.IMAGING_PROCEDURE, items.MODIFIER)


def _algorithm(assessment: Assessment) -> Iterator[Item]:
    yield items.text(codes.ALGORITHM_NAME, identity.PRODUCT, items.MODIFIER)
    yield items.text(codes.ALGORITHM_VERSION, identity.VERSION, items.MODIFIER)
    yield items.text(codes.ALGORITHM_PARAMETERS, f"Model {assessment.model_version}", items.MODIFIER)
    if assessment.runtime:
        yield items.text(codes.ALGORITHM_PARAMETERS, f"Runtime {assessment.runtime}", items.MODIFIER)
    yield items.code(codes.ALGORITHM_FAMILY, codes.ARTIFICIAL_INTELLIGENCE, items.MODIFIER)


def _evaluations(assessment: Assessment, comparison: Comparison | None) -> Iterator[Item]:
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
) -> Iterator[tuple[str, Iterator[Item]]]:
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


def _curve(film: Dataset, curve: Curve, points: Floats) -> Iterator[Item]:
    yield items.code(codes.FINDING, codes.SCOLIOSIS)
    yield items.code(codes.FINDING_SITE, codes.REGIONS[curve.region], items.MODIFIER)
    yield items.number(codes.COBB_ANGLE, curve.cobb, source=items.polyline(points, film))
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


def _whole_spine(film: Dataset, radiograph: Radiograph, assessment: Assessment) -> Iterator[Item]:
    yield items.code(codes.FINDING_SITE, codes.SPINE, items.MODIFIER)
    if assessment.max_cobb is not None:
        yield items.number(codes.LARGEST_ANGLE, assessment.max_cobb)
    if (offset := assessment.offset_mm) is not None:
        name = codes.offset(assessment.vertebrae[0].level, assessment.vertebrae[-1].level)
        yield items.number(name, abs(offset), codes.MILLIMETRES)
        if offset:
            yield items.code(codes.OFFSET_SIDE, codes.SIDES[wording.offset_side(offset, radiograph.right_side)])
    yield items.image(codes.SOURCE_OF_MEASUREMENT, film)


def _change(change: CurveChange, interval_days: int) -> Iterator[Item]:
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


def _vertebra(vertebra: Vertebra) -> Iterator[Item]:
    yield items.code(codes.FINDING_SITE, codes.vertebra(vertebra.level), items.MODIFIER)
    yield items.number(codes.UPPER_TILT, vertebra.upper_angle)
    yield items.number(codes.LOWER_TILT, vertebra.lower_angle)
    yield items.number(codes.WEDGING, vertebra.wedging)
