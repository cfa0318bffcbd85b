"""A curve's apex from the C7 plumb line if it is thoracic, and from the central sacral vertical line if lower."""

from dataclasses import replace

from scolio.measurements.anatomy import Curve
from scolio.measurements.definition import Definition, Reading, sideways
from scolio.measurements.lines import plumb_lines
from scolio.measurements.marked_film import MarkedFilm
from scolio.measurements.measurement import private_code


def apical_translation(film: MarkedFilm, curve: Curve) -> Reading:
    origin = film.sacrum if curve.region in ("thoracolumbar", "lumbar") else film.centre("C7")
    apex = film.centre(curve.apex)
    reading = sideways(film, float(apex[0] - origin[0]), plumb_lines(origin, apex, film.frame.shape))
    return replace(reading, label=f"Apical translation, {curve.apex}")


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
