"""A phantom's known angles beside the measured ones."""

from collections.abc import Iterator, Sequence

from scolio.measurements.anatomy import Curve
from scolio.measurements.film import FilmReport
from scolio.measurements.words import curve_name, uncapital

_SAGITTAL = ("kyphosis-t5-t12", "lordosis-l1-s1", "sacral-slope")


def beside(drawn: Sequence[FilmReport], measured: Sequence[FilmReport]) -> str:
    """A table of the films that were measured, and a sentence on each that was not. Films pair up by their UIDs."""
    rows, notes, by_uid = [("Drawn", "Measured")], [], {film.uid: film for film in measured}
    for known in drawn:
        film = by_uid[known.uid]
        if film.status == "measured" and film.view == known.view:
            rows += (_curves if known.view == "frontal" else _sagittal)(known, film)
        else:
            why = film.reason or f"It was taken for a {film.view} one."
            notes.append(f"\nThe {known.view} film was not measured. {why}")
    width = max(len(left) for left, _ in rows)
    return "\n".join([*(f"  {left:<{width}}    {right}" for left, right in rows), *notes])


def _curves(drawn: FilmReport, measured: FilmReport) -> Iterator[tuple[str, str]]:
    """Two curves share a row when they bend one way and one holds the other's apex."""
    levels, unmatched = [vertebra.level for vertebra in drawn.vertebrae], list(measured.curves)
    for known in drawn.curves:
        stretch = levels[levels.index(known.upper_end) : levels.index(known.lower_end) + 1]
        found = next((each for each in unmatched if each.convexity == known.convexity and each.apex in stretch), None)
        yield _curve(known), _curve(found)
        unmatched = [each for each in unmatched if each is not found]
    yield from ((_curve(None), _curve(each)) for each in unmatched)


def _curve(curve: Curve | None) -> str:
    if curve is None:
        return "none of 10° or more"
    return f"{curve.cobb:4.1f}°  {curve_name(curve)}, {curve.upper_end} to {curve.lower_end}"


def _sagittal(drawn: FilmReport, measured: FilmReport) -> Iterator[tuple[str, str]]:
    return ((_angle(drawn, name), _angle(measured, name)) for name in _SAGITTAL)


def _angle(film: FilmReport, name: str) -> str:
    angle = film.measurement(name)
    return f"{angle.value:4.1f}°  {uncapital(angle.label)}" if angle else "not measured"
