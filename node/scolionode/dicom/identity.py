"""What marks a result as ours, and where its UIDs come from."""

import json
import uuid
from importlib.metadata import version
from typing import Literal, get_args

from pydicom import Dataset
from pydicom.uid import (
    UID,
    Comprehensive3DSRStorage,
    GrayscaleSoftcopyPresentationStateStorage,
    SecondaryCaptureImageStorage,
)

Kind = Literal["sr", "capture", "gsps"]
KINDS: tuple[Kind, ...] = get_args(Kind)

SOP_CLASSES: dict[Kind, UID] = {
    "sr": Comprehensive3DSRStorage,
    "capture": SecondaryCaptureImageStorage,
    "gsps": GrayscaleSoftcopyPresentationStateStorage,
}
SERIES_DESCRIPTIONS: dict[Kind, str] = {
    "sr": "Cobb report (automated)",
    "capture": "Cobb overview (automated)",
    "gsps": "Cobb lines (automated)",
}
SERIES_NUMBERS: dict[Kind, int] = {"capture": 9901, "sr": 9902, "gsps": 9903}

MANUFACTURER = "The scolionode project"
PRODUCT = "scolionode"
VERSION = version(PRODUCT)

_NAMESPACE = uuid.UUID("8d1f6c0e-5b7a-4f43-9a55-3c2e71b0d9a4")


def is_own_result(header: Dataset) -> bool:
    """Whether any scolionode made this instance. It holds when a PACS has changed its UIDs or its patient."""
    return header.get("ManufacturerModelName") == PRODUCT and header.get("SOPClassUID") in SOP_CLASSES.values()


def derived_uid(*parts: object) -> UID:
    """A UID that the same parts always give, and different parts never do."""
    return UID(f"2.25.{uuid.uuid5(_NAMESPACE, json.dumps(parts, sort_keys=True, default=str)).int}")
