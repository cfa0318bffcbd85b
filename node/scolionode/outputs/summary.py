"""What the picture, the presentation states and the PDF say, and in which order. The numbers' words are scolio's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from scolio.followup.comparison_words import headline, rises
from scolio.image.own_results import PRODUCT
from scolio.measurements.catalogue import label_of
from scolio.measurements.film import FilmReport
from scolio.measurements.measurement import Measurement, Omission
from scolio.measurements.words import capital, film_title
from scolio.report.study import StudyReport
from scolionode.dicom.identity import VERSION
from scolionode.outputs.wording import DISCLAIMER, NOTICE

_STANDINGS = {"approved": "Reviewed and approved", "corrected": "Reviewed and corrected", "rejected": "Withdrawn"}
_ABOUT_THE_MODEL = "few-training-films"
"""This warning holds for every film of its view. If it marked them all, it would hide those about one film."""
_SEXES = {"M": "Male", "F": "Female", "O": "Other sex"}
_FOR_THE_SURGEON = ("stable-vertebra", "last-touched-vertebra")


@dataclass(frozen=True)
class Row:
    label: str
    value: str
    detail: str = ""
    measurement: Measurement | None = None


@dataclass(frozen=True)
class Section:
    title: str
    rows: tuple[Row, ...]
    notes: tuple[str, ...] = ()
    film: int | None = None


def standing(report: StudyReport) -> str:
    """Who answers for the numbers. After a review it ends with `by`, and the reviewer's name is to follow."""
    if report.review is None:
        return NOTICE
    return f"{_STANDINGS[report.review.verdict]} on {report.review.at.astimezone():%Y-%m-%d} by"


def signature(report: StudyReport) -> str:
    """The standing and the reviewer as one sentence."""
    return f"{standing(report)} {report.author.name}." if report.review else f"{NOTICE}."


def age_and_sex(report: StudyReport) -> str:
    """Such as `Female, 13 years`. Empty when neither is known."""
    age = None
    if report.age is not None:
        age = f"{int(report.age)} years" if report.age >= 2 else f"{int(report.age * 12)} months"
    return ", ".join(filter(None, [_SEXES.get(report.sex or ""), age]))


def progression(report: StudyReport) -> tuple[str, str] | None:
    """For a banner: the verdict, if it is a rise, and what has risen."""
    comparison = report.comparison
    if report.rejected or not comparison or comparison.verdict not in ("progression", "doubtful"):
        return None
    return headline(comparison), rises(comparison)


def comment(report: StudyReport) -> str:
    """The reviewer's. A rejection's is already in the impression."""
    return "" if report.rejected else report.comment.strip()


def ranked(report: StudyReport) -> list[int]:
    """The indices of the measured films: the main one, the lateral one, and then the others."""
    measured = [index for index, film in enumerate(report.films) if film.status == "measured"]
    return sorted(measured, key=lambda index: (index != report.main_film, index != report.lateral_film))


def title(report: StudyReport, index: int) -> str:
    """A measured film's. Films that would have the same title are numbered."""
    name = film_title(report.films[index])
    alike = [each for each in ranked(report) if film_title(report.films[each]) == name]
    return f"{name} ({alike.index(index) + 1})" if len(alike) > 1 else name


def short_list(film: FilmReport) -> list[Measurement]:
    """The measurements for a short table. With no curve, the largest angle stands in for one."""
    listed = [each for each in film.measurements if each.brief or (each.name == "max-cobb" and not film.curves)]
    # The balance of a trunk that is being bent or pulled means nothing.
    return [each for each in listed if each.unit == "deg" or not film.bent]


def sections(report: StudyReport, *, brief: bool) -> Iterator[Section]:
    """The table. Where a bent film has given a flexibility, that stands for the film's own curves in a brief one."""
    if report.rejected:
        return
    carried = {each.basis.film for each in report.measurements if each.basis} if brief else set()
    for index in (index for index in ranked(report) if index not in carried):
        film = report.films[index]
        whole = not brief and index in (report.main_film, report.lateral_film) and not film.bent
        rows = [Row("Instrumented", levels)] if (levels := instrumented(film)) else []
        rows += [_row(each, film) for each in (film.measurements if whole else short_list(film))]
        yield Section(title(report, index), tuple(rows), omissions(film.omitted) if whole else (), index)
    findings = [each for each in report.findings if not (brief and each.name in _FOR_THE_SURGEON)]
    rows = [Row(each.label, each.text) for each in report.measurements if each.brief or not brief]
    rows += [Row(each.label, each.text) for each in findings]
    notes = (
        () if brief else (*(" ".join(each.reasons) for each in findings if each.reasons), *omissions(report.omitted))
    )
    if rows or notes:
        yield Section("Whole study", tuple(rows), notes)


def instrumented(film: FilmReport) -> str | None:
    return f"{film.instrumented.upper} to {film.instrumented.lower}" if film.instrumented else None


def omissions(omitted: Iterable[Omission]) -> tuple[str, ...]:
    """One sentence for each reason, with all that it kept from being measured."""
    names: dict[str, list[str]] = {}
    for each in omitted:
        names.setdefault(each.reason, []).append(label_of(each.name))
    return tuple(f"Left out: {', '.join(found)}. {reason}" for reason, found in names.items())


def has_warning(report: StudyReport, film: FilmReport) -> bool:
    """One that is about this film, and that no signature has answered."""
    return bool(report.shown_cautions) and any(warning.code != _ABOUT_THE_MODEL for warning in film.warnings)


def follow_up(report: StudyReport) -> list[str]:
    """The comparison's sentences that neither the impression nor the cautions hold."""
    sentences = report.comparison.sentences if report.comparison and not report.rejected else ()
    said = " ".join((report.impression, *report.shown_cautions))
    return [sentence for sentence in sentences if sentence not in said]


def unmeasured(report: StudyReport) -> list[str]:
    """Why films were skipped or not measured, where neither the impression nor the cautions say."""
    reasons = [(film.status == "skipped", film.reason or "") for film in report.films if film.status != "measured"]
    return [
        f"{_films(reasons.count((skipped, reason)))} {'skipped' if skipped else 'not measured'}. {reason}"
        for skipped, reason in dict.fromkeys(reasons)
        if reason not in " ".join((report.impression, *report.shown_cautions))
    ]


def footer(report: StudyReport) -> list[str]:
    runtime = next((f", {film.runtime}" for film in report.films if film.runtime), "")
    revision = f"Revision {report.revision}, which supersedes the earlier ones." if report.revision > 1 else ""
    return [*filter(None, [revision]), f"{PRODUCT} {VERSION}, model {report.model_version}{runtime}", f"{DISCLAIMER}."]


def _row(measurement: Measurement, film: FilmReport) -> Row:
    details = []
    if measurement.name == "cobb" and measurement.curve is not None:
        curve = film.curves[measurement.curve]
        details = [f"{curve.upper_end} to {curve.lower_end}, apex {curve.apex}"]
        details += ["major"] * (curve.major and len(film.curves) > 1 and film.posture != "bending")
    if measurement.interval is not None:
        details.append(f"±{measurement.interval:.0f}{'°' if measurement.unit == 'deg' else f' {measurement.unit}'}")
    return Row(measurement.label, measurement.text, capital(" · ".join(details)), measurement)


def _films(count: int) -> str:
    return "1 film was" if count == 1 else f"{count} films were"
