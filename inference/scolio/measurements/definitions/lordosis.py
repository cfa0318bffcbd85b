"""L1's upper endplate against S1's, positive when lordotic."""

from scolio.measurements.definition import Definition, Reading
from scolio.measurements.lines import angle_lines
from scolio.measurements.marked_film import SACRUM, UPPER, MarkedFilm
from scolio.measurements.measurement import private_code


def lordosis(film: MarkedFilm) -> Reading:
    l1 = ("L1", UPPER)
    lines = angle_lines(film.endplate(l1), film.endplate(SACRUM), film.frame.shape)
    return Reading(film.slope(SACRUM) - film.slope(l1), lines=lines, interval=film.interval(l1, SACRUM))


LORDOSIS = Definition(
    name="lordosis-l1-s1",
    view="lateral",
    code=private_code("LORDOSIS-L1-S1", "Lordosis from L1 to S1"),
    label="Lordosis L1 to S1",
    rank=31,
    of_film=lordosis,
)
