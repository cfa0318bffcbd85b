"""The SR's measurement groups: TID 1501."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code

from scolio.followup.comparison import CurveChange, Reference
from scolio.measurements.anatomy import Vertebra
from scolio.measurements.catalogue import label_of
from scolio.measurements.curves import THRESHOLD
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measurement import Measurement
from scolio.measurements.words import film_title
from scolio.report.study import StudyReport
from scolionode.dicom.identity import derived_uid
from scolionode.outputs import summary
from scolionode.outputs.drawing import dicom_points, drawn_measurements
from scolionode.outputs.objects import codes
from scolionode.outputs.objects.origin import Origin
from scolionode.outputs.objects.sr_items import MODIFIER, coded, group, holding, number, words

OHIF_COBB_TOOL = "Cornerstone3DTools@^0.1.0:CobbAngle"
"""OHIF makes its own Cobb tool of a group with this identifier whose first number has a polyline of four points."""

_BETWEEN_ENDPLATES = re.compile("cobb|kyphosis|lordosis")
_SQUARE = 0.003
"""Within this share, swapped spacings move an angle by less than 0.4 degrees."""

Items = Iterator[Dataset]
Group = tuple[str, Iterable[Dataset]]
"""A tracking identifier, and the group's other items."""


def measurement_groups(origin: Origin, report: StudyReport) -> tuple[list[Dataset], list[Dataset]]:
    """The groups with lines, and those without. OHIF shows nothing of a report that mixes them."""
    drawn: list[Group] = []
    further: list[Group] = []
    for index in summary.ranked(report):
        film, image, main = report.films[index], origin.films[index], index == report.main_film
        shown = drawn_measurements(report, index) if image else []
        drawn += [(_identifier(each, film), _described(each, report, index, image)) for each in shown]
        rest = [each for each in film.measurements if each not in shown and each.name != "vwi"]
        further += [("Curve", _described(each, report, index, None)) for each in rest if each.name == "cobb"]
        if rest := [each for each in rest if each.name != "cobb"]:
            further.append(("Whole spine" if main else film_title(film), _whole_film(rest, film, image)))
    if report.measurements:
        qualified = (_qualified(each, report.films[each.film or 0]) for each in report.measurements)
        further.append(("Several films", qualified))
    for change in report.comparison.curves if report.comparison else ():
        if report.comparison and change.change is not None:
            name = f"Change of {change.upper_end} to {change.lower_end}"
            further.append((name, _change(change, report.comparison.interval_days)))
    for moved in report.comparison.measurements if report.comparison else ():
        further.append(
            (f"Change of {label_of(moved.name)}", [number(codes.CHANGE, moved.change, codes.unit(moved.unit))])
        )
    if report.main_film is not None:
        further += [(vertebra.level, _vertebra(vertebra)) for vertebra in report.films[report.main_film].vertebrae]
    groups = [group(derived_uid(origin.key, "group", n), *each) for n, each in enumerate([*drawn, *further])]
    return groups[: len(drawn)], groups[len(drawn) :]


def _identifier(measurement: Measurement, film: FilmReport) -> str:
    assert film.frame
    if not _BETWEEN_ENDPLATES.search(measurement.name):
        return measurement.label
    # OHIF swaps the two spacings of a pixel, so on one that is not square its tool would show a wrong angle.
    across, down = np.abs(np.array(film.frame.to_stored)[:2, :2]).sum(axis=1)
    return OHIF_COBB_TOOL if abs(across / down - 1) < _SQUARE else "Curve"


def _described(each: Measurement, report: StudyReport, index: int, image: Reference | None) -> Items:
    """A group of one measurement, with its lines if they are to be drawn on `image`."""
    film = report.films[index]
    curve = film.curves[each.curve] if each.name == "cobb" and each.curve is not None else None
    if curve and film.severity and curve.cobb >= THRESHOLD:
        yield coded(codes.FINDING, codes.SCOLIOSIS)
    yield coded(codes.FINDING_SITE, codes.REGIONS[curve.region] if curve else codes.SPINE, MODIFIER)
    value = number(codes.of(each.code), each.value, codes.unit(each.unit))
    if image and film.frame:
        holding(value, _lines(each, film.frame, image))
    yield value
    if each.interval is not None:
        yield number(codes.UNCERTAINTY, each.interval, codes.unit(each.unit))
    yield from (coded(name, code) for name, code in _qualifiers(each))
    label = each.label
    if curve:
        wedging = (other for other in film.measurements if (other.name, other.curve) == ("vwi", each.curve))
        yield from (number(codes.of(other.code), other.value) for other in wedging)
        yield coded(codes.UPPER_END, codes.vertebra(curve.upper_end))
        yield coded(codes.LOWER_END, codes.vertebra(curve.lower_end))
        yield coded(codes.APEX, codes.vertebra(curve.apex))
        yield coded(codes.CONVEXITY, codes.SIDES[curve.convexity])
        if index == report.main_film:
            yield coded(codes.MAJOR, codes.YES if curve.major else codes.NO)
        label += f", {curve.upper_end} to {curve.lower_end}"
    if film.posture in codes.CONDITIONS:
        yield coded(codes.CONDITION, codes.CONDITIONS[film.posture])
    # OHIF shows a group's comment beside its lines, and nothing of the impression. It holds no angle, which would go
    # stale when a line is moved.
    cautions = [
        film.posture in codes.CONDITIONS and film_title(film),
        each.at_least and "May be larger",
        summary.has_warning(report, film) and "Caution: see the picture",
    ]
    yield words(codes.COMMENT, ". ".join(text for text in [label, *cautions] if isinstance(text, str)))


