"""A study as a reviewer gets it: its newest revision, with the model's own result beside each film."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

from scolio.measurements.film import FilmReport
from scolio.measurements.film_roles import best_film, settle_roles
from scolio.report.assembly import assemble
from scolio.report.study import Author, Review, StudyReport
from scolionode.review.checks import ImpossibleError
from scolionode.review.corrections import REJECTED, Versions, corrected_films, differs, rejected_films
from scolionode.review.marks import Draft
from scolionode.store import Job, Spool
from scolionode.store.records import Study
from scolionode.store.review_outcomes import record_outcome

if TYPE_CHECKING:
    from scolionode.service.node import Node


@dataclass(frozen=True)
class Case:
    study: Study
    report: StudyReport
    films: tuple[Versions, ...]
    jobs: tuple[Job | None, ...]
    """One for each film; None where its record has been deleted."""
    from_older_node: bool
    """It was stored before there were reviews, without all that a correction needs."""

    @classmethod
    def of(cls, spool: Spool, study: Study) -> "Case | None":
        """None for a study that has no report."""
        if not (revision := spool.revision(study.id, study.revision)):
            return None
        report, jobs = revision.report, tuple(map(spool.job, revision.jobs))
        automated = settle_roles(
            [(job and job.model_film) or film for job, film in zip(jobs, report.films, strict=True)]
        )
        return cls(study, report, tuple(map(_versions, report.films, automated)), jobs, not revision.fingerprint)

    def blank_draft(self) -> Draft:
        review = None if self.report.rejected else self.report.review
        return Draft(
            based_on=self.report.revision,
            risser=review.risser if review else None,
            comment=review.comment if review else "",
        )

    def preview(self, draft: Draft) -> StudyReport:
        """What approving would give, but for the comparison. Raises `ImpossibleError`."""
        films = corrected_films(self.films, draft)
        return assemble(films, self.report.model_version, review=self._review(films, draft), age=self.report.age)

    def approve(self, node: "Node", draft: Draft) -> StudyReport:
        """Raises `ImpossibleError` or `Conflict`."""
        films = corrected_films(self.films, draft)
        return self._sign(node, draft, films, self._review(films, draft))

    def reject(self, node: "Node", draft: Draft) -> StudyReport:
        """The draft's comment is the reason. Raises `ImpossibleError` or `Conflict`."""
        if not draft.comment:
            raise ImpossibleError("Say why the result is withdrawn.")
        return self._sign(node, draft, rejected_films(self.films), Review("rejected", _now(), draft.comment))

    def _review(self, films: list[FilmReport], draft: Draft) -> Review:
        changed = any(differs(film, each.automated) for film, each in zip(films, self.films, strict=True))
        verdict: Literal["approved", "corrected"] = "corrected" if changed else "approved"
        return Review(verdict, _now(), draft.comment, draft.risser)

    def _sign(self, node: "Node", draft: Draft, films: list[FilmReport], review: Review) -> StudyReport:
        report = node.revise(self.study.id, draft.based_on, films, Author("person", draft.author), review)
        before, after = _largest([each.automated for each in self.films]), _largest(films)
        moved = (
            abs(after - before) if review.verdict == "corrected" and before is not None and after is not None else None
        )
        record_outcome(node.spool.database, self.study, review.verdict, moved)
        return report


def _versions(film: FilmReport, automated: FilmReport) -> Versions:
    """A later model may have turned the film otherwise, and its landmarks then do not fit the reviewed picture."""
    fits = film.frame and automated.frame and film.frame.to_stored == automated.frame.to_stored
    return Versions(film, automated if film.reason_code == REJECTED or (film.reviewed and fits) else film)


def _largest(films: list[FilmReport]) -> float | None:
    main = best_film(films, "frontal")
    return None if main is None else films[main].max_cobb


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
