"""What a header says about the patient's age."""

import re
from datetime import date

from pydicom import Dataset

from scolio.image.values import text

_DAYS = {"D": 1, "W": 7, "M": 365.25 / 12, "Y": 365.25}
_OLDEST = 120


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
