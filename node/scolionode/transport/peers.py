"""What can come of talking to another system."""

import math
import ssl
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from scolionode.config.peers import Source
from scolionode.dicom.identity import VERSION, derived_uid

IMPLEMENTATION_UID = derived_uid("implementation")
IMPLEMENTATION_VERSION = f"SCOLIO_{VERSION}"[:16]

DUPLICATE, _RESOURCE_LIMITATION, _PROCESSING_FAILURE = 0x0111, 0x0213, 0x0110


class PeerError(Exception):
    """A peer cannot be reached, or broke off. The message is one line and holds no patient data."""


class Unreachable(PeerError):
    """The fault has nothing to do with the result that was being sent."""


@dataclass(frozen=True)
class Status:
    """Our answer to a C-STORE."""

    code: int = 0
    comment: str = ""


@dataclass(frozen=True)
class Caller:
    source: Source
    address: str


@dataclass(frozen=True)
class Offer:
    """An instance as its C-STORE command announces it."""

    sop_class_uid: str
    sop_instance_uid: str
    transfer_syntax: str


Store = Callable[[Caller, Offer, Iterator[memoryview]], Status]
"""Takes an instance's data set as it arrives. It may answer before it has read all."""


Phase = Literal["stranger", "idle", "busy", "over"]
"""Of an incoming connection. It is a stranger until it is admitted, and busy from an instance's start to its answer."""


@dataclass(frozen=True)
class Rejection:
    """An association that we turned down. The titles are the caller's text, and empty when TLS failed."""

    calling: str
    called: str
    address: str
    cause: Literal["calling-ae", "called-ae", "address", "limit", "tls"]
    message: str


@dataclass(frozen=True)
class Answer:
    """A destination's answer to one result."""

    error: str = ""
    """Empty when the result was delivered."""
    tries: float = 1
    """How often in all a result is sent that gets this answer."""
    pause: float = 0
    """The least number of seconds before the next try."""
    peer_words: str = ""
    """The destination's own explanation, on one line. It may name the patient, so it is shown but never logged."""
    unsupported: bool = False
    """The destination takes no object of this SOP class."""


def answer_to(status: int) -> Answer:
    """What a storage status means. The peer's own comment is left out, since it may name the patient."""
    if code_to_category(status) in ("Success", "Warning") or status == DUPLICATE:
        return Answer()
    meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", "Failure"))[1]
    error = f"it answered with status 0x{status:04X} ({meaning or 'Failure'})"
    if status >> 8 == 0xA7 or status == _RESOURCE_LIMITATION:
        return Answer(error, math.inf)
    # Archives use these two both for a passing fault and for an object that they will never take.
    if status == _PROCESSING_FAILURE:
        return Answer(error, 60)
    return Answer(error, 4 if status >> 12 == 0xC else 1)


def cause_of(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted ({error.verify_message}); check tls.ca and tls.server_name"
    if isinstance(error, ssl.SSLError):
        reason = (error.reason or "no reason given").replace("_", " ").lower()
        return f"TLS failed ({reason}); check that both ends use TLS, and their certificates"
    if isinstance(error, TimeoutError | BlockingIOError):
        return "it did not answer in time"
    return error.strerror or str(error)
