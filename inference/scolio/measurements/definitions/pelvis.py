"""The angles of the line from the hip axis to the middle of S1's upper endplate."""

from math import atan2, degrees

import numpy as np

from scolio.measurements.definition import Definition, Reading
from scolio.measurements.definitions.sagittal import lordosis
from scolio.measurements.lines import segment
from scolio.measurements.marked_film import SACRUM, MarkedFilm
from scolio.measurements.measurement import private_code


def pelvic_tilt(film: MarkedFilm) -> Reading:
    """Against the vertical, positive when S1 lies behind the hips."""
    hips, sacrum, shape = film.hip_axis, film.sacrum, film.frame.shape
    ahead, below = hips - sacrum
    lines = [segment(hips, sacrum, shape), segment(hips, hips - (0, below), shape)]
    return Reading(degrees(atan2(ahead * film.forward, below)), lines=lines)


def pelvic_incidence(film: MarkedFilm) -> Reading:
    """Against the perpendicular of S1's endplate."""
    hips, sacrum, shape = film.hip_axis, film.sacrum, film.frame.shape
    across, down = np.diff(film.endplate(SACRUM), axis=0)[0]
    lines = [segment(sacrum, hips, shape), segment(sacrum, sacrum + 2 * np.array([-down, across]), shape)]
    return Reading(pelvic_tilt(film).value + film.slope(SACRUM), lines=lines)


def mismatch(film: MarkedFilm) -> Reading:
    return Reading(pelvic_incidence(film).value - lordosis("L1", film).value)


def t1_pelvic_angle(film: MarkedFilm) -> Reading:
    """Against the line to the centre of T1, positive when that lies in front."""
    hips, t1, shape = film.hip_axis, film.centre("T1"), film.frame.shape
    ahead, below = t1 - hips
    lines = [segment(hips, t1, shape), segment(hips, film.sacrum, shape)]
    return Reading(pelvic_tilt(film).value + degrees(atan2(ahead * film.forward, -below)), lines=lines)


PELVIC_INCIDENCE = Definition(
    name="pelvic-incidence",
    view="lateral",
    code=private_code("PELVIC-INCIDENCE", "Pelvic incidence"),
    label="Pelvic incidence",
    rank=34,
    of_film=pelvic_incidence,
)
PELVIC_TILT = Definition(
    name="pelvic-tilt",
    view="lateral",
    code=private_code("PELVIC-TILT", "Sagittal pelvic tilt"),
    label="Pelvic tilt",
    rank=35,
    of_film=pelvic_tilt,
)
PI_LL = Definition(
    name="pi-ll",
    view="lateral",
    code=private_code("PI-LL", "Pelvic incidence less lordosis"),
    label="PI less LL",
    rank=36,
    of_film=mismatch,
)
T1_PELVIC_ANGLE = Definition(
    name="t1-pelvic-angle",
    view="lateral",
    code=private_code("T1-PELVIC-ANGLE", "T1 pelvic angle"),
    label="T1 pelvic angle",
    brief=False,
    rank=46,
    of_film=t1_pelvic_angle,
)
