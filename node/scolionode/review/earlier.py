"""The patient's earlier films that the editor shows beside today's."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import get_args

from scolio.followup.eligibility import earlier_visits
from scolio.followup.facts import DatedFilm
from scolio.image.radiograph import View
from scolio.measurements.film import FilmReport
from scolio.measurements.film_roles import best_film
from scolionode.review.case import Case
from scolionode.store.records import Film


@dataclass(frozen=True)
class EarlierFilm:
    stored: Film
    report: FilmReport
    day: date


def earlier_films(case: Case) -> dict[View, EarlierFilm]:
    """For each view, the film that the report compares with, or else the latest that was measured."""
    comparison = case.proposed.comparison
    prior = comparison.prior if comparison else None
    found = {}
    for view in get_args(View):
        if films := list(_measured(case, view)):
            film = max(films, key=lambda film: (film.reference == prior, film.day))
            facts = film.study.films[film.index]
            stored = next(each for each in case.seen.earlier_films if each.facts is facts)
            found[view] = EarlierFilm(stored, film.film, film.day)
    return found


def _measured(case: Case, view: View) -> Iterator[DatedFilm]:
    for visit in earlier_visits(case.seen.facts, case.seen.earlier)[0]:
        if (index := best_film(visit.settled, view)) is not None and not visit.settled[index].never_prior:
            yield DatedFilm(visit, index)
