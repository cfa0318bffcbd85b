"""Attribute values as devices really write them: absent, empty, multiple or malformed."""

import math
import re
from collections.abc import MutableSequence
from typing import Any

from pydicom import Dataset
from pydicom.datadict import dictionary_VR
from pydicom.errors import BytesLengthException
from pydicom.valuerep import ALLOW_BACKSLASH, STR_VR


def values(dataset: Dataset, keyword: str) -> list[Any]:
    """The attribute's values or items; none if it is absent, empty or cannot be parsed."""
    try:
        value = dataset.get(keyword)
    except (BytesLengthException, EOFError, NotImplementedError, OSError, OverflowError, ValueError):
        return []
    vr = dictionary_VR(keyword)
    # Under a wrong VR, such as UT or OB, several values arrive as one.
    if isinstance(value, bytes) and vr in STR_VR:
        value = value.decode("latin-1").rstrip("\0 ")
    if isinstance(value, str) and "\\" in value and vr not in ALLOW_BACKSLASH:
        return value.split("\\")
    if isinstance(value, MutableSequence):
        return list(value)
    return [] if value is None or value == "" else [value]


def items(dataset: Dataset, keyword: str) -> list[Dataset]:
    return [item for item in values(dataset, keyword) if isinstance(item, Dataset)]


def text(dataset: Dataset, keyword: str) -> str:
    """The attribute on one line, without padding, with backslashes between its values. A code string is in capitals."""
    line = re.sub(r"[\x00-\x1f\x7f]+", " ", "\\".join(map(str, values(dataset, keyword)))).strip()
    return line.upper() if dictionary_VR(keyword) == "CS" else line


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    """The attribute's values if all are finite numbers. Devices in some locales write a decimal comma."""
    try:
        found = [float(str(value).replace(",", ".")) for value in values(dataset, keyword)]
    except ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []


def number(dataset: Dataset, keyword: str, default: float) -> float:
    """The attribute's first value."""
    return next(iter(numbers(dataset, keyword)), default)


def for_frame(header: Dataset, group: str) -> Dataset:
    """Where a one-frame image keeps a functional group's attributes: in that group, or else at the top level."""
    holders = items(header, "PerFrameFunctionalGroupsSequence")[:1] + items(header, "SharedFunctionalGroupsSequence")
    return next((item for holder in holders for item in items(holder, group)), header)
