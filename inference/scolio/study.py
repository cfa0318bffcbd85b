"""The report of one study. The node stores it, and every output renders it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from pydantic import TypeAdapter

from scolio.followup.comparison import Comparison
from scolio.impression import impression
from scolio.measurements.catalogue import RISSER
from scolio.measurements.correction import corrections, straightening
from scolio.measurements.film import FilmReport
from scolio.measurements.film_roles import best_film, settle_roles
from scolio.measurements.lenke import lenke_type
from scolio.measurements.marked_film import MissingError
from scolio.measurements.measurement import Measurement, Omission, TextFinding


@dataclass(frozen=True)
class Author:
    kind: Literal["model", "person"]
    name: str


@dataclass(frozen=True)
class Review:
    """A person's verdict on a study. The report's author is that person."""

    verdict: Literal["approved", "corrected", "rejected"]
    at: datetime
    comment: str = ""
    """For a rejection, the reason."""
    risser: int | None = None


@dataclass(frozen=True, kw_only=True)
class StudyReport:
    """A revision never changes: a late film, a re-run or a correction makes the next one. It names no patient."""

    report_version: Literal[1] = field(default=1, repr=False)
    model_version: str
    revision: int = 1
    author: Author
    review: Review | None = None
    age: float | None = None
    """The patient's, in years on the day of the study."""
    films: tuple[FilmReport, ...]
    """One for every input."""
    main_film: int | None = None
    """The index of the frontal film that the impression and the comparison are about."""
    lateral_film: int | None = None
    """The index of the lateral film that the impression is about."""
    measurements: tuple[Measurement, ...] = ()
    """Those that need several films."""
    findings: tuple[TextFinding, ...] = ()
    """The Lenke type and the Risser grade."""
    omitted: tuple[Omission, ...] = field(default=(), repr=False)
    comparison: Comparison | None = None
    impression: str
    """The text that a radiologist would paste. Lines end with a line feed, but for the last."""

    @property
    def rejected(self) -> bool:
        return self.review is not None and self.review.verdict == "rejected"

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that `scolionode report --json` prints."""
        return _JSON.dump_python(self, mode="json") | {"comparison": self.comparison and self.comparison.to_dict()}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "StudyReport":
        """The inverse of `to_dict`. Unknown keys are ignored."""
        return _JSON.validate_python(data)


_JSON = TypeAdapter(StudyReport)


def assemble(
    films: Sequence[FilmReport],
    model_version: str,
    comparison: Comparison | None = None,
    *,
    revision: int = 1,
    author: Author | None = None,
    review: Review | None = None,
    age: float | None = None,
    template: str | None = None,
) -> StudyReport:
    """A study's report from its measured films. `template` is the text of a site's own impression template."""
    films = settle_roles(films)
    main, lateral = best_film(films, "frontal"), best_film(films, "lateral")
    results: list[Measurement | TextFinding | Omission] = []
    if main is not None:
        results += corrections(films, main)
        results += _brace_corrections(comparison, main)
        if films[main].curves:
            try:
                results.append(lenke_type(films, films[main], None if lateral is None else films[lateral]))
            except MissingError as error:
                results.append(Omission("lenke", str(error)))
    if review and review.risser is not None:
        results.append(TextFinding(name="risser", code=RISSER, label="Risser grade", text=str(review.risser)))
    report = StudyReport(
        model_version=model_version,
        revision=revision,
        author=author or Author("model", model_version),
        review=review,
        age=age,
        films=films,
        main_film=main,
        lateral_film=lateral,
        measurements=tuple(each for each in results if isinstance(each, Measurement)),
        findings=tuple(each for each in results if isinstance(each, TextFinding)),
        omitted=tuple(each for each in results if isinstance(each, Omission)),
        comparison=comparison,
        impression="",
    )
    return replace(report, impression=impression(report, template))


def _brace_corrections(comparison: Comparison | None, main: int) -> Iterator[Measurement]:
    """Against the last film out of the brace, when that is an earlier study's."""
    for change in comparison.curves if comparison and comparison.treatment == "brace" else ():
        if change.correction is not None and change.prior_cobb is not None and change.cobb is not None:
            where = f"{change.upper_end} to {change.lower_end}"
            share = straightening("brace-correction", where, change.prior_cobb, change.cobb)
            yield replace(share, film=main, curve=change.curve)
