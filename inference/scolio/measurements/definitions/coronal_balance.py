"""From the central sacral vertical line (CSVL) to the centre of C7."""

from scolio.measurements.definition import Definition, Reading, sideways
from scolio.measurements.lines import plumb_lines
from scolio.measurements.marked_film import MarkedFilm
from scolio.measurements.measurement import private_code


def out_of_balance(millimetres: float) -> bool:
    return abs(millimetres) > 20


def coronal_balance(film: MarkedFilm) -> Reading:
    c7, sacrum = film.centre("C7"), film.sacrum
    return sideways(film, float(c7[0] - sacrum[0]), plumb_lines(sacrum, c7, film.frame.shape), classify=out_of_balance)


CORONAL_BALANCE = Definition(
    name="coronal-balance",
    view="frontal",
    code=private_code("CORONAL-BALANCE", "Coronal balance, positive to the right"),
    label="Coronal balance",
    unit="mm",
    rank=10,
    of_film=coronal_balance,
)
