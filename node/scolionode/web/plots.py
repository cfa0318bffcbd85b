"""Where the marks of the angle matrix and the PC1 curve go. The templates turn them into SVG."""

import math
from dataclasses import dataclass

import numpy as np

from scolio.landmarks.spine import Spine, corners_of, direction
from scolio.measurements.curves import angle_matrix, first_component
from scolio.measurements.film import FilmReport


@dataclass(frozen=True)
class Plots:
    levels: tuple[str, ...]
    matrix: list[list[float]]
    """Degrees between the upper endplate of a row's vertebra and the lower one of a column's."""
    matrix_limit: int
    """Degrees at the end of the colour scale."""
    component: list[float]
    """PC1 of each vertebra in degrees."""
    component_limit: int
    curves: list[tuple[int, int]]
    """The row and the column that are each curve's Cobb angle."""


def plots_of(film: FilmReport) -> Plots:
    """The plots of a measured film."""
    levels = tuple(vertebra.level for vertebra in film.vertebrae)
    # The corners are in stored pixels, which may be turned or not square. The angles are true.
    plates = direction(np.array([(v.upper_angle, v.lower_angle) for v in film.vertebrae]))
    matrix = angle_matrix(Spine(levels, corners_of(np.zeros_like(plates), plates)))
    component = first_component(matrix)
    return Plots(
        levels=levels,
        matrix=matrix.tolist(),
        matrix_limit=_limit(np.abs(matrix).max(), least=20),
        component=component.tolist(),
        component_limit=_limit(np.abs(component).max(), least=10),
        curves=[(levels.index(curve.upper_end), levels.index(curve.lower_end)) for curve in film.curves],
    )


def _limit(degrees: float, least: int) -> int:
    """A round end for a scale, with a floor so that a straight spine's noise does not fill it."""
    return max(least, 10 * math.ceil(degrees / 10))
