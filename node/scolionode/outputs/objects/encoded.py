"""Sequences written straight to bytes, in Explicit VR Little Endian and UTF-8.

A report has some 600 nested data sets. As pydicom objects they take ten times as long to make and write, while the
reader waits. pydicom writes these bytes out as they are, and parses them if something reads the sequence.
"""

import struct
from collections.abc import Iterable
from functools import cache
from typing import Any, NewType

import numpy as np
from pydicom import Dataset
from pydicom.charset import convert_encodings
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag, ItemTag, Tag

Item = NewType("Item", bytes)
"""One item of a sequence."""

CHARACTER_SET = "ISO_IR 192"
_NUMBERS = {"FL": "<f4", "FD": "<f8", "US": "<u2"}


def item(**attributes: Any) -> Item:
    """Values by keyword: items for a sequence, numbers or an array for FL, FD and US, else one string.

    An attribute given as None is left out.
    """
    body = b"".join(_element(name, attributes[name]) for name in sorted(attributes, key=_tag))
    return Item(struct.pack("<HHL", ItemTag.group, ItemTag.element, len(body)) + body)


def attach(result: Dataset, keyword: str, items: Iterable[Item]) -> None:
    """Sets a sequence of a result, which must have no element with an ambiguous VR."""
    tag, data = _tag(keyword), b"".join(items)
    result[tag] = RawDataElement(tag, "SQ", len(data), data, 0, False, True)
    result.set_original_encoding(False, True, convert_encodings(CHARACTER_SET))


def _element(keyword: str, value: Any) -> bytes:
    if value is None:
        return b""
    vr, head = _head(keyword)
    if vr == "SQ":
        data = b"".join(value)
    elif vr in _NUMBERS:
        data = np.asarray(value, _NUMBERS[vr]).tobytes()
    else:
        data = value.encode()
        data += (b"\0" if vr == "UI" else b" ") * (len(data) % 2)
    return head + struct.pack("<2xL" if vr in ("SQ", "UT") else "<H", len(data)) + data


@cache
def _tag(keyword: str) -> BaseTag:
    return Tag(keyword)


@cache
def _head(keyword: str) -> tuple[str, bytes]:
    tag, vr = _tag(keyword), dictionary_VR(keyword)
    return vr, struct.pack("<HH2s", tag.group, tag.element, vr.encode())
