"""Whose a film is and when it was taken, as its header says."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time

from pydicom import Dataset
from pydicom.valuerep import TM

from scolio.image.values import items, text

_DAYS = {"D": 1, "W": 7, "M": 365.25 / 12, "Y": 365.25}
_OLDEST = 120
_SEXES = {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F", "O": "O", "OTHER": "O"}
_TIME = r"([01][0-9]|2[0-3])(:?[0-5][0-9](:?[0-5][0-9](\.[0-9]{1,6})?)?)?"


@dataclass(frozen=True)
class Patient:
    """Values as a result carries them; empty where the film has none. `followup.identity` says who is the same."""

    id: str = ""
    issuer: str = ""
    birth_date: str = ""
    """Such as 20100131."""
    universal_issuer: str = ""
    """Some sites name the issuer only by its Universal Entity ID."""
    name: str = ""
    """In DICOM's form, such as `Test^Child`."""
    sex: str = ""
    """`M`, `F` or `O`."""


@dataclass(frozen=True)
class Filing:
    """The patient and the study that a film is filed under. All is missing for a picture."""

    patient: Patient = Patient()
    study_uid: str = ""
    day: date | None = None
    age: float | None = None


def filing_of(header: Dataset) -> Filing:
    return Filing(patient_of(header), text(header, "StudyInstanceUID"), day(header, "StudyDate"), age(header))


def patient_of(header: Dataset) -> Patient:
    qualifiers = next(iter(items(header, "IssuerOfPatientIDQualifiersSequence")), Dataset())
    born = day(header, "PatientBirthDate")
    return Patient(
        id=text(header, "PatientID"),
        issuer=text(header, "IssuerOfPatientID"),
        birth_date=f"{born:%Y%m%d}" if born else "",
        universal_issuer=text(qualifiers, "UniversalEntityID"),
        name=text(header, "PatientName"),
        sex=_SEXES.get(text(header, "PatientSex").upper(), ""),
    )


def time_text(header: Dataset, keyword: str) -> str:
    """A time attribute in the standard's form, or empty."""
    found = text(header, keyword)
    return found.replace(":", "") if re.fullmatch(_TIME, found) else ""


def acquired(header: Dataset) -> datetime | None:
    """The study's date and time on the sender's clock; midnight when it has only a date."""
    found = day(header, "StudyDate")
    return datetime.combine(found, TM(time_text(header, "StudyTime")) or time()) if found else None


def age(header: Dataset) -> float | None:
    """In years on the day of the study. Patient's Age comes second, unless it shows that the birth date is a dummy."""
    given = re.fullmatch(r"(\d{1,3}) ?([DWMY]?)", text(header, "PatientAge").upper())
    stated = int(given[1]) * _DAYS[given[2] or "Y"] / _DAYS["Y"] if given else None
    born, seen = day(header, "PatientBirthDate"), day(header, "StudyDate")
    years = _years(born, seen) if born and seen else None
    if years is None or (stated and abs(years - stated) > 2):
        years = stated
    # Rounded down, so that nobody is 10 before their birthday.
    return int(years * 100 + 1e-6) / 100 if years and 0 < years < _OLDEST else None


def day(header: Dataset, keyword: str) -> date | None:
    """A date attribute, also in the forms with separators that older devices write."""
    found = re.fullmatch(r"([12][0-9]{3})[-./]?([0-9]{2})[-./]?([0-9]{2})", text(header, keyword))
    try:
        return date(*map(int, found.groups())) if found else None
    except ValueError:
        return None


def _years(born: date, seen: date) -> float:
    return seen.year - born.year + (seen.month - born.month + (seen.day - born.day) / 31) / 12
