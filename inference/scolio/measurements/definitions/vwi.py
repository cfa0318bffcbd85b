"""The Vertebral Wedging Index of each curve."""

from scolio.measurements.anatomy import Curve
from scolio.measurements.definition import Definition, Reading
from scolio.measurements.marked_film import MarkedFilm
from scolio.measurements.measurement import private_code


def vwi(film: MarkedFilm, curve: Curve) -> Reading:
    return Reading(curve.vwi, f"{curve.vwi:.1f}°", label=f"Wedging index, {curve.upper_end} to {curve.lower_end}")


VWI = Definition(
    name="vwi",
    view="frontal",
    code=private_code("VWI", "Vertebral Wedging Index"),
    label="Wedging index",
    brief=False,
    rank=3,
    of_curve=vwi,
)
