"""How a measurement of one film is declared. The declarations are the files of `definitions/`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from scolio.arrays import Floats
from scolio.image.radiograph import View
from scolio.measurements.anatomy import Convexity, Curve, Point, side_toward
from scolio.measurements.film import Frame
from scolio.measurements.marked_film import MarkedFilm, MissingError, NotApplicableError
from scolio.measurements.measurement import Code, Measurement, Omission, Plane
from scolio.measurements.words import length_text, rounded, side_name

DIGITS = 3
"""The decimals that a report keeps. A class is decided on the kept value."""


@dataclass(frozen=True, eq=False)
class Reading:
    """What a measurement's function returns. The fields are those of `Measurement`."""

    value: float
    text: str | None = None
    """By default, the value in whole degrees."""
    lines: Iterable[Floats] = ()
    """(2, 2) each, in the upright frame."""
    interval: float | None = None
    label: str | None = None
    """In place of the definition's."""
    at_least: bool = False
    side: Convexity | None = None
    plane: Plane | None = None


@dataclass(frozen=True, kw_only=True)
class Definition:
    name: str
    view: View
    code: Code
    label: str
    unit: str = "deg"
    brief: bool = True
    rank: int = 100
    """A report lists low ranks first."""
    of_film: Callable[[MarkedFilm], Reading] | None = None
    of_curve: Callable[[MarkedFilm, Curve], Reading] | None = None
    """In place of `of_film`, for a measurement that each curve has."""

    def apply(self, film: MarkedFilm) -> list[Measurement | Omission]:
        found: list[Measurement | Omission] = []
        for index in range(len(film.curves)) if self.of_curve else [None]:
            try:
                found.append(self.measurement(self._read(film, index), film.frame, index))
            except MissingError as error:
                found.append(Omission(self.name, str(error)))
            except NotApplicableError:
                continue
        return found

    def measurement(self, reading: Reading, frame: Frame, curve: int | None = None) -> Measurement:
        value = round(reading.value, DIGITS) + 0.0
        return Measurement(
            name=self.name,
            value=value,
            unit=self.unit,
            interval=reading.interval,
            code=self.code,
            label=reading.label or self.label,
            text=reading.text or f"{rounded(value)}°",
            at_least=reading.at_least,
            side=reading.side,
            plane=reading.plane,
            curve=curve,
            lines=tuple(_stored(line, frame) for line in reading.lines),
            brief=self.brief,
        )

    def _read(self, film: MarkedFilm, index: int | None) -> Reading:
        if self.of_curve and index is not None:
            return self.of_curve(film, film.curves[index])
        assert self.of_film
        return self.of_film(film)


def sideways(
    film: MarkedFilm,
    pixels: float,
    lines: Iterable[Floats],
    scale: tuple[float, Plane] | None = None,
) -> Reading:
    """A length toward the image's right, as one that is positive toward the patient's right."""
    spacing, plane = scale or film.scale
    value, side = round(pixels * spacing * film.rightward, DIGITS), side_toward(pixels > 0, film.frame.right_side)
    text = length_text(rounded(abs(value)), f"to {side_name(side)}", plane)
    return Reading(value, text, lines, side=side if value else None, plane=plane)


def _stored(line: Floats, frame: Frame) -> tuple[Point, Point]:
    start, end = frame.stored(line).round(DIGITS).tolist()
    return tuple(start), tuple(end)
