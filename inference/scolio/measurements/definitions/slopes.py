"""An upper endplate against the horizontal, positive when its front end is lower."""

from functools import partial

from scolio.landmarks.landmarks import Endplate
from scolio.measurements.definition import Definition, Reading
from scolio.measurements.lines import slope_lines
from scolio.measurements.marked_film import SACRUM, UPPER, MarkedFilm
from scolio.measurements.measurement import private_code


def slope(plate: Endplate, film: MarkedFilm) -> Reading:
    lines = slope_lines(film.endplate(plate), film.frame.shape)
    return Reading(film.slope(plate), lines=lines, interval=film.interval(plate))


SACRAL_SLOPE = Definition(
    name="sacral-slope",
    view="lateral",
    code=private_code("SACRAL-SLOPE", "Sacral slope"),
    label="Sacral slope",
    rank=33,
    of_film=partial(slope, SACRUM),
)
T1_SLOPE = Definition(
    name="t1-slope",
    view="lateral",
    code=private_code("T1-SLOPE", "T1 slope"),
    label="T1 slope",
    brief=False,
    rank=43,
    of_film=partial(slope, ("T1", UPPER)),
)
