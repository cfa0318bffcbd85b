"""After surgery: the angles at the upper and the lowest instrumented vertebra, the UIV and the LIV."""

from dataclasses import replace

from scolio.landmarks.landmarks import Endplate
from scolio.measurements.anatomy import side_toward
from scolio.measurements.definition import Definition, Reading
from scolio.measurements.definitions.sagittal import kyphosis_between
from scolio.measurements.definitions.tilts import endplate_tilt
from scolio.measurements.lines import angle_lines
from scolio.measurements.marked_film import LOWER, UPPER, MarkedFilm, MissingError, NotApplicableError
from scolio.measurements.measurement import private_code
from scolio.measurements.words import rounded, side_name


def proximal_junction(film: MarkedFilm) -> Reading:
    uiv = _ends(film)[0]
    above = _neighbour(film, uiv, -2, "The second vertebra above the instrumentation is not on the film.")
    reading = kyphosis_between(film, (above, UPPER), (uiv, LOWER))
    return replace(reading, label=f"Proximal junctional angle, {above} to {uiv}")


def distal_junction(film: MarkedFilm) -> Reading:
    liv, below = _lowest_disc(film)
    if below == "S1":
        raise NotApplicableError
    reading = kyphosis_between(film, (liv, UPPER), (below, LOWER))
    return replace(reading, label=f"Distal junctional angle, {liv} to {below}")


def liv_tilt(film: MarkedFilm) -> Reading:
    liv = _liv(film)
    return replace(endplate_tilt((liv, LOWER), film), label=f"Tilt of the lowest instrumented vertebra, {liv}")


def subjacent_disc(film: MarkedFilm) -> Reading:
    """Positive when the disc opens to the patient's left."""
    liv, below = _lowest_disc(film)
    plates: tuple[Endplate, Endplate] = (liv, LOWER), (below, UPPER)
    angle = film.tilt(plates[0]) - film.tilt(plates[1])
    size, side = rounded(abs(angle)), side_toward(angle < 0, film.frame.right_side)
    text = "0°" if size == "0" else f"{size}°, open to {side_name(side)}"
    lines = angle_lines(film.endplate(plates[0]), film.endplate(plates[1]), film.frame.shape)
    label = f"Subjacent disc angle, {liv} to {below}"
    return Reading(angle * film.rightward, text, lines, film.interval(*plates), label)


def _ends(film: MarkedFilm) -> tuple[str, str]:
    if film.landmarks.instrumented is None:
        raise NotApplicableError
    return film.landmarks.instrumented


def _liv(film: MarkedFilm) -> str:
    """A fusion to the sacrum has no lower junction."""
    if (liv := _ends(film)[1]) == "S1":
        raise NotApplicableError
    return liv


def _lowest_disc(film: MarkedFilm) -> tuple[str, str]:
    liv = _liv(film)
    return liv, _neighbour(film, liv, 1, "The vertebra below the instrumentation is not on the film.")


def _neighbour(film: MarkedFilm, level: str, steps: int, missing: str) -> str:
    levels = [*film.landmarks.spine.levels, *["S1"] * ("s1-left" in film.landmarks.points)]
    if level not in levels or not 0 <= levels.index(level) + steps < len(levels):
        raise MissingError(missing)
    return levels[levels.index(level) + steps]


PROXIMAL_JUNCTION = Definition(
    name="proximal-junctional-angle",
    view="lateral",
    code=private_code("PROX-JUNCTION", "Proximal junctional angle, positive when kyphotic"),
    label="Proximal junctional angle",
    brief=False,
    rank=50,
    of_film=proximal_junction,
)
DISTAL_JUNCTION = Definition(
    name="distal-junctional-angle",
    view="lateral",
    code=private_code("DIST-JUNCTION", "Distal junctional angle, positive when kyphotic"),
    label="Distal junctional angle",
    brief=False,
    rank=51,
    of_film=distal_junction,
)
LIV_TILT = Definition(
    name="liv-tilt",
    view="frontal",
    code=private_code("LIV-TILT", "LIV tilt, positive when the left side is higher"),
    label="Tilt of the lowest instrumented vertebra",
    brief=False,
    rank=25,
    of_film=liv_tilt,
)
SUBJACENT_DISC = Definition(
    name="subjacent-disc-angle",
    view="frontal",
    code=private_code("SUBJACENT-DISC", "Subjacent disc angle, positive when open to the left"),
    label="Subjacent disc angle",
    brief=False,
    rank=26,
    of_film=subjacent_disc,
)
