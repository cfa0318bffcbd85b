"""The tables of `report`, from the reports that stand in a node's record."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from scolio.followup.identity import real_id
from scolio.measurements.film_roles import best_film
from scolio.report.stored import completed, film_facts
from scolio.report.study import StudyReport
from scolionode.research.file_names import new_file
from scolionode.research.patients import PlacedVisit, place_visits
from scolionode.research.tables.aliases import Aliases
from scolionode.research.tables.study import ReportedStudy
from scolionode.research.tables.writer import Tables
from scolionode.store import reading
from scolionode.store.records import Study
from scolionode.store.store import Store


def export(store: Store, csv: Path | None, visits: Path | None, *, pseudonymise: bool, user: str) -> list[str]:
    """Lines that say what was written. Only the studies of one Patient ID are in memory at a time."""
    paths = csv and new_file(csv, "--csv"), visits and new_file(visits, "--visits")
    store.audit("tables-exported", user=user, pseudonymised=pseudonymise)
    with closing(Tables(*paths, Aliases(store.key("pseudonyms")) if pseudonymise else None)) as tables:
        for study, visit in _visits(store):
            tables.add(study, visit)
        return list(tables.finish())


def _visits(store: Store) -> Iterator[tuple[ReportedStudy, PlacedVisit]]:
    """Studies of two sites, or with no real ID, are never one patient's."""
    for _, under_id in groupby(_studies(store), lambda each: each[0].patient.id):
        persons = 0
        for _, group in groupby(under_id, lambda each: each[0].site if real_id(each[0].patient) else each[0].id):
            studies = list(group)
            placed = place_visits([study.filing for study, _ in studies], [str(study.id) for study, _ in studies])
            for (study, report), visit in zip(studies, placed, strict=True):
                reported = ReportedStudy(report, study.filing, study.accession, [study.unit] * len(report.films))
                yield reported, replace(visit, patient=(*visit.patient, study.site), person=persons + visit.person)
            persons += max(visit.person for visit in placed)


def _studies(store: Store) -> Iterator[tuple[Study, StudyReport]]:
    for _, standing in groupby(reading.standing_reports(store), lambda each: each[0].id):
        rows = list(standing)
        yield rows[0][0], _joined([_as_todays(row[1]) for row in rows])


def _as_todays(report: StudyReport) -> StudyReport:
    """A report of an earlier release may list no measurements, or still hold the numbers that were rejected."""
    if not report.rejected:
        whole = (full if (full := completed(film)).status == film.status else film for film in report.films)
        return replace(report, films=tuple(whole))
    films = tuple(film_facts(film, report).current for film in report.films)
    return replace(
        report, films=films, main_film=None, lateral_film=None, measurements=(), findings=(), comparison=None
    )


def _joined(reports: Sequence[StudyReport]) -> StudyReport:
    """An earlier release could report each film of a study alone. That of the main film then speaks for the study."""
    if len(reports) == 1:
        return reports[0]
    owners = [report for report in reports for _ in report.films]
    leading = owners[best_film([film for report in reports for film in report.films], "frontal") or 0]
    films = (*leading.films, *(film for report in reports if report is not leading for film in report.films))
    return replace(leading, films=films, lateral_film=best_film(films, "lateral"))
