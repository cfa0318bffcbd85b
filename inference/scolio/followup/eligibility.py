"""Which reports may be compared with a film."""

from collections.abc import Iterable
from datetime import date
from itertools import groupby

from scolio.followup.prior import Patient, Report


def unidentified(patient: Patient) -> str | None:
    """What is missing for telling this patient from another. An ID alone is not enough: many share `ANON`."""
    return "Patient ID" if not patient.id else "birth date" if not patient.birth_date else None


def objection(today: Report, prior: Report) -> str | None:
    """Why a report is not of an earlier study of the same patient. It quotes no patient data."""
    for report, name in ((today, "the film"), (prior, "the prior report")):
        if missing := unidentified(report.patient):
            return f"{name} has no {missing}, so the two cannot be shown to be of one patient"
    if today.patient != prior.patient:
        differing = "issuer of the Patient ID"
        if today.patient.id != prior.patient.id:
            differing = "Patient ID"
        elif today.patient.birth_date != prior.patient.birth_date:
            differing = "birth date"
        return f"the prior report may be another patient's: it has a different {differing}"
    if today.acquired is None or prior.acquired is None:
        return f"{'the film' if today.acquired is None else 'the prior report'} has no Study Date"
    if prior.source_uid == today.source_uid or prior.study_uid == today.study_uid:
        return "the prior report is of the film's own study, not of an earlier one"
    if day(prior) >= day(today):
        return f"the prior report is of {day(prior)}, which is not before the film's {day(today)}"
    return None


def earlier(today: Report, reports: Iterable[Report]) -> list[list[Report]]:
    """The patient's earlier reports that no other supersedes, day by day, newest first."""
    oldest_first = sorted(reports, key=lambda report: (report.created, report.uid))
    superseded = {uid for report in oldest_first for uid in report.predecessors}
    latest = {report.source_uid: report for report in oldest_first if report.uid not in superseded}
    usable = [report for report in latest.values() if objection(today, report) is None]
    usable.sort(key=lambda report: (day(report), report.created, report.uid), reverse=True)
    return [list(same_day) for _, same_day in groupby(usable, day)]


def standing(same_day: Iterable[Report]) -> list[Report]:
    """A day's measured, plain standing films: those without a warning, if there are any."""
    films = [each for each in same_day if each.assessment.status == "measured" and not each.assessment.conditions]
    return [each for each in films if not each.assessment.warnings] or films


def day(report: Report) -> date:
    assert report.acquired is not None
    return report.acquired.date()
