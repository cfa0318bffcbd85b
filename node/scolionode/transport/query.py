"""One Study Root query and retrieve association."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Literal

from pydicom import Dataset
from pynetdicom import Association, build_context, build_role, evt
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelFind as Find  # type: ignore[attr-defined]
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelGet as Get  # type: ignore[attr-defined]
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelMove as Move  # type: ignore[attr-defined]
from pynetdicom.status import QR_FIND_SERVICE_CLASS_STATUS, QR_MOVE_SERVICE_CLASS_STATUS

from scolio.image.values import text
from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.transport.association import associate
from scolionode.transport.peers import PeerError, one_line

Level = Literal["STUDY", "SERIES", "IMAGE"]

MAX_MATCHES = 50_000
RETRIEVAL_SECONDS = 3600
"""How long a retrieval may be silent. A PACS need not send pending responses (PS3.4 C.4.2.3.1), and may go to tape."""
_MAX_STORAGE_CONTEXTS = 126
_PENDING = (0xFF00, 0xFF01)
_SOME_FAILED = (0xB000, 0xA702)
_UNKNOWN_DESTINATION = 0xA801
_CUT_SHORT = (0xFE00, 0xA700, 0xB001)
"""Cancel, out of resources and response limit reached. After some matches, each means that there are more."""


class CutShort(PeerError):
    """The PACS says that it has more matches than these."""

    def __init__(self, matches: list[Dataset], peer_words: str) -> None:
        super().__init__(f"the PACS cut its answer short at {len(matches):,} matches", peer_words)
        self.matches = matches


@dataclass(frozen=True)
class Getting:
    """What C-GET needs. Without it, C-MOVE sends the copies to the node's own AE title."""

    classes: Sequence[str]
    syntaxes: Sequence[str]
    """Most wanted first."""
    store: Callable[[Dataset], int]
    """Takes each data set, with its file meta, and gives the C-STORE status."""


@dataclass(frozen=True)
class Retrieved:
    completed: int
    failed: int
    cause: str = ""
    """Of the failures. It may be in the PACS's own words, so it is never logged."""


class Session:
    """Every method raises `PeerError`."""

    def __init__(self, association: Association, own_title: str, by_get: bool, deadline: float | None) -> None:
        self._association = association
        self._own_title = own_title
        self._by_get = by_get
        self._deadline = deadline

    def find(self, level: Level, **keys: str) -> list[Dataset]:
        """The matches as the PACS gives them. Many ignore a key that they do not index, so check what matters."""
        self._require(Find, "C-FIND")
        matches: list[Dataset] = []
        for status, match in self._responses(self._association.send_c_find(_identifier(level, keys), Find)):
            if matches and status.Status in _CUT_SHORT:
                raise CutShort(matches, _comment(status))
            if status.Status not in (0, *_PENDING):
                raise PeerError(_refusal("C-FIND", status, QR_FIND_SERVICE_CLASS_STATUS), _comment(status))
            if match is not None:
                matches.append(match)
            if len(matches) > MAX_MATCHES:
                self._association.abort()
                raise PeerError(f"the PACS answered one query with more than {MAX_MATCHES:,} matches")
        return matches

    def retrieve(self, study_uid: str, series_uid: str, instance_uid: str = "") -> Retrieved:
        """Have one series sent, or one instance of it. It has arrived when this returns."""
        keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid}
        if instance_uid:
            keys["SOPInstanceUID"] = instance_uid
        identifier = _identifier("IMAGE" if instance_uid else "SERIES", keys)
        name, usual = self.require_retrieval(), self._association.dimse_timeout
        if self._by_get:
            responses = self._association.send_c_get(identifier, Get)
        else:
            responses = self._association.send_c_move(identifier, self._own_title, Move)
        if self._deadline is None:
            self._association.dimse_timeout = RETRIEVAL_SECONDS
        status = Dataset()
        for response, _ in self._responses(responses):
            status.update(response)  # The last one need not repeat the counts.
        self._association.dimse_timeout = usual
        if status.Status == _UNKNOWN_DESTINATION:
            raise PeerError(f"the PACS does not know the AE title {self._own_title}: register it there, or use C-GET")
        if status.Status not in (0, *_SOME_FAILED):
            cure = "" if self._by_get else f". Is the node running, and registered in the PACS as {self._own_title}?"
            raise PeerError(_refusal(name, status, QR_MOVE_SERVICE_CLASS_STATUS) + cure, _comment(status))
        completed, warned, failed = (
            status.get(f"NumberOf{kind}Suboperations") or 0 for kind in ("Completed", "Warning", "Failed")
        )
        return Retrieved(completed + warned, failed or int(status.Status != 0 and not warned), _comment(status))

    def require_retrieval(self) -> str:
        """The name of the service that `retrieve` uses."""
        sop_class, name = (Get, "C-GET") if self._by_get else (Move, "C-MOVE")
        self._require(sop_class, name)
        return name

    def _require(self, sop_class: str, name: str) -> None:
        if not self._association.is_established:
            raise PeerError("the PACS ended the association")
        if all(context.abstract_syntax != sop_class for context in self._association.accepted_contexts):
            raise PeerError(f"the PACS does not offer Study Root {name} to {self._own_title}")

    def _responses(
        self, responses: Iterable[tuple[Dataset, Dataset | None]]
    ) -> Iterator[tuple[Dataset, Dataset | None]]:
        for status, identifier in responses:
            if "Status" not in status:
                raise PeerError("the PACS gave no answer, or ended the association; it may not allow the node to query")
            if self._deadline is not None and monotonic() > self._deadline:
                self._association.abort()
                raise PeerError("the PACS took too long")
            yield status, identifier


