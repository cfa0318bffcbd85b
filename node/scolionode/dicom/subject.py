"""The patient and study of a film, made valid, for every result to carry."""

import re
from datetime import datetime, time

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import TM

from scolio.followup.prior import Patient
from scolio.image.patient import day
from scolio.image.values import items, text

_SEXES = {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F", "O": "O", "OTHER": "O"}
_ISSUER_SEQUENCES = ("IssuerOfPatientIDQualifiersSequence", "IssuerOfAccessionNumberSequence")


def patient_of(header: Dataset) -> Patient:
    qualifiers = next(iter(items(header, "IssuerOfPatientIDQualifiersSequence")), Dataset())
    return Patient(
        id=text(header, "PatientID"),
        issuer=text(header, "IssuerOfPatientID"),
        birth_date=_date(header, "PatientBirthDate"),
        universal_issuer=text(qualifiers, "UniversalEntityID"),
    )


def sex_of(header: Dataset) -> str:
    """`M`, `F`, `O`, or empty."""
    return _SEXES.get(text(header, "PatientSex"), "")


def acquired(header: Dataset) -> datetime | None:
    """The study's date and time on the sender's clock; midnight when it has only a date."""
    found = day(header, "StudyDate")
    return datetime.combine(found, TM(_time(header, "StudyTime")) or time()) if found else None


def subject_of(header: Dataset) -> Dataset:
    """The patient and study attributes. An invalid value is put in standard form, or else left empty.

    The patient's ID, issuer and name are never shortened, since that could make them someone else's.
    """
    patient = patient_of(header)
    required = {
        "PatientID": patient.id,
        "PatientName": _name(header, "PatientName"),
        "PatientBirthDate": patient.birth_date,
        "PatientSex": sex_of(header),
        "StudyInstanceUID": header.StudyInstanceUID,
        "StudyDate": _date(header, "StudyDate"),
        "StudyTime": _time(header, "StudyTime"),
        "StudyID": _matching(header, "StudyID", r"[^\\]{1,16}"),
        "AccessionNumber": _matching(header, "AccessionNumber", r"[^\\]{1,16}"),
        "ReferringPhysicianName": _name(header, "ReferringPhysicianName").partition("\\")[0],
    }
    optional = {
        "IssuerOfPatientID": patient.issuer,
        "PatientAge": _matching(header, "PatientAge", r"[0-9]{3}[DWMY]"),
        "StudyDescription": text(header, "StudyDescription").replace("\\", "/").encode()[:64].decode(errors="ignore"),
    }
    subject = Dataset()
    for keyword, value in (required | {keyword: value for keyword, value in optional.items() if value}).items():
        subject.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
    for keyword in _ISSUER_SEQUENCES:
        if item := next(iter(items(header, keyword)), None):
            # Through JSON, so that the copy holds text rather than bytes in the film's character set.
            setattr(subject, keyword, [Dataset.from_json(item.to_json_dict())])
    return subject


def _matching(header: Dataset, keyword: str, pattern: str) -> str:
    found = text(header, keyword)
    return found if re.fullmatch(pattern, found) else ""


def _name(header: Dataset, keyword: str) -> str:
    """A name has five components at most: further ones join the fifth."""
    groups = [group.split("^") for group in text(header, keyword).split("=")]
    return "=".join("^".join([*parts[:4], " ".join(parts[4:]).strip()][: len(parts)]) for parts in groups)


def _date(header: Dataset, keyword: str) -> str:
    found = day(header, keyword)
    return f"{found:%Y%m%d}" if found else ""


def _time(header: Dataset, keyword: str) -> str:
    pattern = r"([01][0-9]|2[0-3])(:?[0-5][0-9](:?[0-5][0-9](\.[0-9]{1,6})?)?)?"
    return _matching(header, keyword, pattern).replace(":", "")
