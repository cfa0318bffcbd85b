"""The patient and study of a film, made valid, for every result to carry."""

import re
from datetime import timedelta, timezone

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR

from scolio.image.patient import day, patient_of, time_text
from scolio.image.values import items, number, text

_ISSUER_SEQUENCES = ("IssuerOfPatientIDQualifiersSequence", "IssuerOfAccessionNumberSequence")


def subject_of(header: Dataset) -> Dataset:
    """The patient and study attributes. An invalid value is put in standard form, or else left empty.

    The patient's ID, issuer and name are never shortened, since that could make them someone else's.
    """
    patient = patient_of(header)
    required = {
        "PatientID": patient.id,
        "PatientName": _name(header, "PatientName"),
        "PatientBirthDate": patient.birth_date,
        "PatientSex": patient.sex,
        "StudyInstanceUID": header.StudyInstanceUID,
        "StudyDate": _date(header, "StudyDate"),
        "StudyTime": time_text(header, "StudyTime"),
        "StudyID": _matching(header, "StudyID", r"[^\\]{1,16}"),
        "AccessionNumber": _matching(header, "AccessionNumber", r"[^\\]{1,16}"),
        "ReferringPhysicianName": _name(header, "ReferringPhysicianName").partition("\\")[0],
    }
    optional = {
        "IssuerOfPatientID": patient.issuer,
        "TimezoneOffsetFromUTC": _offset(header),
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


def zone_of(header: Dataset) -> timezone | None:
    """The zone of all the header's dates and times, where it names one."""
    if not (offset := _offset(header)):
        return None
    return timezone(timedelta(hours=int(offset[:3]), minutes=int(offset[0] + offset[3:])))


def taken_at(header: Dataset) -> str:
    """Text that sorts a study's films in the order in which they were taken, as far as their headers tell."""
    moments = (
        _date(header, f"{kind}Date") + time_text(header, f"{kind}Time") for kind in ("Acquisition", "Content", "Series")
    )
    numbers = (f"{number(header, keyword, 0):012.0f}" for keyword in ("SeriesNumber", "InstanceNumber"))
    return " ".join([f"{max(moments, key=len):21}", *numbers])


def unit_of(header: Dataset) -> str:
    """The name of the X-ray unit that made a film: its Station Name, or else its make and model."""
    station, make, model = (
        str(header.get(keyword) or "").strip() for keyword in ("StationName", "Manufacturer", "ManufacturerModelName")
    )
    name = station or f"{make} {model}"
    return "".join(filter(str.isprintable, name)).strip()[:64] or "unknown"


def _offset(header: Dataset) -> str:
    found = re.fullmatch(r"([+-]?) ?(0?[0-9]|1[0-4]):?([0-5][0-9])", text(header, "TimezoneOffsetFromUTC"))
    if not found:
        return ""
    digits = f"{found[2]:0>2}{found[3]}"
    return f"-{digits}" if found[1] == "-" and int(digits) else f"+{digits}"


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
