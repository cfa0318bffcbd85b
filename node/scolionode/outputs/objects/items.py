"""The content items of a structured report."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from pydicom import Dataset
from pydicom.sr.coding import Code

from scolio.arrays import Floats
from scolionode.outputs.objects import codes
from scolionode.outputs.objects.encoded import Item, item

CONTAINS, MODIFIER, CONTEXT = "CONTAINS", "HAS CONCEPT MOD", "HAS OBS CONTEXT"


def container(name: Code, children: Iterable[Item], template: str | None = None) -> Item:
    return _content(
        CONTAINS,
        "CONTAINER",
        name,
        ContinuityOfContent="SEPARATE",
        ContentTemplateSequence=template and [item(MappingResource="DCMR", TemplateIdentifier=template)],
        ContentSequence=children,
    )


def group(identifier: str, tracking_uid: str, children: Iterable[Item]) -> Item:
    """TID 1501."""
    tracking = [text(codes.TRACKING_IDENTIFIER, identifier, CONTEXT), uid(codes.TRACKING_UID, tracking_uid)]
    return container(codes.MEASUREMENT_GROUP, [*tracking, *children], "1501")


def number(name: Code, value: float, unit: Code = codes.DEGREES, source: Item | None = None) -> Item:
    measured = item(MeasurementUnitsCodeSequence=_concept(unit), NumericValue=f"{round(value, 2) + 0:g}")
    return _content(CONTAINS, "NUM", name, MeasuredValueSequence=[measured], ContentSequence=source and [source])


def text(name: Code, value: str, relationship: str = CONTAINS) -> Item:
    return _content(relationship, "TEXT", name, TextValue=value)


def uid(name: Code, value: str) -> Item:
    return _content(CONTEXT, "UIDREF", name, UID=value)


@cache
def code(name: Code, value: Code, relationship: str = CONTAINS) -> Item:
    return _content(relationship, "CODE", name, ConceptCodeSequence=_concept(value))


def polyline(points: Floats, film: Dataset) -> Item:
    """What a number was measured on."""
    on_film = [image(codes.SOURCE, film, "SELECTED FROM")]
    return _content(
        "INFERRED FROM",
        "SCOORD",
        codes.SOURCE_OF_MEASUREMENT,
        GraphicType="POLYLINE",
        GraphicData=points,
        ContentSequence=on_film,
    )


def image(name: Code, film: Dataset, relationship: str = CONTAINS) -> Item:
    return _content(relationship, "IMAGE", name, ReferencedSOPSequence=[reference(film)])


def reference(film: Dataset) -> Item:
    return item(ReferencedSOPClassUID=film.SOPClassUID, ReferencedSOPInstanceUID=film.SOPInstanceUID)


def _content(relationship: str, value_type: str, name: Code, **rest: Any) -> Item:
    return item(RelationshipType=relationship, ValueType=value_type, ConceptNameCodeSequence=_concept(name), **rest)


@cache
def _concept(code: Code) -> tuple[Item]:
    return (item(CodeValue=code.value, CodingSchemeDesignator=code.scheme_designator, CodeMeaning=code.meaning),)
