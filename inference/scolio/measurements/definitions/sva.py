"""The sagittal vertical axis: from S1's back upper corner to the C7 plumb line, positive when C7 is in front."""

from scolio.measurements.definition import DIGITS, Definition, Reading
from scolio.measurements.lines import plumb_lines
from scolio.measurements.marked_film import SACRUM, MarkedFilm
from scolio.measurements.measurement import private_code
from scolio.measurements.words import length_text, rounded


def out_of_balance(millimetres: float) -> bool:
    return abs(millimetres) > 50


def sva(film: MarkedFilm) -> Reading:
    c7, corner = film.centre("C7"), film.endplate(SACRUM)[0 if film.forward > 0 else 1]
    spacing, plane = film.scale
    value = round(float(c7[0] - corner[0]) * film.forward * spacing, DIGITS)
    text = length_text(rounded(abs(value), out_of_balance), "in front" if value > 0 else "behind", plane)
    return Reading(value, text, plumb_lines(c7, corner, film.frame.shape), plane=plane)


SVA = Definition(
    name="sva",
    view="lateral",
    code=private_code("SVA", "Sagittal vertical axis, positive to the front"),
    label="Sagittal vertical axis",
    unit="mm",
    rank=32,
    of_film=sva,
)
