"""One incoming association: its negotiation, and each instance's way from the socket to the store."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Queue
from typing import Any

from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom import build_context, evt
from pynetdicom.pdu import A_RELEASE_RQ, P_DATA_TF
from pynetdicom.pdu_primitives import SOPClassCommonExtendedNegotiation
from pynetdicom.service_class import StorageServiceClass
from pynetdicom.transport import RequestHandler

from scolio.image.syntaxes import decodable_syntaxes
from scolionode.transport.access import is_storage
from scolionode.transport.internals import PDU_BYTES, IncomingLink, ProtocolError, Sink, incoming_association, link_of
from scolionode.transport.peers import Caller, Offer, Phase, Rejection, Status, Store

_C_STORE = 0x0001
_PROCESSING_FAILURE = 0x0110
_LONGEST_INSTANCE = 2**32
_REJECTIONS = {"calling-ae": (1, 1, 3), "address": (1, 1, 3), "called-ae": (1, 1, 7), "limit": (2, 3, 2)}
"""The result, source and reason of PS3.8 table 9-21."""

_log = logging.getLogger(__name__)


class Incoming:
    """`admit` gets the calling and the called AE title. `enter` is told when an instance starts and is answered."""

    def __init__(
        self,
        handler: RequestHandler,
        admit: Callable[[str, str], Caller | Rejection],
        enter: Callable[[Phase], None],
        store: Store,
    ) -> None:
        self._admit, self._enter, self._store = admit, enter, store
        self._association = incoming_association(handler, self._begin)
        self._writer = ThreadPoolExecutor(1, "intake")
        self._caller: Caller | None = None
        self._storage_classes: list[UID] = []
        self._instance: _Instance | None = None

    def serve(self) -> OSError | None:
        """Returns when the association is over, with what broke it."""
        association = self._association
        association.bind(evt.EVT_REQUESTED, self._negotiate)
        association.bind(evt.EVT_SOP_COMMON, self._serve_as_storage)
        association.bind(evt.EVT_C_STORE, _answer)
        association.bind(evt.EVT_PDU_RECV, self._heard)
        association.bind(evt.EVT_PDU_SENT, self._sent)
        with self._writer:
            association.start()
            association.join()
            if association.dul.is_alive():
                association.dul.join()
            fault = link_of(association).fault
            if self._instance and not self._instance.is_whole:
                fault = fault or ProtocolError("it broke off in the middle of an instance")
                self._instance.break_off(fault)
        return fault

    def _negotiate(self, event: evt.Event) -> None:
        association, link = event.assoc, link_of(event.assoc)
        assert isinstance(link, IncomingLink) and association.requestor.primitive
        caller = self._admit(link.calling, link.called)
        if isinstance(caller, Rejection):
            association.acse.send_reject(*_REJECTIONS[caller.cause])
            association.kill()  # It waits until the rejection has gone out.
            return
        proposed = association.requestor.primitive.presentation_context_definition_list
        self._storage_classes = list(filter(is_storage, {each.abstract_syntax for each in proposed} - {None}))  # type: ignore[arg-type]
        self._caller, syntaxes = caller, list[Any](decodable_syntaxes())
        association.acceptor.supported_contexts += [build_context(each, syntaxes) for each in self._storage_classes]

    def _serve_as_storage(self, _: evt.Event) -> dict[UID, SOPClassCommonExtendedNegotiation]:
        """Without this, pynetdicom has no service for a retired or a private class."""
        items = {sop_class: SOPClassCommonExtendedNegotiation() for sop_class in self._storage_classes}
        for sop_class, item in items.items():
            item.sop_class_uid, item.service_class_uid = sop_class, UID(StorageServiceClass.uid)
        return items

    def _begin(self, context_id: int, command: Dataset) -> Sink:
        context = next((each for each in self._association.accepted_contexts if each.context_id == context_id), None)
        is_store = context and context.abstract_syntax in self._storage_classes and command.CommandField == _C_STORE
        if not (is_store and context and self._caller):
            raise ProtocolError("it asked for something other than C-ECHO or C-STORE in an accepted context")
        self._enter("busy")
        offer = Offer(
            str(context.abstract_syntax), str(command.get("AffectedSOPInstanceUID") or ""), context.transfer_syntax[0]
        )
        # pynetdicom gives no answer at all to a command that lacks one of these.
        command.AffectedSOPClassUID, command.Priority = offer.sop_class_uid, 0
        command.AffectedSOPInstanceUID = offer.sop_instance_uid[:64] or "0"
        self._instance = instance = _Instance()
        instance.status = self._writer.submit(self._take, self._caller, offer, instance.pieces())
        return instance

    def _take(self, caller: Caller, offer: Offer, pieces: Iterator[memoryview]) -> Status:
        try:
            return self._store(caller, offer, pieces)
        except Exception as error:
            if not isinstance(error, _BrokenOff):
                _log.exception("An instance from %s could not be taken", caller.address)
            return Status(_PROCESSING_FAILURE, "The node could not take the instance; see its log.")
        finally:
            with suppress(_BrokenOff):
                for _ in pieces:  # A sender reads the status only after it has sent the whole instance.
                    pass

    def _heard(self, event: evt.Event) -> None:
        if isinstance(event.pdu, A_RELEASE_RQ):
            self._enter("over")  # Its place is free before the sender hears so and calls again.

    def _sent(self, event: evt.Event) -> None:
        if isinstance(event.pdu, P_DATA_TF):
            self._enter("idle")


def _answer(event: evt.Event) -> Dataset:
    instance = event.request.DataSet  # type: ignore[union-attr]
    status = instance.status.result() if isinstance(instance, _Instance) else Status(0xC000, "It has no data set.")
    response = Dataset()
    response.Status = status.code
    if status.comment:
        response.ErrorComment = status.comment.encode("ascii", "replace").decode().replace("\\", "/")[:64]
    return response


class _BrokenOff(OSError):
    pass


class _Instance(Sink):
    """A short queue from pynetdicom's thread to the store's. A slow disk slows the sender, and memory stays flat."""

    status: Future[Status]

    def __init__(self) -> None:
        super().__init__()
        self.is_whole = False
        self._queue: Queue[bytes | OSError | None] = Queue(4)
        self._fragments: list[bytes] = []
        self._size = self._passed_on = 0

    def write(self, data: Any) -> int:
        self._fragments.append(data)
        self._size += len(data)
        if self._size > _LONGEST_INSTANCE:
            raise ProtocolError("it sent an instance of more than 4 GB")
        if self._size - self._passed_on >= PDU_BYTES // 2 or len(self._fragments) > 1024:
            self._pass_on()
        return len(data)

    def finish(self) -> None:
        self.is_whole = True
        self._pass_on()
        self._queue.put(None)

    def break_off(self, fault: OSError) -> None:
        self._queue.put(fault)

    def pieces(self) -> Iterator[memoryview]:
        while (piece := self._queue.get()) is not None:
            if isinstance(piece, OSError):
                raise _BrokenOff from piece
            yield memoryview(piece)

    def _pass_on(self) -> None:
        self._queue.put(b"".join(self._fragments))
        self._fragments, self._passed_on = [], self._size
