"""Where the marks of the angle matrix, the PC1 curve and a patient's trend go. The templates turn them into SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from scolio.landmarks.spine import Spine, corners_of, direction
from scolio.measurements.curves import angle_matrix, first_component
from scolio.measurements.film import FilmReport
from scolio.report.study import StudyReport
from scolionode.store.records import Study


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


@dataclass(frozen=True)
class Visit:
    day: date
    when: float
    """From 0 at the first visit to 1 at the last."""
    cobb: float
    upright: bool
    """Standing, or not said to be otherwise."""


@dataclass(frozen=True)
class Trend:
    visits: list[Visit]
    limit: int


def trend_of(studies: Sequence[tuple[Study, StudyReport]]) -> Trend | None:
    """None without two days to compare."""
    dated = []
    for study, report in reversed(studies):
        film = None if report.rejected or report.main_film is None else report.films[report.main_film]
        if film and film.max_cobb is not None and not film.never_prior and study.filing.day:
            dated.append((study.filing.day, film.max_cobb, film.posture in (None, "standing")))
    days = sorted({day for day, _, _ in dated})
    if len(days) < 2:
        return None
    visits = [Visit(day, (day - days[0]) / (days[-1] - days[0]), cobb, upright) for day, cobb, upright in dated]
    return Trend(visits, _limit(max(visit.cobb for visit in visits), least=30))


def _limit(degrees: float, least: int) -> int:
    """A round end for a scale, with a floor so that a straight spine's noise does not fill it."""
    return max(least, 10 * math.ceil(degrees / 10))
