"""highdicom's content items, put together quickly.

A report has some 200 items. highdicom's template classes index each several times over, and pydicom searches a tree
for ambiguous VRs once at every depth when it writes, which together would cost more than measuring the film.
"""

from collections.abc import Iterable
from functools import cache
from typing import TypeVar

from highdicom import sr
from pydicom import Dataset
from pydicom.charset import default_encoding
from pydicom.sr.coding import Code

from scolionode.results.objects import codes

Item = TypeVar("Item", bound=Dataset)

CONTAINS, MODIFIER, CONTEXT = "CONTAINS", "HAS CONCEPT MOD", "HAS OBS CONTEXT"


def container(name: Code, children: Iterable[Dataset], template: str | None = None) -> Dataset:
    return with_children(sr.ContainerContentItem(_concept(name), False, template, CONTAINS), children)


def group(identifier: str, uid: str, children: Iterable[Dataset]) -> Dataset:
    """TID 1501."""
    tracking = [
        text(codes.TRACKING_IDENTIFIER, identifier, CONTEXT),
        settled(sr.UIDRefContentItem(_concept(codes.TRACKING_UID), uid, CONTEXT)),
    ]
    return container(codes.MEASUREMENT_GROUP, [*tracking, *children], "1501")


def number(name: Code, value: float, unit: Code = codes.DEGREES) -> Dataset:
    return settled(sr.NumContentItem(_concept(name), round(value, 2), _concept(unit), None, CONTAINS))


def text(name: Code, value: str, relationship: str = CONTAINS) -> Dataset:
    return settled(sr.TextContentItem(_concept(name), value, relationship))


@cache
def code(name: Code, value: Code, relationship: str = CONTAINS) -> Dataset:
    return settled(sr.CodeContentItem(_concept(name), _concept(value), relationship))


def with_children(item: Dataset, children: Iterable[Dataset]) -> Dataset:
    item.add_new("ContentSequence", "SQ", list(children))
    return settled(item)


@cache
def _concept(code: Code) -> sr.CodedConcept:
    return sr.CodedConcept.from_code(code)


def settled(item: Item) -> Item:
    """Tells pydicom that the item is already fit for Explicit VR Little Endian."""
    item.set_original_encoding(False, True, default_encoding)
    return item
