"""The order that a film was made for, by which a RIS matches its results."""

from dataclasses import astuple, dataclass

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR

from scolio.image.values import items, text
from scolio.measurements.measurement import Code

_LONGEST_ACCESSION, _LONGEST_VALUE = 16, 256
_NUMBERS = {
    "accession": ("AccessionNumber", "IssuerOfAccessionNumberSequence"),
    "placer": ("PlacerOrderNumberImagingServiceRequest", "OrderPlacerIdentifierSequence"),
    "filler": ("FillerOrderNumberImagingServiceRequest", "OrderFillerIdentifierSequence"),
}
_ISSUER = ("LocalNamespaceEntityID", "UniversalEntityID", "UniversalEntityIDType")
_CODE = ("CodeValue", "CodingSchemeDesignator", "CodeMeaning")
ORDER_KEYWORDS = (
    *(keyword for keywords in _NUMBERS.values() for keyword in keywords),
    *("RequestAttributesSequence", "ReferencedRequestSequence", "RequestedProcedureID", "RequestingPhysician"),
    *("RequestedProcedureCodeSequence", "ProcedureCodeSequence"),
)
"""All that `order_of` reads."""


@dataclass(frozen=True)
class Number:
    value: str = ""
    issuer: tuple[str, ...] = ("", "", "")
    """Its local name, its universal ID and that ID's type."""


@dataclass(frozen=True)
class Order:
    """Each part is empty where the film lacks it."""

    accession: Number
    """As the film has it, even when that is invalid."""
    placer: Number
    filler: Number
    procedure: Code | None
    procedure_id: str
    requester: str
    """A name in DICOM's form."""

    @property
    def problem(self) -> str:
        """Why the other systems may not find the order, for the admin. It quotes nothing from the header."""
        number = self.accession.value
        if not number:
            return "The film has no accession number, so a RIS may not match its results to their order."
        if len(number) > _LONGEST_ACCESSION or "\\" in number:
            fault = "holds a backslash" if "\\" in number else f"has {len(number)} characters, and DICOM allows 16"
            return f"The film's accession number {fault}. The DICOM results leave it out, and HL7 carries it whole."
        return ""


def order_of(header: Dataset) -> Order:
    """Of a film that serves several orders, the one that has its accession number."""
    accession = text(header, "AccessionNumber")
    requests = [*items(header, "RequestAttributesSequence"), *items(header, "ReferencedRequestSequence")]
    fitting = [each for each in requests if not accession or text(each, "AccessionNumber") in (accession, "")]
    holders = [header, *sorted(fitting, key=lambda each: not text(each, "AccessionNumber"))[:1]]

    def first(keyword: str) -> str:
        return next(filter(None, (text(holder, keyword) for holder in holders)), "")[:_LONGEST_VALUE]

    def listed(keyword: str) -> list[Dataset]:
        return [item for holder in holders for item in items(holder, keyword)]

    def number(keyword: str, sequence: str) -> Number:
        issuer = next(iter(listed(sequence)), Dataset())
        return Number(first(keyword), tuple(text(issuer, part) for part in _ISSUER)) if first(keyword) else Number()

    codes = map(_code, [*listed("RequestedProcedureCodeSequence"), *listed("ProcedureCodeSequence")])
    return Order(
        **{name: number(*keywords) for name, keywords in _NUMBERS.items()},
        procedure=next(filter(None, codes), None),
        procedure_id=first("RequestedProcedureID"),
        requester=first("RequestingPhysician"),
    )


def order_attributes(order: Order) -> Dataset:
    """The attributes from which `order_of` gives this order again."""
    attributes = _holding({"RequestedProcedureID": order.procedure_id, "RequestingPhysician": order.requester})
    for name, (keyword, sequence) in _NUMBERS.items():
        number: Number = getattr(order, name)
        attributes.update(_holding({keyword: number.value}))
        if any(number.issuer):
            setattr(attributes, sequence, [_holding(dict(zip(_ISSUER, number.issuer, strict=True)))])
    if code := order.procedure:
        parts = dict(zip(_CODE, astuple(code), strict=True))
        if len(code.value) > 16:
            parts["LongCodeValue"] = parts.pop("CodeValue")
        attributes.RequestedProcedureCodeSequence = [_holding(parts)]
    return attributes


def referenced_requests(header: Dataset) -> list[Dataset]:
    """The items of an SR's Referenced Request Sequence. An accession number alone needs none."""
    order = order_of(header)
    if not (order.placer.value or order.filler.value or order.procedure or order.procedure_id):
        return []
    request = Dataset()
    for keyword in ("ReferencedStudySequence", "RequestedProcedureCodeSequence", "RequestedProcedureDescription"):
        setattr(request, keyword, None)
    request.update(order_attributes(order))
    request.pop("RequestingPhysician", None)
    if order.procedure and not all(astuple(order.procedure)):
        request.RequestedProcedureCodeSequence = []
    longest = {keyword: 64 for keyword, _ in _NUMBERS.values()} | {"AccessionNumber": 16, "RequestedProcedureID": 16}
    for keyword, length in longest.items():
        if not (value := text(request, keyword)) or len(value) > length or "\\" in value:
            setattr(request, keyword, None)
    request.update(_holding({"StudyInstanceUID": text(header, "StudyInstanceUID")}))
    return [request]


def _code(item: Dataset) -> Code | None:
    value, scheme, meaning = (text(item, keyword) for keyword in _CODE)
    value = value or text(item, "LongCodeValue")
    return Code(value, scheme, meaning) if value else None


def _holding(values: dict[str, str]) -> Dataset:
    dataset = Dataset()
    for keyword, value in values.items():
        if value:
            dataset.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
    return dataset