@contextmanager
def open_session(
    config: Config, pacs: Destination, getting: Getting | None = None, *, seconds: float | None = None
) -> Iterator[Session]:
    """`seconds` limits the whole session; without it only silence is limited, by the destination's timeout."""
    deadline = None if seconds is None else monotonic() + seconds
    contexts = [build_context(Find), build_context(Get if getting else Move)]
    roles, handlers = [], []
    if getting:
        contexts += _storage_contexts(getting)
        roles = [build_role(sop_class, scp_role=True) for sop_class in getting.classes]
        handlers = [(evt.EVT_C_STORE, _store, [getting.store])]
    with associate(
        config.listen.ae_title, pacs, contexts, ext_neg=roles, handlers=handlers, timeout=seconds
    ) as association:
        yield Session(association, config.listen.ae_title, getting is not None, deadline)


def literal(value: str) -> str:
    """A key that matches `value` and little else. DICOM cannot escape a wildcard, so compare the answers too."""
    return value.replace("*", "?").replace("\\", "?")


def may_hold(study: Dataset, modalities: Iterable[str]) -> bool:
    """False only when the PACS lists the study's modalities and none of these is among them."""
    # Some put commas, slashes or spaces between the values.
    listed = re.findall(r"[A-Z0-9]+", text(study, "ModalitiesInStudy"))
    return not listed or not set(modalities).isdisjoint(listed)


def _storage_contexts(getting: Getting) -> list[PresentationContext]:
    """One for each syntax as far as there is room, so that a PACS that cannot transcode finds the one it stored."""
    classes = getting.classes[:_MAX_STORAGE_CONTEXTS]
    alone = _MAX_STORAGE_CONTEXTS // len(classes) - 1
    groups = [*([syntax] for syntax in getting.syntaxes[:alone]), [*getting.syntaxes[alone:]]]
    return [build_context(sop_class, [*group]) for group in groups if group for sop_class in classes]


def _identifier(level: Level, keys: dict[str, str]) -> Dataset:
    identifier = Dataset()
    identifier.QueryRetrieveLevel = level
    for keyword, value in keys.items():
        setattr(identifier, keyword, value)
    if not all(value.isascii() for value in keys.values()):
        identifier.SpecificCharacterSet = "ISO_IR 192"
    return identifier


def _store(event: evt.Event, store: Callable[[Dataset], int]) -> int:
    dataset = event.dataset
    dataset.file_meta = event.file_meta
    return store(dataset)


def _refusal(name: str, status: Dataset, meanings: dict[int, tuple[str, str]]) -> str:
    meaning = meanings.get(status.Status, ("", ""))[1] or "failure"
    return f"the PACS answered {name} with status {status.Status:04X} ({meaning.lower()})"


def _comment(status: Dataset) -> str:
    return one_line(text(status, "ErrorComment"))
