"""A study as a reviewer gets it: its facts, and the report that they give with a draft's changes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal

from scolio.followup.facts import FilmFacts, StudyFacts
from scolio.measurements.film import FilmReport
from scolio.measurements.film_roles import best_film, settle_roles
from scolio.report.assembly import ReportSettings, derive
from scolio.report.signature import signed_content
from scolio.report.study import Author, Review, StudyReport
from scolionode.review.checks import ImpossibleError
from scolionode.review.corrections import Versions, corrected_films, differs
from scolionode.review.draft import Draft, Work, merged
from scolionode.review.marks import Marks
from scolionode.store.errors import Conflict
from scolionode.store.publishing import Signing
from scolionode.store.reading import digest_of
from scolionode.store.records import Snapshot, Study


@dataclass(frozen=True)
class Case:
    """Of a study that has a standing report."""

    seen: Snapshot
    settings: ReportSettings

    @property
    def study(self) -> Study:
        return self.seen.study

    @property
    def report(self) -> StudyReport:
        """The one that stands. The facts may since have come to give another: see `proposed`."""
        return self.seen.standing[-1].report

    @cached_property
    def proposed(self) -> StudyReport:
        """What approving would give with no change."""
        return derive(self._facts(self._unchanged()), self.seen.earlier, self.settings)

    @cached_property
    def films(self) -> tuple[Versions, ...]:
        """In the order of the snapshot's."""
        facts = self.seen.facts.films
        newest = settle_roles([film.person or film.model for film in facts])
        automated, repeats, versions = settle_roles([film.model for film in facts]), Counter[str](), []
        for film, now, model in zip(self.seen.films, newest, automated, strict=True):
            repeats[uid := now.uid or ""] += 1
            # A later model may have turned the film otherwise, and its marks then do not fit the reviewed picture.
            fits = now.frame and model.frame and now.frame.to_stored == model.frame.to_stored
            key = uid if repeats[uid] == 1 else f"{uid} {repeats[uid]}"
            signed = Marks.model_validate_json(film.marks) if film.marks and film.facts.person else None
            versions.append(
                Versions(key, now, model if film.facts.person and fits else now, film.facts.rejection, signed)
            )
        return tuple(versions)

    @cached_property
    def digest(self) -> str:
        """Of all that a draft's report follows from, beside the draft."""
        return digest_of(self.seen.basis, signed_content(self.proposed))

    @cached_property
    def start(self) -> Work:
        """What a reviewer with no draft finds."""
        films = {film.key: film.marks for film in self.films if film.editable}
        return Work(films=films, risser=self.study.risser, comment=self.study.comment)

    def blank_draft(self) -> Draft:
        return self.draft_of({})

    def draft_of(self, films: Mapping[str, Marks]) -> Draft:
        changed = {key: marks for key, marks in films.items() if marks != self.start.films.get(key, marks)}
        base = self.start.model_copy(update={"films": {key: self.start.films[key] for key in changed}})
        return self._unchanged().model_copy(update={"seen": self.digest, "films": changed, "base": base})

    def carried_over(self, draft: Draft, other: Draft | None = None) -> Draft:
        """The draft's changes, made to the study as it is now, and after those of the `other` one."""
        work = self.start
        if other and (saved := draft.last_saved):
            draft = draft.model_copy(
                update={"base": saved.model_copy(update={"films": draft.base.films | saved.films})}
            )
        for each in filter(None, (other, draft)):
            work = merged(self.with_notes(each), work)
        kept = {"risser": work.risser, "comment": work.comment, "author": draft.author, "stamp": draft.stamp}
        return self.draft_of(work.films).model_copy(update=kept)

    def with_notes(self, draft: Draft) -> Draft:
        """A draft that does not mention the Risser grade or the comment leaves it as it is."""
        unset = {"risser", "comment"} - draft.model_fields_set
        notes = {name: getattr(self.study, name) for name in unset}
        return draft.model_copy(update=notes | {"base": draft.base.model_copy(update=notes)})

    def is_current(self, draft: Draft) -> bool:
        """Whether the draft's author was shown what signing it would give."""
        unchanged = (
            draft.seen == self.digest if draft.seen else signed_content(self.proposed) == signed_content(self.report)
        )
        return unchanged and draft.based_on == self.report.revision

    def preview(self, draft: Draft) -> StudyReport:
        """What approving would give, but for the signature. Raises `ImpossibleError`."""
        draft = self.with_notes(draft)
        if not draft.films and (draft.risser, draft.comment) == (self.study.risser, self.study.comment):
            return self.proposed
        return derive(self._facts(draft), self.seen.earlier, self.settings)

    def approval(self, draft: Draft, user: str, address: str | None = None) -> Signing:
        """A rejected film stays so, unless the draft's marks take that back. Raises `ImpossibleError` or `Conflict`."""
        return self._signing(draft, self._facts(draft), user, address)

    def rejection(self, draft: Draft, user: str, address: str | None = None) -> Signing:
        """The draft's comment is the reason. Raises `ImpossibleError` or `Conflict`."""
        if not draft.comment:
            raise ImpossibleError("Say why the result is withdrawn.")
        pairs = zip(self.seen.facts.films, self.films, strict=True)
        films = tuple(
            film if each.start.status == "skipped" else replace(film, rejection=draft.comment) for film, each in pairs
        )
        return self._signing(
            draft.model_copy(update={"films": {}}), replace(self.seen.facts, films=films), user, address
        )

    def _unchanged(self) -> Draft:
        return Draft(based_on=self.report.revision, risser=self.study.risser, comment=self.study.comment)

    def _facts(self, draft: Draft) -> StudyFacts:
        draft = self.with_notes(draft)
        pairs = zip(self.seen.facts.films, corrected_films(self.films, draft), strict=True)
        films = tuple(FilmFacts(film.model, film.reference, signed) if signed else film for film, signed in pairs)
        return replace(self.seen.facts, films=films, risser=draft.risser, comment=draft.comment)

    def _signing(self, draft: Draft, facts: StudyFacts, user: str, address: str | None) -> Signing:
        if not self.is_current(draft):
            raise Conflict("The study has changed since you opened it.")
        report, automated = derive(facts, self.seen.earlier, self.settings), [each.automated for each in self.films]
        changed = any(differs(film, model) for film, model in zip(facts.settled, automated, strict=True))
        verdict: Literal["approved", "corrected"] = "corrected" if changed else "approved"
        now, reasons = datetime.now(UTC).replace(microsecond=0), (film.rejection for film in facts.films)
        review = Review(verdict, now, facts.comment, facts.risser)
        if report.rejected:
            review = Review("rejected", now, next(filter(None, reasons), ""))
        outcome, correction = _outcome(facts.settled, automated, rejected=report.rejected)
        drawn = (draft.films.get(each.key) for each in self.films)
        return Signing(
            report=replace(
                report, revision=self.study.revision + 1, author=Author("person", draft.author), review=review
            ),
            films=facts.films,
            marks=[
                new.model_dump_json() if new and fact.rejection is None else film.marks
                for new, fact, film in zip(drawn, facts.films, self.seen.films, strict=True)
            ],
            risser=facts.risser,
            comment=facts.comment,
            outcome=outcome,
            correction=correction,
            user=user,
            address=address,
        )


def _outcome(
    signed: Sequence[FilmReport], automated: Sequence[FilmReport], *, rejected: bool
) -> tuple[str, float | None]:
    """How well the model did, and by how many degrees the largest angle of its main film was corrected."""
    if all(film.status != "measured" for film in automated):
        return "unmeasured", None
    if rejected:
        return "rejected", None
    pairs = list(zip(signed, automated, strict=True))
    moved = [film.status == "measured" and not Marks.of(film).lies_as(Marks.of(model)) for film, model in pairs]
    main = best_film(automated, "frontal")
    after, before = (None, None) if main is None or not moved[main] else (film.max_cobb for film in pairs[main])
    return "corrected" if any(moved) else "approved", None if after is None or before is None else abs(after - before)
