"""The node's own earlier SRs as facts, whether a user names them or a PACS holds them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from pydicom import Dataset

from scolio.followup.facts import NOWHERE, FilmFacts, StudyFacts, reference_of
from scolio.followup.identity import under_one_id
from scolio.image.patient import filing_of
from scolio.image.values import text
from scolio.report.stored import film_facts
from scolio.report.study import StudyReport
from scolionode.dicom.private_block import ReportError, films_of, predecessors_of, read_study


@dataclass(frozen=True, eq=False)
class SentReport:
    sr: Dataset
    report: StudyReport
    facts: StudyFacts
    made: datetime
    replaces: tuple[str, ...]
    """The SOP Instance UIDs of its predecessors."""

    @property
    def uid(self) -> str:
        return text(self.sr, "SOPInstanceUID")


def sent_report(sr: Dataset) -> SentReport:
    """The patient is the one in the SR's header, which a PACS may have corrected. Raises `ReportError`."""
    report = read_study(sr)
    try:
        made = datetime.strptime(f"{sr.ContentDate}{sr.ContentTime}".partition(".")[0], "%Y%m%d%H%M%S")
        replaces = tuple(text(each, "SOPInstanceUID") for each in predecessors_of(sr))
        references = {text(each, "SOPInstanceUID"): reference_of(each) for each in films_of(sr)}
    except (AttributeError, ValueError) as error:
        raise ReportError("The report is damaged.") from error
    films: list[FilmFacts] = [
        replace(film_facts(film, report), reference=references.get(film.uid or "", NOWHERE)) for film in report.films
    ]
    return SentReport(
        sr, report, StudyFacts(filing_of(sr), tuple(films), report.risser, report.comment), made, replaces
    )


def standing(reports: Iterable[SentReport]) -> list[SentReport]:
    """Those that no other of them has replaced, oldest first."""
    distinct = sorted({each.uid: each for each in reports}.values(), key=_age)
    return [old for old in distinct if not any(_replaces(new, old) for new in distinct if new is not old)]


def _replaces(new: SentReport, old: SentReport) -> bool:
    """A person's report of a film outranks any automated one, unless the film has since gone to another patient."""
    named = old.uid in new.replaces
    if not (named or _films(new) & _films(old)):
        return False
    reviewed = [any(film.reviewed for film in each.report.films) or bool(each.report.review) for each in (new, old)]
    if under_one_id(old.facts.filing.patient, new.facts.filing.patient) and reviewed[0] != reviewed[1]:
        return reviewed[0]
    return named if named or new.uid in old.replaces else _age(new) > _age(old)


def _age(sent: SentReport) -> tuple[datetime, int, str]:
    return sent.made, sent.report.revision, sent.uid


def _films(sent: SentReport) -> set[str]:
    return {film.uid for film in sent.report.films if film.uid}
