"""The Cobb angle of each curve, and the largest angle of a film."""

from dataclasses import replace

from scolio.measurements.anatomy import Curve
from scolio.measurements.definition import Definition, Reading
from scolio.measurements.lines import cobb_lines
from scolio.measurements.marked_film import MarkedFilm, MissingError
from scolio.measurements.measurement import Code, private_code
from scolio.measurements.words import capital, cobb_text, curve_name


def cobb(film: MarkedFilm, curve: Curve) -> Reading:
    lines = cobb_lines(film.landmarks.spine, curve, film.frame.shape)
    text, label = cobb_text(curve.cobb, curve.at_least), capital(curve_name(curve))
    return Reading(curve.cobb, text, lines, curve.uncertainty, label, at_least=curve.at_least)


def max_cobb(film: MarkedFilm) -> Reading:
    if film.largest is None:
        raise MissingError("The film has too few vertebrae.")
    return replace(cobb(film, film.largest), label=None)


COBB = Definition(
    name="cobb", view="frontal", code=Code("285285000", "SCT", "Cobb angle"), label="Cobb angle", rank=1, of_curve=cobb
)
MAX_COBB = Definition(
    name="max-cobb",
    view="frontal",
    code=private_code("LARGEST", "Largest angle"),
    label="Largest angle",
    brief=False,
    rank=2,
    of_film=max_cobb,
)
