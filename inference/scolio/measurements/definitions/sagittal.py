"""On a lateral film: kyphosis, lordosis, and endplates against the horizontal."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations

from scolio.landmarks.landmarks import Endplate
from scolio.measurements.definition import DIGITS, Definition, Reading
from scolio.measurements.lines import angle_lines, slope_lines
from scolio.measurements.marked_film import LOWER, SACRUM, UPPER, MarkedFilm, MissingError
from scolio.measurements.measurement import private_code

USUAL_KYPHOSIS = 10, 40
"""Degrees from T5 to T12."""


def kyphosis_between(film: MarkedFilm, upper: Endplate, lower: Endplate) -> Reading:
    """Positive when kyphotic."""
    lines = angle_lines(film.endplate(upper), film.endplate(lower), film.frame.shape)
    return Reading(round(film.slope(upper) - film.slope(lower), DIGITS), None, lines, film.interval(upper, lower))


def kyphosis(first: str, last: str, film: MarkedFilm) -> Reading:
    end = film.counted(last)
    return replace(kyphosis_between(film, (first, UPPER), (end, LOWER)), label=f"Kyphosis {first} to {end}")


def largest_kyphosis(film: MarkedFilm) -> Reading:
    levels = [level for level in film.landmarks.spine.levels if level[0] == "T" or level in ("L1", "L2")]
    if len(levels) < 3:
        raise MissingError("The film shows too little of the thoracic spine.")
    slopes = {(level, side): round(film.slope((level, side)), DIGITS) for level in levels for side in (UPPER, LOWER)}
    pairs = (pair for pair in combinations(slopes, 2) if pair[0][0] != pair[1][0])
    upper, lower = max(pairs, key=lambda pair: slopes[pair[0]] - slopes[pair[1]])
    reading = kyphosis_between(film, upper, lower)
    cut = (upper[0] == levels[0] != "T1") or (lower[0] == levels[-1] != "L2")
    text = f"{'at least ' * cut}{round(reading.value)}°"
    return replace(reading, text=text, label=f"Largest kyphosis, {upper[0]} to {lower[0]}", at_least=cut)


def lordosis(first: str, film: MarkedFilm) -> Reading:
    """A vertebra's upper endplate against S1's, positive when lordotic."""
    reading = kyphosis_between(film, (first, UPPER), SACRUM)
    return replace(reading, value=-reading.value)


def slope(plate: Endplate, film: MarkedFilm) -> Reading:
    """Positive when the front end is lower."""
    lines = slope_lines(film.endplate(plate), film.frame.shape)
    return Reading(film.slope(plate), lines=lines, interval=film.interval(plate))


def _between(kind: str, first: str, last: str, rank: int, of_film: Callable[[MarkedFilm], Reading]) -> Definition:
    name = f"{kind}-{first}-{last}"
    return Definition(
        name=name.lower(),
        view="lateral",
        code=private_code(name.upper(), f"{kind} from {first} to {last}"),
        label=f"{kind} {first} to {last}",
        brief=first in ("T5", "L1"),
        rank=rank,
        of_film=of_film,
    )


T5_TO_T12 = _between("Kyphosis", "T5", "T12", 30, partial(kyphosis, "T5", "T12"))
T1_TO_T12 = _between("Kyphosis", "T1", "T12", 40, partial(kyphosis, "T1", "T12"))
T2_TO_T5 = _between("Kyphosis", "T2", "T5", 41, partial(kyphosis, "T2", "T5"))
T10_TO_L2 = _between("Kyphosis", "T10", "L2", 42, partial(kyphosis, "T10", "L2"))
L1_TO_S1 = _between("Lordosis", "L1", "S1", 31, partial(lordosis, "L1"))
L4_TO_S1 = _between("Lordosis", "L4", "S1", 44, partial(lordosis, "L4"))
LARGEST_KYPHOSIS = Definition(
    name="kyphosis-max",
    view="lateral",
    code=private_code("KYPHOSIS-MAX", "Largest kyphosis from T1 to L2"),
    label="Largest kyphosis",
    brief=False,
    rank=43,
    of_film=largest_kyphosis,
)
SACRAL_SLOPE = Definition(
    name="sacral-slope",
    view="lateral",
    code=private_code("SACRAL-SLOPE", "Sacral slope"),
    label="Sacral slope",
    rank=33,
    of_film=partial(slope, SACRUM),
)
T1_SLOPE = Definition(
    name="t1-slope",
    view="lateral",
    code=private_code("T1-SLOPE", "T1 slope"),
    label="T1 slope",
    brief=False,
    rank=45,
    of_film=partial(slope, ("T1", UPPER)),
)
