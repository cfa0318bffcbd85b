"""What each curve has: its Cobb angle, its wedging and its apex's shift. And the largest angle of a film."""

from dataclasses import replace

from scolio.measurements.anatomy import Curve
from scolio.measurements.definition import Definition, Reading, sideways
from scolio.measurements.lines import cobb_lines, plumb_lines
from scolio.measurements.marked_film import MarkedFilm, MissingError
from scolio.measurements.measurement import Code, private_code
from scolio.measurements.words import capital, cobb_text, curve_name


def cobb(film: MarkedFilm, curve: Curve) -> Reading:
    lines = cobb_lines(film.landmarks.spine, curve, film.frame.shape)
    text, label = cobb_text(curve.cobb, curve.at_least), capital(curve_name(curve))
    return Reading(curve.cobb, text, lines, curve.uncertainty, label, at_least=curve.at_least)


def max_cobb(film: MarkedFilm) -> Reading:
    if film.largest is None:
        raise MissingError(film.why_no_angle)
    return replace(cobb(film, film.largest), label=None)


def vwi(film: MarkedFilm, curve: Curve) -> Reading:
    return Reading(curve.vwi, f"{curve.vwi:.1f}°", label=f"Wedging index, {curve.upper_end} to {curve.lower_end}")


def apical_translation(film: MarkedFilm, curve: Curve) -> Reading:
    """From the C7 plumb line to a thoracic apex, and from the central sacral vertical line to a lower one."""
    origin = film.sacrum if curve.region in ("thoracolumbar", "lumbar") else film.centre("C7")
    apex = film.centre(curve.apex)
    reading = sideways(film, float(apex[0] - origin[0]), plumb_lines(origin, apex, film.frame.shape))
    return replace(reading, label=f"Apical translation, {curve.apex}")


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
VWI = Definition(
    name="vwi",
    view="frontal",
    code=private_code("VWI", "Vertebral Wedging Index"),
    label="Wedging index",
    brief=False,
    rank=3,
    of_curve=vwi,
)
APICAL_TRANSLATION = Definition(
    name="apical-translation",
    view="frontal",
    code=private_code("APICAL-TRANSL", "Apical translation, positive to the right"),
    label="Apical translation",
    unit="mm",
    brief=False,
    rank=11,
    of_curve=apical_translation,
)
