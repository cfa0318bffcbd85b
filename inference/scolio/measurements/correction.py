"""How far each standing curve straightens on a bending film or in a brace."""

from collections.abc import Sequence
from math import copysign

from scolio.measurements.alignment import align
from scolio.measurements.assessment import Curve
from scolio.measurements.catalogue import BRACE_CORRECTION, FLEXIBILITY
from scolio.measurements.curves import THRESHOLD, between, between_levels
from scolio.measurements.definition import DIGITS
from scolio.measurements.film import FilmReport
from scolio.measurements.marked_film import MissingError
from scolio.measurements.measurement import Measurement, Omission
from scolio.measurements.words import cobb_text, rounded, side_name, uncapital, zone

_AGREE = 5.0
"""Degrees within which the likely ways to match the levels must give one angle."""
_MIRROR_FITS_BETTER = 2
_NOISE_FLOOR = 0.3


def stays_structural(bent: float) -> bool:
    """Lenke's rule for a minor curve."""
    return bent >= 25


def correction(before: float, after: float) -> float:
    """In percent; over 100 for a curve that reverses."""
    return round(100 * (before - after) / before, DIGITS)


def bent_angle(films: Sequence[FilmReport], standing: FilmReport, curve: Curve) -> float:
    """A curve's angle on the film that is bent toward its convex side. Raises `MissingError`."""
    bent = [film for film in films if film.bend]
    if any(_sided(film) != _sided(standing) for film in bent):
        raise MissingError("The patient's side is known on some of the films and not on the others.")
    found = [carried_angle(standing, curve, film) for film in bent if film.bend == curve.convexity]
    if not found:
        raise MissingError(f"No measured film is bent to {side_name(curve.convexity)}.")
    return min(found)


def carried_angle(standing: FilmReport, curve: Curve, other: FilmReport) -> float:
    """The angle on `other` between a curve's end vertebrae, negative if it has reversed. Raises `MissingError`."""
    assert standing.frame and other.frame
    first, second = standing.landmarks().spine, other.landmarks().spine
    sided = _sided(standing) and _sided(other)
    mirrored = sided and standing.frame.right_side != other.frame.right_side
    fits = align(first, second, mirrored, bent=True)
    if not fits:
        raise MissingError("The levels of the two films could not be matched.")
    flipped = align(first, second, not mirrored, bent=True)
    if flipped and (flipped[0].misfit + _NOISE_FLOOR) * _MIRROR_FITS_BETTER < fits[0].misfit + _NOISE_FLOOR:
        raise MissingError("One film seems to be the mirror image of the other. Check the side markers.")
    span = between_levels(first, curve.upper_end, curve.lower_end)
    ends = [(span.upper + fit.offset, span.lower + fit.offset) for fit in fits]
    seen = [(upper, lower) for upper, lower in ends if upper >= 0 and lower < len(second.levels)]
    if ends[0] not in seen:
        raise MissingError("An end vertebra is not on the other film.")
    angles = [between(second, *pair).angle for pair in seen]
    if any(abs(angle - angles[0]) > _AGREE for angle in angles):
        raise MissingError("The levels of the two films could not be matched surely enough.")
    return round(angles[0] * copysign(1, span.angle) * (-1 if mirrored else 1), DIGITS)


def corrections(films: Sequence[FilmReport], main: int) -> list[Measurement | Omission]:
    """Each curve's flexibility if the study has a bending film, and its correction if it has one in a brace."""
    standing = films[main]
    if standing.posture in ("bending", "traction", "in-brace"):
        return []
    bending = any(film.posture == "bending" and film.view != "lateral" for film in films)
    braced = [film for film in films if (film.posture, film.view) == ("in-brace", "frontal") and film.vertebrae]
    found: list[Measurement | Omission] = []
    for name in ["flexibility"] * bending + ["brace-correction"] * bool(braced):
        for index, curve in enumerate(standing.curves):
            try:
                if curve.at_least or curve.cobb < THRESHOLD:
                    raise MissingError("It runs off the standing film." if curve.at_least else "It is under 10°.")
                if name == "flexibility":
                    found.append(_flexibility(curve, bent_angle(films, standing, curve), main, index))
                else:
                    after = carried_angle(standing, curve, braced[-1])
                    found.append(brace_correction(curve.cobb, after, zone(curve), main, index))
            except MissingError as error:
                found.append(Omission(name, f"{curve.upper_end} to {curve.lower_end}: {uncapital(str(error))}"))
    return found


def brace_correction(before: float, after: float, name: str, film: int, curve: int | None) -> Measurement:
    value = correction(before, after)
    return Measurement(
        name="brace-correction",
        value=value,
        unit="%",
        code=BRACE_CORRECTION,
        label=f"Brace correction, {name}",
        text=f"{rounded(value)}% ({cobb_text(before)} to {rounded(after)}°)",
        film=film,
        curve=curve,
    )


def _flexibility(curve: Curve, bent: float, film: int, index: int) -> Measurement:
    value = correction(curve.cobb, bent)
    return Measurement(
        name="flexibility",
        value=value,
        unit="%",
        code=FLEXIBILITY,
        label=f"Flexibility, {zone(curve)}",
        text=f"{rounded(value)}% ({cobb_text(curve.cobb)} to {rounded(bent, stays_structural)}°)",
        film=film,
        curve=index,
    )


def _sided(film: FilmReport) -> bool:
    return film.frame is not None and film.frame.right_side is not None
