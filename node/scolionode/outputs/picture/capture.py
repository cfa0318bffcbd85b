"""The picture of a study: its films side by side with their lines, and a panel. It adds no patient data to them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from scolio.arrays import Image
from scolio.measurements.film import Frame
from scolio.report.study import StudyReport
from scolionode.outputs import summary
from scolionode.outputs.drawing import drawing_of
from scolionode.outputs.picture.canvas import Canvas
from scolionode.outputs.picture.film import ROWS, STRIP_ROWS, View, draw_view, plan_view
from scolionode.outputs.picture.panel import Panel
from scolionode.outputs.source import Source

_FILMS_A_ROW, _MOST_FILMS = 4, 8
_HEIGHT = STRIP_ROWS + ROWS


def film_views(report: StudyReport, sources: Sequence[Source]) -> dict[int, View]:
    """By the film's index: the measured films, or else those that were refused."""
    refused = [index for index, film in enumerate(report.films) if film.status == "refused"]
    views, chosen = {}, (summary.ranked(report) or refused)[:_MOST_FILMS]
    for index in chosen:
        film = report.films[index]
        radiograph = sources[index].upright(film)
        frame = film.frame or (Frame.of(radiograph) if radiograph else None)
        if frame and (radiograph or (film.status == "measured" and not report.rejected)):
            pixels = radiograph.pixels if radiograph else None
            views[index] = plan_view(drawing_of(report, index, frame), pixels, alone=len(chosen) == 1)
    return views


def films_pixels(views: Mapping[int, View]) -> Image:
    """(rows, columns, 3) uint8 RGB of the films alone."""
    pixels = np.zeros((*_extent(views), 3), np.uint8)
    _draw_films(pixels, views)
    return pixels


def capture_pixels(report: StudyReport, views: Mapping[int, View], font: Path | None) -> Image:
    """(rows, columns, 3) uint8 RGB. With no film to show, it is the panel alone."""
    rows, columns = _extent(views)
    panel = Panel(report, views, font, rows)
    pixels = np.zeros((panel.rows, columns + panel.columns, 3), np.uint8)
    _draw_films(pixels, views)
    panel.draw(Canvas(pixels[:, columns:]))
    return pixels


def _shelves(views: Mapping[int, View]) -> list[list[View]]:
    return [list(views.values())[start : start + _FILMS_A_ROW] for start in range(0, len(views), _FILMS_A_ROW)]


def _extent(views: Mapping[int, View]) -> tuple[int, int]:
    widths = [sum(view.columns for view in shelf) for shelf in _shelves(views)]
    return len(widths) * _HEIGHT, max(widths, default=0)


def _draw_films(pixels: Image, views: Mapping[int, View]) -> None:
    for place, shelf in enumerate(_shelves(views)):
        top, left = place * _HEIGHT, 0
        for view in shelf:
            draw_view(pixels[top : top + _HEIGHT, left : left + view.columns], view)
            left += view.columns
