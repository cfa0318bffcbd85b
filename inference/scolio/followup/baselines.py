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
    stated: set[str | None] = {film.posture, "in-brace" if film.braced else None, *film.conditions}
    return next((each for each in _SETS_APART if each in stated), "standing")


def baselines(today: FilmReport, measured: Sequence[DatedFilm]) -> tuple[list[list[DatedFilm]], Treatment | None]:
    """Each usable day's best films, oldest day first, and what today's film has that they do not."""
    like = [each for each in measured if posture(each.film) == posture(today)]
    if posture(today) == "in-brace" and (free := [each for each in measured if posture(each.film) == "standing"]):
        return _days([each for each in free if not each.film.has_metal] or free)[-1:], "brace"
    if today.has_metal and like and like[-1].film.has_metal:
        return _days([each for each in like if each.film.has_metal]), None
    plain = [each for each in like if not each.film.has_metal]
    return _days(plain or like), "metal" if today.has_metal else None


def _days(films: Sequence[DatedFilm]) -> list[list[DatedFilm]]:
    days = [list(same_day) for _, same_day in groupby(films, lambda each: each.day)]
    return [[each for each in day if rank(each) == min(map(rank, day))] for day in days]


def rank(each: DatedFilm) -> tuple[bool, ...]:
    """Of one day's films, the least is the best."""
    film = each.film
    return (
        not is_corrected(each),
        film.posture is None,
        film.warns(POSTURE_UNKNOWN),
        not film.whole,
        bool(film.warnings),
    )


def is_corrected(dated: DatedFilm) -> bool:
    """A person has moved the model's marks, which is more than signing them."""
    facts = dated.study.films[dated.index]
    return facts.person is not None and facts.person.vertebrae != facts.model.vertebrae
