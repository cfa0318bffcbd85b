"""What can come of talking to another system."""

import math
import ssl
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from pydicom.uid import KeyObjectSelectionDocumentStorage
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from scolionode.config.peers import Source
from scolionode.dicom.identity import VERSION, derived_uid

IMPLEMENTATION_UID = derived_uid("implementation")
IMPLEMENTATION_VERSION = f"SCOLIO_{VERSION}"[:16]

_DUPLICATE, _RESOURCE_LIMITATION, _PROCESSING_FAILURE = 0x0111, 0x0213, 0x0110
_UNSUPPORTED = (0x0118, 0x0122, 0xA800)
_DUPLICATE_NOTE, _CLASS_CONFLICT = 0xA770, 0xA773
_DCM4CHEE_REFUSALS = {
    _DUPLICATE_NOTE: "it has this rejection note already",
    0xA771: "this object was withdrawn there",
    0xA772: "it does not hold an object that the note withdraws",
    _CLASS_CONFLICT: "it holds an object of the note under another class",
    0xA774: "an object of the note is withdrawn already",
    0xA775: "it does not allow this kind of rejection",
    0xA776: "the study must still be kept",
    0xA777: "the patient ID is missing",
    0xA778: "it has this study under another patient ID",
    0xA779: "it has other details for this patient",
}
"""They last, although the standard keeps all of A7xx for a lack of resources."""
_LONGEST_WORDS = 300


class PeerError(Exception):
    """A peer cannot be reached, or broke off. The message is one line and holds no patient data."""

    def __init__(self, message: str, peer_words: str = "") -> None:
        super().__init__(message)
        self.peer_words = peer_words
        """As `Answer.peer_words`."""

    @property
    def in_full(self) -> str:
        """For the admin's eyes, never for a log."""
        return f'{self} (it says "{self.peer_words}")' if self.peer_words else str(self)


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
    peer_words: str = ""
    """The destination's own explanation, on one line. It may name the patient, so it is shown but never logged."""
    unsupported: bool = False
    """The destination takes no object of this SOP class."""
    class_conflict: bool = False
    """It holds an object that this one refers to, but under another SOP class."""


def answer_to(status: int, sop_class: str, peer_words: str = "") -> Answer:
    """What a storage status means."""
    if code_to_category(status) in ("Success", "Warning") or is_duplicate(status, sop_class):
        return Answer()
    meaning = _DCM4CHEE_REFUSALS.get(status) or STORAGE_SERVICE_CLASS_STATUS.get(status, ("", ""))[1] or "Failure"
    return Answer(
        f"it answered with status 0x{status:04X} ({meaning})",
        _tries(status),
        peer_words,
        unsupported=status in _UNSUPPORTED,
        class_conflict=status == _CLASS_CONFLICT,
    )


def is_duplicate(status: int, sop_class: str) -> bool:
    return status == _DUPLICATE or (status, sop_class) == (_DUPLICATE_NOTE, KeyObjectSelectionDocumentStorage)


def _tries(status: int) -> float:
    if (status >> 8 == 0xA7 and status not in _DCM4CHEE_REFUSALS) or status == _RESOURCE_LIMITATION:
        return math.inf
    # Archives use these two both for a passing fault and for an object that they will never take.
    return 60 if status == _PROCESSING_FAILURE else 4 if status >> 12 == 0xC else 1


def one_line(*texts: str) -> str:
    """A peer's texts, fit to be stored and shown."""
    line = "; ".join(dict.fromkeys(filter(None, (" ".join(text[: 2 * _LONGEST_WORDS].split()) for text in texts))))
    return "".join(filter(str.isprintable, line))[:_LONGEST_WORDS]


def cause_of(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted ({error.verify_message}); check tls.ca and tls.server_name"
    if isinstance(error, ssl.SSLError):
        reason = (error.reason or "no reason given").replace("_", " ").lower()
        return f"TLS failed ({reason}); check that both ends use TLS, and their certificates"
    if isinstance(error, TimeoutError | BlockingIOError):
        return "it did not answer in time"
    return error.strerror or str(error)
