"""Which studies are earlier visits of the same patient."""

from collections.abc import Iterable

from scolio.followup.facts import StudyFacts
from scolio.followup.identity import contradict, real_id, same_patient
from scolio.image.patient import Filing
from scolio.measurements.film import REJECTED, FilmReport


def objection(today: Filing, prior: Filing) -> str | None:
    """Why a study that a user names cannot be today's prior, to follow `Not compared: `."""
    if not (match := same_patient(today.patient, prior.patient)):
        return f"the prior may be another patient's, since {match.reason}"
    if today.day is None or prior.day is None:
        return f"{'the film' if today.day is None else 'the prior'} has no Study Date"
    return None if prior.day < today.day else f"the prior is of {prior.day}, which is not before the film's {today.day}"


def ruled_out(film: FilmReport) -> bool:
    """By a reviewer."""
    return film.never_prior or film.reason_code == REJECTED


def earlier_visits(
    today: StudyFacts, studies: Iterable[StudyFacts]
) -> tuple[list[StudyFacts], list[tuple[StudyFacts, str]]]:
    """The patient's earlier studies, and the other earlier ones under that ID with the reason. Both oldest first."""
    patient, day = today.filing.patient, today.filing.day
    if not (real_id(patient) and day):
        return [], []
    under_id = sorted(
        (
            each
            for each in studies
            if each.filing.patient.id == patient.id
            and (each.filing.day or day) < day
            and not (each.filing.study_uid == today.filing.study_uid and _share_a_film(each, today))
        ),
        key=lambda each: (each.filing.day, each.filing.study_uid, [film.model.uid or "" for film in each.films]),
    )
    patients = {patient, *(each.filing.patient for each in under_id)}
    fitting = {each: [other for other in patients if same_patient(each, other)] for each in patients}
    torn = {each for each, fits in fitting.items() if any(contradict(a, b) for a in fits for b in fits)}
    own, unused = [], []
    for study in under_id:
        other = study.filing.patient
        if not (match := same_patient(patient, other)):
            unused.append((study, match.reason))
        elif (patient in torn) != (other in torn) or (patient in torn and other != patient):
            unused.append((study, "one of the two also fits another patient with this ID"))
        else:
            own.append(study)
    return own, unused


def _share_a_film(first: StudyFacts, second: StudyFacts) -> bool:
    return any(one.reference == other.reference for one in first.films for other in second.films)
