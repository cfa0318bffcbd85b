"""All that is known of a study. Its report follows from these facts, and those of earlier studies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from pydicom import Dataset

from scolio.followup.comparison import Reference
from scolio.followup.identity import merged
from scolio.image.patient import Filing, filing_of
from scolio.image.values import text
from scolio.measurements.film import REJECTED, FilmReport
from scolio.measurements.film_roles import best_film, settle_roles

NOWHERE = Reference("", "", "", "")
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
_ABOUT_THE_FILM = ("source", "uid", "model_version", "runtime", "view", "posture", "conditions", "frame")


@dataclass(frozen=True)
class FilmFacts:
    model: FilmReport
    """What the model made of the film."""
    reference: Reference = NOWHERE
    person: FilmReport | None = None
    """What follows from the marks that a person has signed, whether or not they moved any."""
    rejection: str | None = None
    """Why a person has withdrawn the film's result."""

    @property
    def current(self) -> FilmReport:
        film = self.person or self.model
        if self.rejection is None:
            return film
        refusal = FilmReport(status="refused", reason_code=REJECTED, reason=self.rejection, reviewed=True)
        return replace(refusal, **{name: getattr(film, name) for name in _ABOUT_THE_FILM})


@dataclass(frozen=True)
class StudyFacts:
    filing: Filing
    films: tuple[FilmFacts, ...]
    risser: int | None = None
    comment: str = ""

    @cached_property
    def settled(self) -> tuple[FilmReport, ...]:
        """The films as the report lists them."""
        return settle_roles([film.current for film in self.films])

    @cached_property
    def main(self) -> "DatedFilm":
        """Of a study with no measured frontal film, a rejected one, or else the first."""
        rejected = (index for index, film in enumerate(self.films) if film.rejection is not None)
        index = best_film(self.settled, "frontal")
        return DatedFilm(self, next(rejected, 0) if index is None else index)


@dataclass(frozen=True)
class DatedFilm:
    """One film of a study, as follow-up compares it."""

    study: StudyFacts
    index: int

    @property
    def film(self) -> FilmReport:
        return self.study.settled[self.index]

    @property
    def reference(self) -> Reference:
        return self.study.films[self.index].reference

    @property
    def day(self) -> date:
        assert self.study.filing.day
        return self.study.filing.day


def facts_of(films: Sequence[FilmReport], headers: Sequence[Dataset | None]) -> StudyFacts:
    """Of films that the model has just measured. A picture has no header."""
    filings = [filing_of(header) for header in headers if header is not None]
    references = (NOWHERE if header is None else reference_of(header) for header in headers)
    return StudyFacts(merged(filings) if filings else Filing(), tuple(map(FilmFacts, films, references)))


def reference_of(instance: Dataset) -> Reference:
    return Reference(*(text(instance, keyword) for keyword in _UIDS))
