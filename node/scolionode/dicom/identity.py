"""What marks a result as ours, and where its UIDs come from."""

import json
import uuid
from importlib.metadata import version
from typing import get_args

from pydicom.uid import (
    UID,
    Comprehensive3DSRStorage,
    EncapsulatedPDFStorage,
    GrayscaleSoftcopyPresentationStateStorage,
    KeyObjectSelectionDocumentStorage,
    SecondaryCaptureImageStorage,
)

from scolio.image.own_results import PRODUCT
from scolionode.config.result_kinds import KINDS, Kind

ALL_KINDS: tuple[Kind, ...] = get_args(Kind)

RESULT_CLASSES: dict[Kind, UID] = {
    "sr": Comprehensive3DSRStorage,
    "capture": SecondaryCaptureImageStorage,
    "gsps": GrayscaleSoftcopyPresentationStateStorage,
    "pdf": EncapsulatedPDFStorage,
    "rejection-note": KeyObjectSelectionDocumentStorage,
}
SOP_CLASSES = {kind: RESULT_CLASSES[kind] for kind in KINDS}
"""Those of the default kinds."""
SERIES_NAMES: dict[Kind, str] = {
    "sr": "Cobb report",
    "capture": "Cobb overview",
    "gsps": "Cobb lines",
    "pdf": "Cobb PDF",
    "rejection-note": "Cobb rejection note",
}
"""A Series Description is one of these, and a remark in brackets."""
SERIES_NUMBERS: dict[Kind, int] = {"capture": 9901, "sr": 9902, "gsps": 9903, "pdf": 9904, "rejection-note": 9905}

MANUFACTURER = "The scolionode project"
VERSION = version(PRODUCT)

_NAMESPACE = uuid.UUID("8d1f6c0e-5b7a-4f43-9a55-3c2e71b0d9a4")


def is_own_description(description: str, kind: Kind | None = None) -> bool:
    """Whether a Series Description is that of a result, or of one kind of result, in any revision."""
    return any(description.startswith(f"{SERIES_NAMES[each]} (") for each in ([kind] if kind else ALL_KINDS))


def derived_uid(*parts: object) -> UID:
    """A UID that the same parts always give, and different parts never do."""
    return UID(f"2.25.{uuid.uuid5(_NAMESPACE, json.dumps(parts, sort_keys=True, default=str)).int}")


def instance_uid(series_uid: str, number: int) -> UID:
    """Of a result, which is the instance of that number in its series."""
    return derived_uid(series_uid, number)


def is_own_instance(series_uid: str, sop_instance_uid: str) -> bool:
    """Whether these are the UIDs of a result. One derives from the other, which a film's never do."""
    # In the first release a series held one instance, and its UID derived from that instance's.
    if series_uid == derived_uid(sop_instance_uid, "series"):
        return True
    return any(sop_instance_uid == instance_uid(series_uid, number) for number in range(1, 1000))
