"""Phantoms' own landmarks, measured as if the films were stored sideways with oblong pixels."""

from dataclasses import replace
from functools import cache

from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import Frame
from scolio.measurements.measure_film import measure_film
from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from tests.films import phantom

WARNINGS = (FilmWarning("levels-uncertain", "Off by one."), FilmWarning("metal", "Metal."))


def _measured(drawn):
    to_stored = ((0, 1.7, 0), (-2.1, 0, 4000), (0, 0, 1))
    frame = Frame(to_stored=to_stored, shape=drawn.pixels.shape, stored_shape=(4001, 4001), right_side="left")
    return replace(measure_film(drawn.landmarks, frame, WARNINGS), uid="1.2", model_version="drawn")


@cache
def measured_frontal():
    return _measured(phantom())


@cache
def measured_lateral():
    return _measured(draw_lateral_phantom(rows=600))
