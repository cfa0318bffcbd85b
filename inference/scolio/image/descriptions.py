"""The free text of a header, by how surely it is about this one film."""

from pydicom import Dataset

from scolio.image.values import items, text


def descriptions(header: Dataset) -> list[str]:
    """The texts that describe the film, its series, its study and its order."""
    orders = [header, *items(header, "RequestAttributesSequence")]
    codes = [*items(header, "ProcedureCodeSequence"), *items(header, "PerformedProtocolCodeSequence")]
    texts = [
        *own_texts(header),
        *protocol_texts(header),
        text(header, "StudyDescription"),
        text(header, "PerformedProcedureStepDescription"),
        *(text(order, "RequestedProcedureDescription") for order in orders),
        *(text(code, "CodeMeaning") for code in codes),
    ]
    return [found for found in texts if found]


def own_texts(header: Dataset) -> list[str]:
    coded = with_modifiers(header, "ViewCodeSequence", "ViewModifierCodeSequence")
    return [text(header, "ViewPosition"), text(header, "SeriesDescription"), *(text(i, "CodeMeaning") for i in coded)]


def protocol_texts(header: Dataset) -> list[str]:
    """These may be about the film, or about all the films of its study."""
    keywords = ("ProtocolName", "AcquisitionDeviceProcessingDescription", "ImageComments")
    return [text(header, keyword) for keyword in keywords]


def with_modifiers(header: Dataset, sequence: str, modifiers: str) -> list[Dataset]:
    return [each for item in items(header, sequence) for each in (item, *items(item, modifiers))]
