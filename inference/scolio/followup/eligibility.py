"""Which studies are earlier visits of the same patient."""

from collections.abc import Iterable

from scolio.followup.facts import StudyFacts
from scolio.followup.identity import real_id, same_patient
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
    matches = [(each, same_patient(patient, each.filing.patient, patients)) for each in under_id]
    return [each for each, match in matches if match], [(each, match.reason) for each, match in matches if not match]


def _share_a_film(first: StudyFacts, second: StudyFacts) -> bool:
    return any(one.reference == other.reference for one in first.films for other in second.films)
