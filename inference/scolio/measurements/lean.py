"""How far the trunk leans on a frontal film, which tells a bending film and its direction."""

from dataclasses import replace

from scolio.image.radiograph import Posture
from scolio.landmarks.spine import Spine, tilt
from scolio.measurements.anatomy import side_toward
from scolio.measurements.curves import severity
from scolio.measurements.film import FilmReport

BENT = 10.0
"""The lean in degrees from which a film looks bent. Of 504 labelled films, 99% lean less."""
_TELLS_DIRECTION = 3.0


def lean(film: FilmReport, against: FilmReport | None = None) -> float:
    """Degrees from the vertical of the line from the lowest vertebra to the highest, positive to the image's right.

    With `against`, how much more that is than on another film, over the levels that both show.
    """
    if not film.vertebrae:
        return 0.0
    spine = film.landmarks().spine
    levels = [level for level in spine.levels if level != "C7"]
    if against is None or not against.vertebrae:
        return _lean(spine, levels)
    assert film.frame and against.frame
    other, sides = against.landmarks().spine, {film.frame.right_side, against.frame.right_side}
    shared = [level for level in levels if level in other.levels]
    if len(shared) < 2:
        return _lean(spine, levels)
    return _lean(spine, shared) - _lean(other, shared) * (-1 if sides == {"left", "right"} else 1)


def with_posture(film: FilmReport, posture: Posture | None, upright: FilmReport | None = None) -> FilmReport:
    """A measured frontal film with what follows from its posture: a bending film has a direction and no severity."""
    if posture != "bending":
        classed = None if film.has_metal or film.max_cobb is None else severity(film.max_cobb)
        return replace(film, posture=posture, bend=None, severity=classed)
    assert film.frame
    moved = lean(film, upright)
    bend = side_toward(moved > 0, film.frame.right_side) if abs(moved) >= _TELLS_DIRECTION else None
    return replace(film, posture=posture, bend=bend, severity=None)


def _lean(spine: Spine, levels: list[str]) -> float:
    top, bottom = (spine.centres[spine.levels.index(level)] for level in (levels[0], levels[-1]))
    return float(tilt(bottom - top)) - 90
