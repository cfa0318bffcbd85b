"""How far the trunk leans on a frontal film, which tells a bending film and its direction."""

from dataclasses import replace

from scolio.image.radiograph import Posture
from scolio.landmarks.spine import Spine, tilt
from scolio.measurements.curves import severity
from scolio.measurements.film import FilmReport
from scolio.measurements.frontal import side_toward

BENT = 10.0
"""The lean in degrees from which a film looks bent. Of 504 labelled films, 99% lean less."""
_TELLS_DIRECTION = 3.0


def lean(spine: Spine) -> float:
    """Degrees from the vertical of the line from the lowest vertebra to the highest, positive to the image's right."""
    centres = spine.centres[spine.levels[0] == "C7" :]
    return float(tilt(centres[-1] - centres[0])) - 90


def with_posture(film: FilmReport, posture: Posture | None, standing_lean: float = 0.0) -> FilmReport:
    """A measured frontal film with what follows from its posture: a bending film has a direction and no severity."""
    if posture != "bending":
        return replace(film, posture=posture, bend=None, severity=severity(film.max_cobb or 0.0))
    assert film.frame
    moved = lean(film.landmarks().spine) - standing_lean if film.vertebrae else 0.0
    bend = side_toward(moved > 0, film.frame.right_side) if abs(moved) >= _TELLS_DIRECTION else None
    return replace(film, posture=posture, bend=bend, severity=None)
