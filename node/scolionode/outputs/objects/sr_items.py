"""The items of an SR's content tree.

Making and encoding them took most of a result's time. So highdicom makes each kind of item once, pydicom encodes it
once, and every report shares the encoded elements and adds only its own values.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from io import BytesIO
from typing import TypeVar

from highdicom import sr
from pydicom import DataElement, Dataset, Sequence
from pydicom.filebase import DicomBytesIO
from pydicom.filereader import read_dataset
from pydicom.filewriter import write_dataset
from pydicom.sr.coding import Code
from pydicom.tag import Tag

from scolionode.outputs.objects import codes

CONTAINS, MODIFIER, _CONTEXT = "CONTAINS", "HAS CONCEPT MOD", "HAS OBS CONTEXT"

_Item = TypeVar("_Item", bound=Dataset)
_CONTENT, _MEASURED = Tag("ContentSequence"), Tag("MeasuredValueSequence")
_TEXT, _UID, _NUMERIC, _FLOAT = map(Tag, ("TextValue", "UID", "NumericValue", "FloatingPointValue"))

concept = cache(sr.CodedConcept.from_code)


def coded(name: Code, value: Code, relationship: str = CONTAINS) -> Dataset:
    return _copy(_coded(name, value, relationship))


def words(name: Code, text: str, relationship: str = CONTAINS) -> Dataset:
    lines = (" ".join(re.sub(r"[\x00-\x1f\x7f]", " ", line).split()) for line in text.splitlines())
    return _copy(_text(name, relationship), DataElement(_TEXT, "UT", "\r\n".join(lines)))


def number(name: Code, value: float, unit: Code = codes.DEGREES, relationship: str = CONTAINS) -> Dataset:
    (item, measured), value = _number(name, unit, relationship), round(value, 2) + 0.0
    measured = _copy(measured, DataElement(_NUMERIC, "DS", repr(value)), DataElement(_FLOAT, "FD", value))
    return _copy(item, DataElement(_MEASURED, "SQ", [measured]))


def group(uid: str, identifier: str, items: Iterable[Dataset]) -> Dataset:
    """A measurement group, with its tracking identifier and UID."""
    container, tracking = _group()
    tracked = words(codes.TRACKING_IDENTIFIER, identifier, _CONTEXT), _copy(tracking, DataElement(_UID, "UI", uid))
    return holding(_copy(container), [*tracked, *items])


def holding(item: _Item, children: Iterable[Dataset]) -> _Item:
    item.add_new(_CONTENT, "SQ", Sequence(children))
    return item


@lru_cache(maxsize=1024)
def _coded(name: Code, value: Code, relationship: str) -> Dataset:
    return _encoded(sr.CodeContentItem(name, value, relationship))


@cache
def _text(name: Code, relationship: str) -> Dataset:
    return _encoded(sr.TextContentItem(name, "-", relationship))


@cache
def _number(name: Code, unit: Code, relationship: str) -> tuple[Dataset, Dataset]:
    item = sr.NumContentItem(name, 0.0, unit, relationship_type=relationship)
    return _encoded(item), _encoded(item.MeasuredValueSequence[0])


@cache
def _group() -> tuple[Dataset, Dataset]:
    container = sr.ContainerContentItem(codes.MEASUREMENT_GROUP, False, "1501", CONTAINS)
    return _encoded(container), _encoded(sr.UIDRefContentItem(codes.TRACKING_UID, "2.25.1", _CONTEXT))


def _encoded(item: Dataset) -> Dataset:
    """As if read from a result's file. pydicom writes such elements back as they are, until they are looked at."""
    file = DicomBytesIO()
    file.is_implicit_VR, file.is_little_endian = False, True
    write_dataset(file, item, "UTF8")
    return read_dataset(BytesIO(file.getvalue()), is_implicit_VR=False, is_little_endian=True)


def _copy(item: Dataset, *own: DataElement) -> Dataset:
    return Dataset({**dict(item.items()), **{element.tag: element for element in own}})
