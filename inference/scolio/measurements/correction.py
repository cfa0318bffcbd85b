"""How far each standing curve straightens on a bending film or in a brace."""

from collections.abc import Sequence
from dataclasses import replace
from math import copysign

from scolio.measurements.alignment import align
from scolio.measurements.anatomy import Curve
from scolio.measurements.catalogue import OF_STUDY
from scolio.measurements.curves import THRESHOLD, between, between_levels
from scolio.measurements.definition import DIGITS, Reading
from scolio.measurements.definitions.curves import COBB
from scolio.measurements.film import FilmReport
from scolio.measurements.lines import angle_lines
from scolio.measurements.marked_film import MissingError
from scolio.measurements.measurement import Measurement, Omission
from scolio.measurements.words import cobb_text, lasting_name, rounded, side_name, uncapital

_AGREE = 5.0
"""Degrees within which the likely ways to match the levels must give one angle."""
_WORSENS = 10.0
"""Degrees of growth that neither a brace nor a bend toward the convex side explains."""
_MIRROR_FITS_BETTER = 2
_NOISE_FLOOR = 0.3
_LABELS = {
    "flexibility": "Flexibility",
    "brace-correction": "Brace correction",
    "surgical-correction": "Correction by surgery",
}


def stays_structural(bent: float) -> bool:
    """Lenke's rule for a minor curve."""
    return bent >= 25


def correction(before: float, after: float) -> float:
    """In percent; over 100 for a curve that reverses."""
    return round(100 * (before - after) / before, DIGITS)


def bent_angle(films: Sequence[FilmReport], standing: FilmReport, curve: Curve) -> Measurement:
    """A curve's angle on the film that is bent toward its convex side. Raises `MissingError`."""
    bent = [index for index, film in enumerate(films) if film.bend]
    if any(_sided(films[index]) != _sided(standing) for index in bent):
        raise MissingError("The patient's side is known on some of the films and not on the others.")
    found = [_carried(standing, curve, films, index) for index in bent if films[index].bend == curve.convexity]
    if not found:
        raise MissingError(f"No measured film is bent to {side_name(curve.convexity)}.")
    return min(found, key=lambda angle: angle.value)


def corrections(films: Sequence[FilmReport], main: int) -> list[Measurement | Omission]:
    """Each curve's flexibility if the study has a bending film, and its correction if it has one in a brace."""
    standing = films[main]
    if standing.bent or standing.braced:
        return []
    bending = any(film.posture == "bending" and film.view != "lateral" for film in films)
    braced = [n for n, film in enumerate(films) if film.braced and film.view == "frontal" and film.vertebrae]
    found: list[Measurement | Omission] = []
    for name in ["flexibility"] * bending + ["brace-correction"] * bool(braced):
        for index, curve in enumerate(standing.curves):
            try:
                if curve.at_least or curve.cobb < THRESHOLD:
                    raise MissingError("It runs off the standing film." if curve.at_least else "It is under 10°.")
                if name == "flexibility":
                    after = bent_angle(films, standing, curve)
                else:
                    after = _carried(standing, curve, films, braced[-1])
                share = straightening(name, lasting_name(curve), curve.cobb, after.value)
                found.append(replace(share, film=main, curve=index, basis=after))
            except MissingError as error:
                found.append(Omission(name, f"{curve.upper_end} to {curve.lower_end}: {uncapital(str(error))}"))
    return found


def straightening(name: str, where: str, before: float, after: float) -> Measurement:
    """A `flexibility`, a `brace-correction` or a `surgical-correction`."""
    value, label = correction(before, after), f"{_LABELS[name]}, {where}"
    angle = rounded(after, stays_structural if name == "flexibility" else None)
    text = f"{rounded(value)}% ({cobb_text(before)} to {angle}°)"
    return Measurement(name=name, value=value, unit="%", code=OF_STUDY[name], label=label, text=text, before=before)


def _carried(standing: FilmReport, curve: Curve, films: Sequence[FilmReport], index: int) -> Measurement:
    """The angle on another film between a curve's end vertebrae, negative if it has reversed."""
    other = films[index]
    assert standing.frame and other.frame
    if other.max_cobb is None:
        raise MissingError("No angle could be given on the other film.")
    first, second = standing.landmarks().spine, other.landmarks().spine
    mirrored = _sided(standing) and _sided(other) and standing.frame.right_side != other.frame.right_side
    fits, flipped = (align(first, second, flip, bent=True) for flip in (mirrored, not mirrored))
    if not fits:
        raise MissingError("The levels of the two films could not be matched.")
    if flipped and (flipped[0].misfit + _NOISE_FLOOR) * _MIRROR_FITS_BETTER < fits[0].misfit + _NOISE_FLOOR:
        raise MissingError("One film seems to be the mirror image of the other. Check the side markers.")
    span = between_levels(first, curve.upper_end, curve.lower_end)
    ends = [(span.upper + fit.offset, span.lower + fit.offset) for fit in fits]
    seen = [between(second, upper, lower) for upper, lower in ends if upper >= 0 and lower < len(second.levels)]
    if not seen or (seen[0].upper, seen[0].lower) != ends[0]:
        raise MissingError("An end vertebra is not on the other film.")
    if any(abs(rival.angle - seen[0].angle) > _AGREE for rival in seen):
        raise MissingError("The levels of the two films could not be matched surely enough.")
    angle = round(seen[0].angle * copysign(1, span.angle) * (-1 if mirrored else 1), DIGITS)
    if angle > span.cobb + _WORSENS:
        raise MissingError("It is much larger on the other film. Check that film's side, posture and patient.")
    lines = angle_lines(second.corners[seen[0].upper, :2], second.corners[seen[0].lower, 2:], other.frame.shape)
    text, label = f"{rounded(angle, stays_structural)}°", f"{curve.upper_end} to {curve.lower_end}"
    return replace(COBB.measurement(Reading(angle, text, lines, label=label), other.frame), film=index)


def _sided(film: FilmReport) -> bool:
    return film.frame is not None and film.frame.right_side is not None
