"""What the picture, the presentation states and the PDF say, and in which order. The numbers' words are scolio's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from scolio.image.own_results import PRODUCT
from scolio.measurements.catalogue import all_codes, film_definitions
from scolio.measurements.film import FilmReport
from scolio.measurements.measurement import Measurement, Omission
from scolio.measurements.words import capital, film_title, uncapital
from scolio.report.study import StudyReport
from scolionode.dicom.identity import VERSION
from scolionode.outputs.wording import DISCLAIMER, NOTICE

_STANDINGS = {"approved": "Reviewed and approved", "corrected": "Reviewed and corrected", "rejected": "Withdrawn"}
_ABOUT_THE_MODEL = "few-training-films"
"""This warning holds for every film of its view. Under a banner it would hide those that are about one film."""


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
    return f"{_STANDINGS[report.review.verdict]} on {report.review.at:%Y-%m-%d} by"


def signature(report: StudyReport) -> str:
    """The standing and the reviewer as one sentence."""
    return f"{standing(report)} {report.author.name}." if report.review else f"{NOTICE}."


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
    return [each for each in listed if each.unit == "deg" or film.posture not in ("bending", "traction")]


def sections(report: StudyReport, *, brief: bool) -> Iterator[Section]:
    """The table. Where a bent film has given a flexibility, that stands for the film's own curves."""
    if report.rejected:
        return
    carried = {each.basis.film for each in report.measurements if each.basis}
    for index in (index for index in ranked(report) if index not in carried):
        film = report.films[index]
        whole = not brief and index in (report.main_film, report.lateral_film)
        rows = [_row(each, film) for each in (film.measurements if whole else short_list(film))]
        wanted = {each.name for each in film_definitions() if each.brief or not brief}
        omitted = [each for each in film.omitted if each.name in wanted and film.posture != "bending"]
        yield Section(title(report, index), tuple(rows), omissions(omitted), index)
    rows = [Row(each.label, each.text) for each in report.measurements]
    rows += [Row(each.label, each.text) for each in report.findings]
    notes = tuple(" ".join(each.reasons) for each in report.findings if each.reasons)
    # A lone film has no Lenke type, and a short table need not say so.
    notes += omissions(report.omitted) if len(ranked(report)) > 1 or not brief else ()
    if rows or notes:
        yield Section("Whole study", tuple(rows), notes)


def omissions(omitted: Iterable[Omission]) -> tuple[str, ...]:
    """One sentence for each reason, with all that it kept from being measured."""
    labels = {name: code.meaning for name, code in all_codes().items()}
    labels |= {each.name: each.label for each in film_definitions()}
    names: dict[str, list[str]] = {}
    for each in omitted:
        names.setdefault(each.reason, []).append(labels.get(each.name, each.name))
    return tuple(f"Left out: {', '.join(found)}. {reason}" for reason, found in names.items())


def is_doubted(film: FilmReport) -> bool:
    return any(warning.code != _ABOUT_THE_MODEL for warning in film.warnings)


def warnings(report: StudyReport) -> list[str]:
    """Those that the impression lacks, as one from a site's template may."""
    films = [] if report.rejected else ranked(report)
    return [
        f"{title(report, index)}: {uncapital(warning.message)}" if len(films) > 1 else warning.message
        for index in films
        for warning in report.films[index].warnings
        if warning.message[1:] not in report.impression
    ]


def follow_up(report: StudyReport) -> list[str]:
    """The comparison's sentences that the impression lacks."""
    sentences = report.comparison.sentences if report.comparison and not report.rejected else ()
    return [sentence for sentence in sentences if sentence not in report.impression]


def unmeasured(report: StudyReport) -> list[str]:
    """Why films were skipped or not measured, where the impression does not say."""
    reasons = [(film.status == "skipped", film.reason or "") for film in report.films if film.status != "measured"]
    return [
        f"{_films(reasons.count((skipped, reason)))} {'skipped' if skipped else 'not measured'}. {reason}"
        for skipped, reason in dict.fromkeys(reasons)
        if reason not in report.impression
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
