"""The SR's content tree: TID 1500."""

from collections.abc import Iterable, Iterator

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code

from scolio.measurements.words import film_title
from scolio.report.study import StudyReport
from scolionode.dicom import identity
from scolionode.outputs import summary
from scolionode.outputs.objects import codes
from scolionode.outputs.objects.origin import Origin, person_name
from scolionode.outputs.objects.sr_groups import measurement_groups
from scolionode.outputs.objects.sr_items import CONTAINS, MODIFIER, coded, concept, holding, words
from scolionode.outputs.trend import visits_table
from scolionode.outputs.wording import DISCLAIMER


def report_content(origin: Origin, report: StudyReport) -> tuple[sr.ContentItem, list[sr.ContentItem]]:
    """The root with its language, and its further children. The impression comes first, as viewers keep the order."""
    drawn, further = ([], []) if report.rejected else measurement_groups(origin, report)
    runtimes = dict.fromkeys(f"Runtime {film.runtime}" for film in report.films if film.runtime)
    algorithm = sr.AlgorithmIdentification(
        identity.PRODUCT, identity.VERSION, [f"Model {report.model_version}", *runtimes], codes.ARTIFICIAL_INTELLIGENCE
    )
    evaluations, containers = list(_evaluations(report)), []
    if drawn:
        containers.append(_container(codes.IMAGING_MEASUREMENTS, [*algorithm, *drawn]))
    else:
        for item in algorithm:
            item.RelationshipType = CONTAINS
            evaluations.append(item)
    if further:
        containers.append(_container(codes.FURTHER_MEASUREMENTS, further))
    root = sr.ContainerContentItem(codes.REPORT, is_content_continuous=False, template_id="1500")
    children = [
        *_observers(origin, report),
        sr.CodeContentItem(codes.PROCEDURE_REPORTED, codes.IMAGING_PROCEDURE, MODIFIER),
        _container(codes.QUALITATIVE_EVALUATIONS, evaluations),
    ]
    root.ContentSequence = sr.LanguageOfContentItemAndDescendants(concept(codes.ENGLISH))
    return root, children + containers


def _observers(origin: Origin, report: StudyReport) -> Iterator[sr.ContentItem]:
    if report.review:
        person = sr.PersonObserverIdentifyingAttributes(person_name(report.author.name))
        yield from sr.ObserverContext(concept(codes.PERSON), person)
    device = sr.DeviceObserverIdentifyingAttributes(
        origin.device_uid, origin.station or None, identity.MANUFACTURER, identity.PRODUCT
    )
    yield from sr.ObserverContext(concept(codes.DEVICE), device)


def _evaluations(report: StudyReport) -> Iterator[Dataset]:
    yield words(codes.IMPRESSION, report.impression)
    yield from (words(codes.CAUTION, sentence) for sentence in report.shown_cautions)
    if known := summary.age_and_sex(report):
        yield words(codes.AGE_AND_SEX, known)
    if report.review:
        yield coded(codes.REVIEW, codes.VERDICTS[report.review.verdict])
    if comment := summary.comment(report):
        yield words(codes.COMMENT, comment)
    if not report.rejected:
        yield from _findings(report)
    yield words(codes.COMMENT, f"{summary.signature(report)} {DISCLAIMER}.")


def _findings(report: StudyReport) -> Iterator[Dataset]:
    for film in report.films:
        which = f"{film_title(film)}: " if len(report.films) > 1 else ""
        if film.status != "measured":
            yield words(codes.NOT_MEASURED, f"{which}{film.reason} ({film.reason_code})")
        for warning in film.warnings if report.review is None else ():
            yield words(codes.WARNING, f"{which}{warning.message} ({warning.code})")
        if levels := summary.instrumented(film):
            yield words(codes.INSTRUMENTED, which + levels)
        if film.omitted and not film.bent:
            yield words(codes.OMITTED, which + "\n".join(summary.omissions(film.omitted)))
    if report.omitted:
        yield words(codes.OMITTED, "\n".join(summary.omissions(report.omitted)))
    if main := report.main:
        conditions = dict.fromkeys([*main.conditions, main.posture or ""])
        yield from (coded(codes.CONDITION, codes.CONDITIONS[each]) for each in conditions if each in codes.CONDITIONS)
        if main.severity:
            yield coded(codes.SEVERITY, codes.SEVERITIES[main.severity])
    for finding in report.findings:
        yield words(codes.of(finding.code), finding.text)
        if finding.reasons:
            yield words(codes.COMMENT, f"{finding.label}: {' '.join(finding.reasons)}")
    if report.comparison:
        yield words(codes.COMPARISON, " ".join(report.comparison.sentences))
        yield from [words(codes.VERDICT, verdict)] if (verdict := report.comparison.verdict) else []
    if report.history and report.history.series:
        head, *rows = visits_table(report.history)
        angles = (
            ", ".join(f"{name.lower()} {cell}" for name, cell in zip(head[1:], row[1:], strict=True) if "°" in cell)
            for row in rows
        )
        yield words(
            codes.VISITS, "\n".join(f"{row[0]}: {found or 'none'}" for row, found in zip(rows, angles, strict=True))
        )


def _container(name: Code, children: Iterable[Dataset]) -> sr.ContentItem:
    return holding(sr.ContainerContentItem(name, is_content_continuous=False, relationship_type=CONTAINS), children)
