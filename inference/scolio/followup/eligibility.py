"""Which reports are current, and of an earlier study of the same patient."""

import re
import unicodedata
from collections.abc import Iterable

from scolio.followup.prior import DatedFilm, Patient


def unidentified(patient: Patient) -> str | None:
    """What is missing for telling this patient from another. An ID alone is not enough: many share `ANON`."""
    return "Patient ID" if not patient.id else "birth date" if not patient.birth_date else None


def objection(today: DatedFilm, prior: DatedFilm) -> str | None:
    """Why a report is not of an earlier study of the same patient. It quotes no patient data."""
    for each, name in ((today, "the film"), (prior, "the prior report")):
        if missing := unidentified(each.patient):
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
    if _films(prior) & _films(today) or prior.study_uid == today.study_uid:
        return "the prior report is of the film's own study, not of an earlier one"
    if prior.day >= today.day:
        return f"the prior report is of {prior.day}, which is not before the film's {today.day}"
    return None


def seems_another_person(today: DatedFilm, prior: DatedFilm) -> bool:
    """Whether name and sex both differ. Either alone changes often, through marriage or a typing error."""
    names, sexes = (name_parts(today.name), name_parts(prior.name)), {today.sex, prior.sex}
    return all(names) and not (names[0] <= names[1] or names[1] <= names[0]) and sexes == {"M", "F"}


def earlier(today: DatedFilm, reports: Iterable[DatedFilm]) -> list[DatedFilm]:
    """The patient's earlier reports that are current and that no reviewer has ruled out, oldest first."""
    reports = list(reports)
    current = {
        (each.uid, each.film.uid): each
        for each in reports
        if not any(_supersedes(other, each) for other in reports if other is not each)
    }
    usable = [
        each for each in current.values() if not (objection(today, each) or each.rejected or each.film.never_prior)
    ]
    return sorted(usable, key=lambda each: (each.day, each.created, each.uid))


def _supersedes(new: DatedFilm, old: DatedFilm) -> bool:
    """A person's report of a film outranks any automated one, unless the film has since gone to another patient."""
    named = old.uid in new.predecessors
    if not (named or _films(new) & _films(old)):
        return False
    if new.patient == old.patient and new.film.uid == old.film.uid and new.reviewed != old.reviewed:
        return new.reviewed
    if named or new.uid in old.predecessors:
        return named
    return (new.created, new.revision, new.uid) > (old.created, old.revision, old.uid)


def _films(report: DatedFilm) -> set[str]:
    return set(filter(None, (report.film.uid, *report.other_uids)))


def name_parts(name: str) -> set[str]:
    """Without their order, case and accents."""
    letters = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    return set(re.findall(r"\w+", letters.casefold()))
