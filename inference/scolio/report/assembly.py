"""A study's report from its facts. Every report is put together here, and nothing patches one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from scolio.followup.comparison import PROGRESSION, Comparison
from scolio.followup.facts import StudyFacts
from scolio.followup.rule import compare
from scolio.measurements.catalogue import RISSER
from scolio.measurements.correction import corrections, straightening
from scolio.measurements.film import FilmReport
from scolio.measurements.film_roles import best_film, settle_roles
from scolio.measurements.lenke import lenke_type
from scolio.measurements.marked_film import MissingError
from scolio.measurements.measurement import Measurement, Omission, TextFinding
from scolio.report.cautions import cautions
from scolio.report.impression import impression
from scolio.report.study import Author, Review, StudyReport


@dataclass(frozen=True)
class ReportSettings:
    template: str | None = None
    """The text of a site's own template for the impression."""
    threshold: float = PROGRESSION
    """Degrees from which a rise is possible progression."""


def derive(study: StudyFacts, others: Iterable[StudyFacts] = (), settings: ReportSettings | None = None) -> StudyReport:
    """The unsigned report, as revision 1. It is a pure function. `others` may hold any studies, in any order."""
    settings = settings or ReportSettings()
    return assemble(
        study.settled,
        study.films[study.main.index].model.model_version,
        compare(study, others, settings.threshold),
        age=study.filing.age,
        sex=study.filing.patient.sex or None,
        risser=study.risser,
        comment=study.comment,
        template=settings.template,
    )


def compared_film(report: StudyReport, others: Iterable[StudyFacts]) -> FilmReport | None:
    """The earlier film that the report's curves are set against."""
    prior = report.comparison.prior if report.comparison and not report.comparison.reason else None
    return next((each.main.film for each in others if each.main.reference == prior), None)


def assemble(
    films: Sequence[FilmReport],
    model_version: str,
    comparison: Comparison | None = None,
    *,
    revision: int = 1,
    author: Author | None = None,
    review: Review | None = None,
    age: float | None = None,
    sex: str | None = None,
    risser: int | None = None,
    comment: str = "",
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
    if review and review.verdict != "rejected":
        risser, comment = review.risser, review.comment
    if risser is not None:
        results.append(TextFinding(name="risser", code=RISSER, label="Risser grade", text=str(risser)))
    report = StudyReport(
        model_version=model_version,
        revision=revision,
        author=author or Author("model", model_version),
        review=review,
        comment=comment,
        age=age,
        sex=sex,
        films=films,
        main_film=main,
        lateral_film=lateral,
        measurements=tuple(each for each in results if isinstance(each, Measurement)),
        findings=tuple(each for each in results if isinstance(each, TextFinding)),
        omitted=tuple(each for each in results if isinstance(each, Omission)),
        comparison=comparison,
        impression="",
    )
    return replace(report, cautions=cautions(report), impression=impression(report, template))


def _brace_corrections(comparison: Comparison | None, main: int) -> Iterator[Measurement]:
    """Against the last film out of the brace, when that is an earlier study's."""
    for change in comparison.curves if comparison and comparison.treatment == "brace" else ():
        if change.correction is not None and change.prior_cobb is not None and change.cobb is not None:
            where = f"{change.upper_end} to {change.lower_end}"
            share = straightening("brace-correction", where, change.prior_cobb, change.cobb)
            yield replace(share, film=main, curve=change.curve)
