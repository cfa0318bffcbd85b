"""On a frontal film, lines against the horizontal. Each is positive when the patient's left side is higher."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from scolio.landmarks.landmarks import Endplate, PointName
from scolio.landmarks.spine import tilt
from scolio.measurements.anatomy import side_toward
from scolio.measurements.definition import Definition, Reading
from scolio.measurements.lines import plumb_lines, slope_lines
from scolio.measurements.marked_film import LOWER, SACRUM, UPPER, MarkedFilm
from scolio.measurements.measurement import private_code
from scolio.measurements.words import length_text, rounded


def endplate_tilt(plate: Endplate, film: MarkedFilm) -> Reading:
    lines = slope_lines(film.endplate(plate), film.frame.shape)
    return replace(_tilted(film, film.tilt(plate)), lines=lines, interval=film.interval(plate))


def obliquity(left: PointName, right: PointName, film: MarkedFilm) -> Reading:
    ends = film.placed(left, right)
    return replace(_tilted(film, float(tilt(ends[1] - ends[0]))), lines=slope_lines(ends, film.frame.shape, reach=1))


def femoral_head_difference(film: MarkedFilm) -> Reading:
    left, right = film.placed("femoral-head-left", "femoral-head-right")
    spacing, plane = film.scale
    drop = float(right[1] - left[1]) * spacing
    text = length_text(rounded(abs(drop)), f"higher on {_higher(film, drop)} side", plane)
    return Reading(drop * film.rightward, text, plumb_lines(left, right, film.frame.shape), plane=plane)


def _tilted(film: MarkedFilm, degrees: float) -> Reading:
    """`degrees` are positive when the image's right is lower."""
    size = rounded(abs(degrees))
    text = "0°" if size == "0" else f"{size}°, {_higher(film, degrees).removeprefix('the ')} side higher"
    return Reading(degrees * film.rightward, text)


def _higher(film: MarkedFilm, drop: float) -> str:
    return f"the {side_toward(drop < 0, film.frame.right_side).replace('-', ' ')}"


def _definition(
    name: str, code: str, label: str, rank: int, of_film: Callable[[MarkedFilm], Reading], unit: str = "deg"
) -> Definition:
    coded = private_code(code, f"{label}, positive when the left side is higher")
    return Definition(
        name=name, view="frontal", code=coded, label=label, unit=unit, brief=False, rank=rank, of_film=of_film
    )


T1_TILT = _definition("t1-tilt", "T1-TILT", "T1 tilt", 12, partial(endplate_tilt, ("T1", UPPER)))
CLAVICLE_ANGLE = _definition(
    "clavicle-angle", "CLAVICLE-ANGLE", "Clavicle angle", 13, partial(obliquity, "clavicle-left", "clavicle-right")
)
L4_TILT = _definition("l4-tilt", "L4-TILT", "L4 tilt", 14, partial(endplate_tilt, ("L4", LOWER)))
SACRAL_OBLIQUITY = _definition(
    "sacral-obliquity", "SACRAL-OBLIQUITY", "Sacral obliquity", 15, partial(endplate_tilt, SACRUM)
)
PELVIC_OBLIQUITY = _definition(
    "pelvic-obliquity",
    "PELVIC-OBLIQUITY",
    "Pelvic obliquity",
    16,
    partial(obliquity, "iliac-crest-left", "iliac-crest-right"),
)
FEMORAL_HEAD_DIFFERENCE = _definition(
    "femoral-head-difference", "FEMORAL-HEADS", "Femoral head difference", 17, femoral_head_difference, "mm"
)
