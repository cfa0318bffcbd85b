"""A patient's history as a table and as a plot. Every output and the patient's page show these."""

import math
from dataclasses import dataclass
from datetime import date

from scolio.followup.history import History, Series, Visit
from scolio.measurements.words import cobb_text, rounded

_DATE_ROOM, _LABEL_ROOM = 0.24, 0.12
"""The shares of the plot's width that a date needs, and of its height that a line's label does."""
_REMARKS = {"in-brace": "in brace", "traction": "in traction", "standing": ""}


@dataclass(frozen=True)
class Point:
    """`x` runs from 0 at the first visit to 1 at the last, and `y` from 0 at the top to 1 at the bottom."""

    x: float
    y: float
    date: date
    text: str
    """Its angle, such as `32°`."""
    hollow: bool
    """Its film was taken in another posture than the others, as in a brace. The line passes it by."""


@dataclass(frozen=True)
class Line:
    label: str
    kind: str
    """`major`, `minor` or `lateral`."""
    points: tuple[Point, ...]
    label_y: float
    """Beside its last point, and clear of the other labels."""

    @property
    def joined(self) -> tuple[Point, ...]:
        return tuple(point for point in self.points if not point.hollow)


@dataclass(frozen=True)
class Trend:
    lines: tuple[Line, ...]
    angles: tuple[tuple[float, str], ...]
    """The `y` and the text of each grid line."""
    dates: tuple[tuple[float, str], ...]
    """The `x` and the text of as many dates as have room."""
    events: tuple[tuple[float, str], ...]
    """The `x` of each first visit in a brace or after surgery, with `Brace` or `Surgery`."""


def trend_of(history: History) -> Trend | None:
    """None when no visit has an angle."""
    visits, values = history.visits, [a for each in history.series for a in each.angles if a is not None]
    if not values:
        return None
    # A floor under the scale keeps the noise of a steady curve from filling the plot.
    step = 10 * max(1, math.ceil((max(values) - min(0, *values)) / 50))
    low, high = step * math.floor(min(0, *values) / step), max(30, step * math.ceil((max(values) + 1) / step))
    xs = [(visit.date - visits[0].date) / (visits[-1].date - visits[0].date) for visit in visits]
    usual = next((visit.posture for visit in reversed(visits) if visit.posture != "in-brace"), "in-brace")

    def points(series: Series) -> tuple[Point, ...]:
        return tuple(
            Point(x, (high - angle) / (high - low), visit.date, _text(series, angle), visit.posture != usual)
            for x, visit, angle in zip(xs, visits, series.angles, strict=True)
            if angle is not None
        )

    drawn = [points(series) for series in history.series]
    kinds = [
        "lateral" if each.view == "lateral" else "minor" if n else "major" for n, each in enumerate(history.series)
    ]
    lines = map(Line, (each.label for each in history.series), kinds, drawn, _label_rows(drawn))
    dates: list[tuple[float, str]] = []
    for x, visit in zip(xs, visits, strict=True):
        if x in (0, 1) or min(x - dates[-1][0], 1 - x) >= _DATE_ROOM:
            dates.append((x, visit.date.isoformat()))
    treated = [None, *(visit.treatment for visit in visits)]
    events = [
        (x, now.capitalize()) for x, then, now in zip(xs, treated, treated[1:], strict=False) if now and now != then
    ]
    grid = tuple(((high - angle) / (high - low), f"{angle}°") for angle in range(low, high + 1, step))
    return Trend(tuple(lines), grid, tuple(dates), tuple(events))


def visits_table(history: History) -> list[list[str]]:
    """A row of headings, and then one for each visit, oldest first. A dash is an angle that was not reported."""
    rows = [["Visit", *(series.label for series in history.series)]]
    for index, visit in enumerate(history.visits):
        cells = (
            "\N{EN DASH}" if (angle := each.angles[index]) is None else _text(each, angle) for each in history.series
        )
        rows.append([" ".join(filter(None, [visit.date.isoformat(), _remark(visit)])), *cells])
    return rows


def _text(series: Series, angle: float) -> str:
    return cobb_text(angle) if series.view == "frontal" else f"{rounded(angle)}°"


def _remark(visit: Visit) -> str:
    return "after surgery" if visit.treatment == "surgery" else _REMARKS.get(visit.posture, visit.posture)


def _label_rows(lines: list[tuple[Point, ...]]) -> list[float]:
    rows, room, free = [0.0] * len(lines), min(_LABEL_ROOM, 1 / len(lines)), 0.0
    for rank, index in enumerate(sorted(range(len(lines)), key=lambda index: lines[index][-1].y)):
        rows[index] = max(free, min(lines[index][-1].y, 1 - (len(lines) - 1 - rank) * room))
        free = rows[index] + room
    return rows
