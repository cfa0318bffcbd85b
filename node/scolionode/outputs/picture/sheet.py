"""The picture of a study: its films side by side with their lines, and a panel. It adds no name or ID to them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from scolio.arrays import Image
from scolio.measurements.film import Frame
from scolio.report.study import StudyReport
from scolionode.outputs import summary
from scolionode.outputs.drawing import AMBER, drawing_of, earlier_drawing
from scolionode.outputs.film_image import EarlierFilm, FilmImage
from scolionode.outputs.label_placement import Box
from scolionode.outputs.picture.canvas import BLACK, RED, WHITE, Canvas, Font
from scolionode.outputs.picture.film import ROWS, STRIP_ROWS, View, draw_view, plan_view
from scolionode.outputs.picture.panel import Panel

_FILMS_A_ROW, _MOST_FILMS = 5, 8
_HEIGHT = STRIP_ROWS + ROWS
_BANNER_ROWS = 124


def film_views(report: StudyReport, images: Sequence[FilmImage], earlier: EarlierFilm | None = None) -> list[View]:
    """The measured films, or else those that were refused. The earlier film follows today's of its view."""
    refused = [index for index, film in enumerate(report.films) if film.status == "refused"]
    views, chosen = [], (summary.ranked(report) or refused)[:_MOST_FILMS]
    compared = report.comparison and not report.comparison.reason and not report.rejected
    earlier = earlier if compared and earlier and earlier.film.frame and earlier.film.status == "measured" else None
    alone = len(chosen) == 1 and not earlier
    for index in chosen:
        film = report.films[index]
        radiograph = images[index].upright(film)
        frame = film.frame or (Frame.of(radiograph) if radiograph else None)
        if frame and (radiograph or (film.status == "measured" and not report.rejected)):
            pixels = radiograph.pixels if radiograph else None
            views.append(replace(plan_view(drawing_of(report, index, frame), pixels, alone), index=index))
        if earlier and index in (report.main_film, report.lateral_film) and earlier.film.view == film.view:
            radiograph = earlier.image.upright(earlier.film)
            views.append(
                plan_view(earlier_drawing(report, earlier.film), radiograph.pixels if radiograph else None, False)
            )
    return views


def films_pixels(views: Sequence[View]) -> Image:
    """(rows, columns, 3) uint8 RGB of the films alone."""
    pixels = np.zeros((*_extent(views), 3), np.uint8)
    _draw_films(pixels, views)
    return pixels


def picture_pixels(report: StudyReport, views: Sequence[View], font: Path | None) -> Image:
    """(rows, columns, 3) uint8 RGB. With no film to show, it is the panel alone."""
    (rows, columns), progression = _extent(views), summary.progression(report)
    panel, top = Panel(report, views, font, rows), _BANNER_ROWS if progression else 0
    if views and panel.rows > rows:
        panel = Panel(report, views, font, rows, compact=True)
    pixels = np.zeros((top + panel.rows, columns + panel.columns, 3), np.uint8)
    _draw_films(pixels[top:], views)
    panel.draw(Canvas(pixels[top:, columns:]))
    if progression and report.comparison:
        _draw_banner(Canvas(pixels[:top]), progression, report.comparison.possible_progression)
    return pixels


def _draw_banner(canvas: Canvas, lines: tuple[str, str], sure: bool) -> None:
    """Across the whole picture, since progression is what a reader must not miss."""
    columns, y = canvas.pixels.shape[1], 8
    canvas.fill(Box(0, 0, columns, _BANNER_ROWS), RED if sure else AMBER)
    for text, size in zip(lines, (48, 32), strict=True):
        while size > 8 and Font(size, True).width(text) > columns - 48:
            size -= 2
        if text:
            canvas.text(24, y, text, Font(size, True), WHITE if sure else BLACK)
        y += Font(size).height


def _shelves(views: Sequence[View]) -> list[Sequence[View]]:
    return [views[start : start + _FILMS_A_ROW] for start in range(0, len(views), _FILMS_A_ROW)]


def _extent(views: Sequence[View]) -> tuple[int, int]:
    widths = [sum(view.columns for view in shelf) for shelf in _shelves(views)]
    return len(widths) * _HEIGHT, max(widths, default=0)


def _draw_films(pixels: Image, views: Sequence[View]) -> None:
    for place, shelf in enumerate(_shelves(views)):
        top, left = place * _HEIGHT, 0
        for view in shelf:
            draw_view(pixels[top : top + _HEIGHT, left : left + view.columns], view)
            left += view.columns
