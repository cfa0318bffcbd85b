"""Which earlier films a film is set against: those of like posture, or the untreated ones."""

from collections.abc import Sequence
from itertools import groupby

from scolio.followup.comparison import Treatment
from scolio.followup.facts import DatedFilm
from scolio.image.radiograph import Posture
from scolio.measurements.film import FilmReport
from scolio.measurements.film_roles import POSTURE_UNKNOWN

_SETS_APART: tuple[Posture, ...] = ("bending", "traction", "in-brace", "supine", "sitting")


def posture(film: FilmReport) -> Posture:
    """A study's description can say what its film's own attributes do not. With no word, the patient stands."""
    stated: set[str | None] = {film.posture, "in-brace" if film.braced else None}
    if not (film.reviewed and film.posture):
        stated.update(film.conditions)
    return next((each for each in _SETS_APART if each in stated), "standing")


def has_metal(film: FilmReport) -> bool:
    return any(warning.code == "metal" for warning in film.warnings)


def baselines(today: FilmReport, measured: Sequence[DatedFilm]) -> tuple[list[list[DatedFilm]], Treatment | None]:
    """Each usable day's best films, oldest day first, and what today's film has that they do not."""
    like = [each for each in measured if posture(each.film) == posture(today)]
    if posture(today) == "in-brace" and (free := [each for each in measured if posture(each.film) == "standing"]):
        return _days([each for each in free if not has_metal(each.film)] or free)[-1:], "brace"
    if has_metal(today) and like and has_metal(like[-1].film):
        return _days([each for each in like if has_metal(each.film)]), None
    plain = [each for each in like if not has_metal(each.film)]
    return _days(plain or like), "metal" if has_metal(today) else None


def _days(films: Sequence[DatedFilm]) -> list[list[DatedFilm]]:
    days = [list(same_day) for _, same_day in groupby(films, lambda each: each.day)]
    return [[each for each in day if _rank(each) == min(map(_rank, day))] for day in days]


def _rank(each: DatedFilm) -> tuple[bool, ...]:
    codes = [warning.code for warning in each.film.warnings]
    return not each.film.reviewed, each.film.posture is None, POSTURE_UNKNOWN in codes, not each.film.whole, bool(codes)
