"""One level's upper endplate against a lower level's lower one, positive when kyphotic."""

from collections.abc import Callable

from scolio.measurements.curves import last_thoracic
from scolio.measurements.definition import DIGITS, Definition, Reading
from scolio.measurements.lines import angle_lines
from scolio.measurements.marked_film import LOWER, UPPER, MarkedFilm
from scolio.measurements.measurement import private_code
from scolio.measurements.words import rounded


def sagittal_modifier(t5_to_t12: float) -> str:
    """Lenke's: `-` under 10 degrees, `N` to 40, and `+` above."""
    return "-" if t5_to_t12 < 10 else "N" if t5_to_t12 <= 40 else "+"


def makes_structural(kyphosis: float) -> bool:
    """Lenke's rule for T2 to T5 and for T10 to L2."""
    return kyphosis >= 20


def _kyphosis(first: str, last: str, rank: int, classify: Callable[[float], object] | None = None) -> Definition:
    def kyphosis(film: MarkedFilm) -> Reading:
        # With 11 ribs there is no T12, and the last thoracic vertebra takes its place.
        levels = film.landmarks.spine.levels
        end = last_thoracic(levels) if last == "T12" and last not in levels else last
        upper, lower = (first, UPPER), (end, LOWER)
        angle = round(film.slope(upper) - film.slope(lower), DIGITS)
        lines = angle_lines(film.endplate(upper), film.endplate(lower), film.frame.shape)
        label = f"Kyphosis {first} to {end}"
        return Reading(angle, f"{rounded(angle, classify)}°", lines, film.interval(upper, lower), label)

    return Definition(
        name=f"kyphosis-{first}-{last}".lower(),
        view="lateral",
        code=private_code(f"KYPHOSIS-{first}-{last}", f"Kyphosis from {first} to {last}"),
        label=f"Kyphosis {first} to {last}",
        brief=first == "T5",
        rank=rank,
        of_film=kyphosis,
    )


T5_TO_T12 = _kyphosis("T5", "T12", 30, sagittal_modifier)
T1_TO_T12 = _kyphosis("T1", "T12", 40)
T2_TO_T5 = _kyphosis("T2", "T5", 41, makes_structural)
T10_TO_L2 = _kyphosis("T10", "L2", 42, makes_structural)
