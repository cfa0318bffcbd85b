"""T1's upper endplate against the horizontal, positive when the patient's left side is higher."""

from scolio.measurements.definition import Definition, Reading
from scolio.measurements.frontal import side_toward
from scolio.measurements.lines import slope_lines
from scolio.measurements.marked_film import UPPER, MarkedFilm
from scolio.measurements.measurement import private_code
from scolio.measurements.words import rounded


def t1_tilt(film: MarkedFilm) -> Reading:
    plate = ("T1", UPPER)
    tilt = film.tilt(plate)
    higher, size = side_toward(tilt < 0, film.frame.right_side), rounded(abs(tilt))
    text = "0°" if size == "0" else f"{size}°, {higher.replace('-', ' ')} side higher"
    lines = slope_lines(film.endplate(plate), film.frame.shape)
    return Reading(tilt * film.rightward, text, lines, film.interval(plate))


T1_TILT = Definition(
    name="t1-tilt",
    view="frontal",
    code=private_code("T1-TILT", "T1 tilt, positive when the left side is higher"),
    label="T1 tilt",
    brief=False,
    rank=12,
    of_film=t1_tilt,
)
