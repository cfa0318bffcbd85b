"""How far T1's centre lies to the side of L5's. It stands in for coronal balance on a film without C7 or S1."""

from scolio.measurements.definition import Definition, Reading, sideways
from scolio.measurements.lines import plumb_lines
from scolio.measurements.marked_film import MarkedFilm, MissingError
from scolio.measurements.measurement import private_code


def offset(film: MarkedFilm) -> Reading:
    top, bottom = film.centre("T1"), film.centre("L5")
    if not film.frame.spacing:
        raise MissingError("The film has no pixel spacing at the detector.")
    lines = plumb_lines(top, bottom, film.frame.shape)
    return sideways(film, float(top[0] - bottom[0]), lines, scale=(film.frame.spacing, "detector"))


OFFSET = Definition(
    name="offset-t1-l5",
    view="frontal",
    code=private_code("OFFSET-T1-L5", "T1-to-L5 sideways offset at the detector plane"),
    label="T1-to-L5 offset",
    unit="mm",
    brief=False,
    rank=20,
    of_film=offset,
)
