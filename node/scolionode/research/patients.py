"""Which studies of a set are one patient's visits, by the rule of `scolio.followup.identity`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import date

from scolio.followup.identity import contradict, real_id, same_patient
from scolio.image.patient import Filing, Patient


@dataclass(frozen=True, slots=True)
class PlacedVisit:
    """A study's place among its patient's."""

    patient: tuple[str, ...]
    """No other patient has it, and it stays the same when later visits are added."""
    person: int
    """Counts the patients who share this Patient ID, from 1."""
    number: int
    """From 1, in the order of the dates."""
    count: int
    first_day: date | None


def place_visits(filings: Sequence[Filing], sources: Sequence[str]) -> list[PlacedVisit]:
    """One for each study. Its source tells it from the others when it has no Study Instance UID."""
    under_id = defaultdict(list)
    for index in sorted(range(len(filings)), key=lambda at: (filings[at].day or date.max, filings[at].study_uid)):
        under_id[filings[index].patient.id].append(index)
    placed = {}
    for indices in under_id.values():
        first_of = _first_headers([filings[index].patient for index in indices])
        visits_of = defaultdict(list)
        for index in indices:
            visits_of[first_of.get(filings[index].patient, index)].append(index)
        taken = set()
        for person, visits in enumerate(visits_of.values(), 1):
            first = filings[visits[0]]
            patient = _lasting_values(first.patient)
            if patient in taken or first.patient not in first_of:
                patient = (*astuple(first.patient), str(first.day), first.study_uid or sources[visits[0]])
            taken.add(patient)
            for number, index in enumerate(visits, 1):
                placed[index] = PlacedVisit(patient, person, number, len(visits), first.day)
    return [placed[index] for index in range(len(filings))]


def is_identified(patient: Patient) -> bool:
    """Whether the header says enough for another visit to be known as this patient's."""
    return bool(real_id(patient) and same_patient(patient, patient))


def _first_headers(headers: Sequence[Patient]) -> dict[Patient, Patient]:
    """For each identified one, the first that is the same patient's."""
    distinct = list(filter(is_identified, dict.fromkeys(headers)))
    first_of: dict[Patient, Patient] = {}
    for each in distinct:
        earlier = (first for other, first in first_of.items() if same_patient(each, other, distinct))
        first_of[each] = next((first for first in earlier if not contradict(first, each)), each)
    return first_of


def _lasting_values(patient: Patient) -> tuple[str, ...]:
    """Names change, so one counts only where there is no real birth date."""
    born = is_identified(replace(patient, name=""))
    return patient.id, patient.issuer or patient.universal_issuer, patient.birth_date if born else patient.name.upper()
