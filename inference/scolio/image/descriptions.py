"""The free text of a header, by how surely it is about this one film."""

import re

from pydicom import Dataset

from scolio.image.values import items, text

BENDING = r"(?:SIDE)?BEND(?:S|ING|INGS|ER|ERS)?|SIDE FLEXION|FULCRUM|INCLINAISONS?"


def descriptions(header: Dataset) -> list[str]:
    """The texts that describe the film, its series and its study."""
    return [found for found in (*own_texts(header), *protocol_texts(header), text(header, "StudyDescription")) if found]


def own_texts(header: Dataset) -> list[str]:
    coded = with_modifiers(header, "ViewCodeSequence", "ViewModifierCodeSequence")
    return [text(header, "ViewPosition"), text(header, "SeriesDescription"), *(text(i, "CodeMeaning") for i in coded)]


def protocol_texts(header: Dataset) -> list[str]:
    """These may be about the film, or about all the films of its study."""
    keywords = ("ProtocolName", "AcquisitionDeviceProcessingDescription", "ImageComments")
    return [text(header, keyword) for keyword in keywords]


def with_modifiers(header: Dataset, sequence: str, modifiers: str) -> list[Dataset]:
    return [each for item in items(header, sequence) for each in (item, *items(item, modifiers))]


def plain(description: str) -> str:
    """Words in capitals between single spaces: `Spine_lat.` and `2.LAT` name a view too."""
    return " ".join(re.findall(r"[^\W\d_]+", description.upper()))


def words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")
