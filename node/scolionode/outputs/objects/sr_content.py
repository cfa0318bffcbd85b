"""The SR's content tree: TID 1500."""

from collections.abc import Iterator

import numpy as np
from pydicom import Dataset

from scolio.arrays import Floats
from scolio.followup.comparison import Comparison, CurveChange
from scolio.image.radiograph import Radiograph
from scolio.measurements.assessment import Assessment, Curve, Vertebra
from scolio.measurements.frontal import spine_of
from scolionode.dicom import identity
from scolionode.outputs import wording
from scolionode.outputs.lines import cobb_lines, dicom_points
from scolionode.outputs.objects import codes, items
from scolionode.outputs.objects.encoded import Item
from scolionode.outputs.objects.origin import Origin

OHIF_COBB_TOOL = "Cornerstone3DTools@^0.1.0:CobbAngle"
"""OHIF makes its own Cobb tool of a group with this identifier whose first number has a polyline of four points."""

_SQUARE = 0.003
"""Within this share, swapped spacings move an angle by less than 0.4 degrees."""

Group = tuple[str, Iterator[Item]]
"""A measurement group's tracking identifier and its content."""


def report_content(
    origin: Origin, uid: str, radiograph: Radiograph | None, assessment: Assessment, comparison: Comparison | None
) -> list[Item]:
    """The root's children. The impression comes before the numbers, as a viewer shows them in this order."""
    evaluations = list(_evaluations(assessment, comparison))
    if radiograph is None or assessment.status != "measured":
        evaluations += _algorithm(assessment, items.CONTAINS)
        return [*_context(origin), items.container(codes.QUALITATIVE_EVALUATIONS, evaluations)]

    def tracked(part: str, groups: Iterator[Group]) -> list[Item]:
        return [
            items.group(name, identity.derived_uid(uid, part, index), children)
            for index, (name, children) in enumerate(groups)
        ]

    drawn = tracked("drawn", _drawn_groups(origin.film, radiograph, assessment))
    further = tracked("further", _further_groups(origin.film, radiograph, assessment, comparison))
    return [
        *_context(origin),
        items.container(codes.QUALITATIVE_EVALUATIONS, evaluations),
        items.container(codes.IMAGING_MEASUREMENTS, [*_algorithm(assessment, items.MODIFIER), *drawn]),
        items.container(codes.FURTHER_MEASUREMENTS, further),
    ]


def _context(origin: Origin) -> Iterator[Item]:
    yield items.code(codes.LANGUAGE, codes.ENGLISH, items.MODIFIER)
    yield items.code(codes.OBSERVER_TYPE, codes.DEVICE, items.CONTEXT)
    yield items.uid(codes.DEVICE_UID, origin.device_uid)
    if origin.station:
        yield items.text(codes.DEVICE_NAME, origin.station, items.CONTEXT)
    yield items.text(codes.DEVICE_MANUFACTURER, identity.MANUFACTURER, items.CONTEXT)
    yield items.text(codes.DEVICE_MODEL, identity.PRODUCT, items.CONTEXT)
    yield items.code(codes.PROCEDURE_REPORTED, codes.IMAGING_PROCEDURE, items.MODIFIER)


def _algorithm(assessment: Assessment, relationship: str) -> Iterator[Item]:
    yield items.text(codes.ALGORITHM_NAME, identity.PRODUCT, relationship)
    yield items.text(codes.ALGORITHM_VERSION, identity.VERSION, relationship)
    yield items.text(codes.ALGORITHM_PARAMETERS, f"Model {assessment.model_version}", relationship)
    if assessment.runtime:
        yield items.text(codes.ALGORITHM_PARAMETERS, f"Runtime {assessment.runtime}", relationship)
    yield items.code(codes.ALGORITHM_FAMILY, codes.ARTIFICIAL_INTELLIGENCE, relationship)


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


def _drawn_groups(film: Dataset, radiograph: Radiograph, assessment: Assessment) -> Iterator[Group]:
    """The Imaging Measurements. OHIF draws and labels each, and shows nothing at all if one has no coordinates."""
    spine = spine_of(assessment, radiograph)
    # OHIF swaps the two spacings of a pixel, so on one that is not square its tool would show a wrong angle.
    across, down = np.abs(radiograph.to_stored[:2, :2]).sum(axis=1)
    identifier = OHIF_COBB_TOOL if abs(across / down - 1) < _SQUARE else "Curve"
    for curve in assessment.curves:
        points = dicom_points(radiograph, cobb_lines(spine, curve, radiograph.pixels.shape).reshape(4, 2))
        yield identifier, _curve(film, curve, points, assessment)
    if not assessment.curves:
        yield "Straight spine", _straight(film, dicom_points(radiograph, spine.centres), assessment)


def _further_groups(
    film: Dataset, radiograph: Radiograph, assessment: Assessment, comparison: Comparison | None
) -> Iterator[Group]:
    yield "Whole spine", _whole_spine(film, radiograph, assessment)
    for change in comparison.curves if comparison else ():
        if comparison and change.change is not None:
            yield f"Change of {change.upper_end} to {change.lower_end}", _change(change, comparison.interval_days)
    for vertebra in assessment.vertebrae:
        yield vertebra.level, _vertebra(vertebra)


def _curve(film: Dataset, curve: Curve, points: Floats, assessment: Assessment) -> Iterator[Item]:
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
    # It has no angle in it, which would go stale when a line is moved.
    yield _label(f"{wording.curve_name(curve)}, {curve.upper_end} to {curve.lower_end}", assessment)


def _straight(film: Dataset, centres: Floats, assessment: Assessment) -> Iterator[Item]:
    yield items.code(codes.FINDING_SITE, codes.SPINE, items.MODIFIER)
    yield items.number(codes.LARGEST_ANGLE, assessment.max_cobb or 0, source=items.polyline(centres, film))
    yield _label(wording.STRAIGHT, assessment)


def _label(text: str, assessment: Assessment) -> Item:
    """OHIF shows a group's comment beside its lines, and nothing of the impression."""
    cautions = [wording.condition_name(assessment), "Warning: see the overview" if assessment.warnings else None]
    return items.text(codes.COMMENT, ". ".join(filter(None, [text, *cautions])))


def _whole_spine(film: Dataset, radiograph: Radiograph, assessment: Assessment) -> Iterator[Item]:
    yield items.code(codes.FINDING_SITE, codes.SPINE, items.MODIFIER)
    if assessment.curves and assessment.max_cobb is not None:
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
