"""A study's report from its facts. Every report is put together here, and nothing patches one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from scolio.followup.comparison import PROGRESSION, Comparison
from scolio.followup.facts import DatedFilm, StudyFacts
from scolio.followup.rule import FollowUp, follow_up
from scolio.measurements.anatomy import CurveName
from scolio.measurements.catalogue import OF_STUDY, label_of, text_finding
from scolio.measurements.correction import corrections, straightening
from scolio.measurements.film import FilmReport
from scolio.measurements.film_roles import best_film, settle_roles
from scolio.measurements.findings import ADULT, planning_vertebrae, srs_schwab, wedged_vertebra
from scolio.measurements.lenke import lenke_type
from scolio.measurements.marked_film import MissingError
from scolio.measurements.measure_film import remeasured
from scolio.measurements.measurement import Measurement, Omission, TextFinding
from scolio.measurements.words import capital, curve_name, lasting_name, plane_text, rounded
from scolio.report.alerts import READER_ERROR
from scolio.report.cautions import cautions
from scolio.report.impression import impression
from scolio.report.study import Author, Review, StudyReport

_JUNCTIONAL_KYPHOSIS = 10.0
"""Degrees that the angle must reach, and must have gained since before surgery."""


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
        follow_up(study, others, settings.threshold),
        age=study.filing.age,
        sex=study.filing.patient.sex or None,
        risser=study.risser,
        comment=study.comment,
        template=settings.template,
    )


def compared_film(report: StudyReport, others: Iterable[StudyFacts]) -> FilmReport | None:
    """The earlier film that the report is set against."""
    prior = report.comparison.prior if report.comparison and not report.comparison.reason else None
    films = (DatedFilm(study, index) for study in others for index in range(len(study.films)))
    return next((each.film for each in films if each.reference == prior), None)


def assemble(
    films: Sequence[FilmReport],
    model_version: str,
    earlier: FollowUp | Comparison | None = None,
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
    earlier = earlier if isinstance(earlier, FollowUp) else FollowUp(earlier)
    films = list(settle_roles(films))
    main, lateral = best_film(films, "frontal"), best_film(films, "lateral")
    films = [_named(film, earlier.names if index == main else ()) for index, film in enumerate(films)]
    results: list[Measurement | TextFinding | Omission] = []
    if lateral is not None:
        films[lateral] = _instrumented_as(films[lateral], None if main is None else films[main])
        results += _junctional_kyphosis(films[lateral], earlier.lateral_before_surgery)
    if main is not None:
        results += corrections(films, main)
        results += _since_earlier_visits(earlier, films[main], main)
        results += _classes(films, films[main], None if lateral is None else films[lateral], age)
    if review and review.verdict != "rejected":
        risser, comment = review.risser, review.comment
    if risser is not None:
        results.append(text_finding("risser", str(risser)))
    report = StudyReport(
        model_version=model_version,
        revision=revision,
        author=author or Author("model", model_version),
        review=review,
        comment=comment,
        age=age,
        sex=sex,
        films=tuple(films),
        main_film=main,
        lateral_film=lateral,
        measurements=tuple(each for each in results if isinstance(each, Measurement)),
        findings=tuple(each for each in results if isinstance(each, TextFinding)),
        omitted=tuple(each for each in results if isinstance(each, Omission)),
        comparison=earlier.comparison,
        history=earlier.history,
        impression="",
    )
    report = replace(report, cautions=cautions(report))
    return replace(report, impression=impression(report, template))


def _named(film: FilmReport, names: Sequence[CurveName]) -> FilmReport:
    """With no `names`, each curve's apex names it, whatever an earlier revision called it."""
    curves = [replace(curve, name=names[index] if names else None) for index, curve in enumerate(film.curves)]
    curves = [replace(curve, name=lasting_name(curve)) for curve in curves]
    measurements = (
        replace(each, label=capital(curve_name(curves[each.curve])))
        if each.name == "cobb" and each.curve is not None
        else each
        for each in film.measurements
    )
    return replace(film, curves=tuple(curves), measurements=tuple(measurements))


def _instrumented_as(film: FilmReport, other: FilmReport | None) -> FilmReport:
    """A lateral film that has no instrumented levels of its own takes those of another film."""
    if film.instrumented or not film.vertebrae or not (other and other.instrumented):
        return film
    return remeasured(film, replace(film.landmarks(), instrumented=other.landmarks().instrumented))


def _junctional_kyphosis(lateral: FilmReport, before_surgery: FilmReport | None) -> Iterator[TextFinding]:
    now = lateral.measurement("proximal-junctional-angle")
    then = _instrumented_as(before_surgery, lateral).measurement(now.name) if now and before_surgery else None
    if now and then and min(now.value, now.value - then.value) - (now.interval or READER_ERROR) >= _JUNCTIONAL_KYPHOSIS:
        sentence = f"Proximal junctional kyphosis, {now.text}, from {then.text} before surgery."
        yield text_finding("junctional-kyphosis", now.text, sentence)


def _since_earlier_visits(earlier: FollowUp, film: FilmReport, index: int) -> Iterator[Measurement]:
    """The correction in a brace and by surgery, and the gain in height."""
    comparison = earlier.comparison
    for change in comparison.curves if comparison and comparison.treatment == "brace" else ():
        if change.correction is not None:
            then, now = change.history[-2:]
            share = straightening("brace-correction", change.name, then.quoted, max(now.quoted, 0))
            yield replace(share, film=index, curve=change.curve, brief=False)
    for place, (curve, before) in enumerate(zip(film.curves, earlier.before_surgery, strict=False)):
        if before is not None:
            share = straightening("surgical-correction", lasting_name(curve), before, curve.cobb)
            yield replace(share, film=index, curve=place, brief=False)
    for height in comparison.measurements if comparison else ():
        if height.rate is not None and height.plane:
            name, text = (
                height.name.replace("height", "height-gain"),
                f"{rounded(height.rate)} mm a year since {height.prior_date}",
            )
            yield Measurement(
                name=name,
                value=height.rate,
                unit="mm/a",
                code=OF_STUDY[name],
                label=label_of(height.name).replace("Height", "Height gain"),
                text=f"{text} ({plane_text(height.plane)})",
                plane=height.plane,
                film=index,
                brief=False,
            )


def _classes(
    films: Sequence[FilmReport], main: FilmReport, lateral: FilmReport | None, age: float | None
) -> Iterator[TextFinding | Omission]:
    if (age or 0) >= ADULT:
        yield from filter(None, [srs_schwab(main, lateral)])
    elif main.curves and not main.has_metal and not main.bent and any(film.posture == "bending" for film in films):
        try:
            yield lenke_type(films, main, lateral)
        except MissingError as error:
            yield Omission("lenke", str(error))
    yield from planning_vertebrae(main)
    frontal = (film for film in (main, *films) if film.view == "frontal")
    if wedged := next(filter(None, map(wedged_vertebra, frontal)), None):
        yield wedged