def _lines(measurement: Measurement, frame: Frame, image: Reference) -> list[Dataset]:
    lines = dicom_points(frame, np.array(measurement.lines))
    source = sr.SourceImageForRegion(image.sop_class_uid, image.sop_instance_uid)
    polylines = [lines.reshape(4, 2)] if _BETWEEN_ENDPLATES.search(measurement.name) else lines
    return [sr.CoordinatesForMeasurement("POLYLINE", line, source, codes.SOURCE_OF_MEASUREMENT) for line in polylines]


def _whole_film(measurements: list[Measurement], film: FilmReport, image: Reference | None) -> Items:
    yield coded(codes.FINDING_SITE, codes.SPINE, MODIFIER)
    for each in measurements:
        if each.name == "offset-t1-l5":
            # Its code stands for a distance, which the side follows.
            yield number(codes.of(each.code), abs(each.value), codes.unit(each.unit))
            yield from [coded(codes.OFFSET_SIDE, codes.SIDES[each.side])] if each.side else []
        else:
            yield _qualified(each, film)
    yield words(codes.FILM, film_title(film))
    if image:
        yield sr.SourceImageForMeasurementGroup(image.sop_class_uid, image.sop_instance_uid)


def _qualified(measurement: Measurement, film: FilmReport) -> Dataset:
    """A number that shares its group with others, and so has all that is about it as its own children."""
    item, qualifiers = number(codes.of(measurement.code), measurement.value, codes.unit(measurement.unit)), []
    if measurement.curve is not None:
        qualifiers.append((codes.APEX, codes.vertebra(film.curves[measurement.curve].apex)))
    children = [coded(name, value, MODIFIER) for name, value in (*qualifiers, *_qualifiers(measurement))]
    if measurement.interval is not None:
        children.append(number(codes.UNCERTAINTY, measurement.interval, codes.unit(measurement.unit), "HAS PROPERTIES"))
    return holding(item, children) if children else item


def _qualifiers(measurement: Measurement) -> Iterator[tuple[Code, Code]]:
    if measurement.at_least:
        yield codes.AT_LEAST, codes.YES
    if measurement.side:
        yield codes.OFFSET_SIDE, codes.SIDES[measurement.side]
    if measurement.plane:
        yield codes.PLANE, codes.PLANES[measurement.plane]


def _change(change: CurveChange, interval_days: int) -> Items:
    numbers = {
        codes.CHANGE: change.change,
        codes.UNCERTAINTY: change.uncertainty,
        codes.PRIOR_ANGLE: change.prior_cobb,
        codes.CURRENT_ANGLE: change.cobb,
        codes.TOTAL_CHANGE: change.total_change,
    }
    yield from (number(name, value) for name, value in numbers.items() if value is not None)
    if change.correction is not None:
        yield number(codes.CORRECTION, change.correction, codes.unit("%"))
    yield number(codes.INTERVAL, interval_days, codes.DAYS)
    yield coded(codes.UPPER_END, codes.vertebra(change.upper_end))
    yield coded(codes.LOWER_END, codes.vertebra(change.lower_end))
    # Never "No": a doubt withholds the words without ruling progression out.
    if change.possible_progression:
        yield coded(codes.PROGRESSION, codes.YES)


def _vertebra(vertebra: Vertebra) -> Items:
    yield coded(codes.FINDING_SITE, codes.vertebra(vertebra.level), MODIFIER)
    yield number(codes.UPPER_TILT, vertebra.upper_angle)
    yield number(codes.LOWER_TILT, vertebra.lower_angle)
    yield number(codes.WEDGING, vertebra.wedging)
