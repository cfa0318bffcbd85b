"""Where pynetdicom's settings and events do not reach. Only this file uses its private names or its state machine."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from queue import Empty
from typing import Any

from pydicom import Dataset
from pynetdicom import AE, Association, _config, evt
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.pdu import A_ABORT_RQ
from pynetdicom.pdu_primitives import P_DATA
from pynetdicom.transport import T_CONNECT, AddressInformation, AssociationSocket, RequestHandler

from scolionode.transport.peers import IMPLEMENTATION_UID, IMPLEMENTATION_VERSION

PDU_BYTES = 2**18
"""The largest PDU that we ask peers to send."""
LONGEST_PDU = 4 * PDU_BYTES
"""The largest that we read, since some senders count loosely. pynetdicom holds a whole PDU in memory."""
_MOST_UNANSWERED = 16
_CONNECTED, _INVALID_PDU = "Evt2", "Evt19"
"""Events of PS3.8 table 9-10."""

_config.LOG_HANDLER_LEVEL = "none"
_config.STORE_SEND_CHUNKED_DATASET = True


class ProtocolError(OSError):
    """The peer broke off, or did not keep to the standard. The message quotes nothing that it sent."""


class Link(AssociationSocket):
    """Limits the size of a PDU, and keeps the cause of a failure, which pynetdicom only logs."""

    fault: OSError | None = None
    last_active = 0.0
    _has_heard = False

    def recv(self, nr_bytes: int) -> bytearray:
        """pynetdicom asks for each PDU's header, and then for all of its body."""
        try:
            if nr_bytes > LONGEST_PDU:
                abort = A_ABORT_RQ()
                abort.source, abort.reason_diagnostic = 2, 6
                self.send(abort.encode())
                raise ProtocolError(f"it sent a PDU of {nr_bytes:,} bytes, and {PDU_BYTES:,} were agreed")
            received = super().recv(nr_bytes)
        except OSError as error:
            self.fault = self.fault or error
            raise
        if not self._has_heard and received[:1] in (b"\x15", b"\x16"):
            self.fault = ProtocolError("it speaks TLS, and this end is not set to")
        self._has_heard, self.last_active = True, time.monotonic()
        return received

    def send(self, bytestream: bytes) -> None:
        super().send(bytestream)
        self.last_active = time.monotonic()
        # Most peers hold back the end of their reply until its start is acknowledged, which Linux does 40 ms late.
        if self.socket and hasattr(socket, "TCP_QUICKACK"):
            with suppress(OSError):
                self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


class Entity(AE):
    def __init__(self, ae_title: str) -> None:
        super().__init__(ae_title)
        self.implementation_class_uid, self.implementation_version_name = IMPLEMENTATION_UID, IMPLEMENTATION_VERSION
        self.maximum_pdu_size = PDU_BYTES


class IncomingLink(Link):
    """Mends the AE titles of a request: pynetdicom aborts on one that is blank or padded with zeros."""

    called = calling = ""
    """As the caller gave them."""
    _reads = 0

    def recv(self, nr_bytes: int) -> bytearray:
        received = super().recv(nr_bytes)
        self._reads += 1
        if self._reads == 2 and len(received) >= 36:
            self.called, self.calling = (received[at : at + 16].decode("latin-1").strip(" \0") for at in (4, 20))
            for at, title in ((4, self.called), (20, self.calling)):
                is_valid = title and title.isascii() and title.isprintable() and "\\" not in title
                received[at : at + 16] = (title if is_valid else "?").ljust(16).encode()
        return received


class Sink(BytesIO):
    """Is written a data set as it arrives."""

    def finish(self) -> None:
        """All of it has come."""


def incoming_association(handler: RequestHandler, begin: Callable[[int, Dataset], Sink]) -> Association:
    """The server's association for one connection, not yet started. Its socket is an `IncomingLink`.

    `begin` gets the presentation context and the command of each message that has a data set. pynetdicom's own chunked
    receive has no size limit, and writes to the system's temporary folder, where a killed sender's file stays.
    """
    association = handler._create_association()
    association.dul.event_queue.get()  # The new link announces the connection again.
    association.dul.socket = IncomingLink(association, handler.request)
    association.dimse = _Streaming(association, begin)
    association.bind(evt.EVT_CONN_CLOSE, _stop_waiting_for_a_request)
    return association


def link_of(association: Association) -> Link:
    assert isinstance(association.dul.socket, Link)
    return association.dul.socket


def _stop_waiting_for_a_request(event: evt.Event) -> None:
    if event.assoc.requestor.primitive is None:
        event.assoc.dul.to_user_queue.put(None)  # type: ignore[arg-type]


class _Streaming(DIMSEServiceProvider):
    def __init__(self, association: Association, begin: Callable[[int, Dataset], Sink]) -> None:
        super().__init__(association)
        self._begin = begin
        self._sink: Sink | None = None

    def receive_primitive(self, primitive: P_DATA) -> None:
        link = link_of(self.assoc)
        if link.fault:
            return
        try:
            # One at a time, since a PDU can hold both a command and the start of its data set.
            for fragment in primitive.presentation_data_value_list:
                single = P_DATA()
                single.presentation_data_value_list.append(fragment)
                super().receive_primitive(single)
                self._follow_message()
        except Exception as error:  # The decoders raise errors of every type on a damaged message.
            link.fault = error if isinstance(error, ProtocolError) else ProtocolError("its message could not be read")
            self.dul.event_queue.put(_INVALID_PDU)

    def _follow_message(self) -> None:
        if (message := self.message) is None:
            if self._sink:
                self._sink.finish()
            self._sink = None
            if self.msg_queue.qsize() > _MOST_UNANSWERED:
                raise ProtocolError("it does not wait for answers")
        elif message.encoded_command_set.tell() > LONGEST_PDU or (message.data_set and message.data_set.tell()):
            raise ProtocolError("its command is too long, or comes after its data")
        elif message.context_id is not None and not self._sink:
            message.data_set = self._sink = self._begin(message.context_id, message.command_set)


class CallingEntity(Entity):
    """Associates on a connection of ours, so that we learn why a connection or a TLS handshake fails."""

    def __init__(self, ae_title: str, connection: socket.socket) -> None:
        super().__init__(ae_title)
        self._connection = connection

    def _create_socket(self, assoc: Association, address: AddressInformation, tls_args: Any) -> AssociationSocket:
        assoc.dimse = _Waiting(assoc)
        return _OutgoingLink(assoc, address, self._connection)


class _OutgoingLink(Link):
    def __init__(self, assoc: Association, address: AddressInformation, connection: socket.socket) -> None:
        self._connection = connection
        super().__init__(assoc, address=address)

    def _create_socket(self, address: AddressInformation) -> socket.socket:
        return self._connection

    def connect(self, primitive: T_CONNECT) -> None:
        self._is_connected = True
        primitive.result = _CONNECTED
        self.provider_queue.put(primitive)
        self._ready.set()


class _Waiting(DIMSEServiceProvider):
    @property
    def maximum_pdu_size(self) -> int:
        """A peer with no limit would get a whole object as one PDU, which pynetdicom copies for each packet."""
        return min(super().maximum_pdu_size or PDU_BYTES, PDU_BYTES)

    def get_msg(self, block: bool = False) -> Any:
        """Times out on silence alone, so that a large object on a slow line does not.

        It leaves every message to the call that waits for it. pynetdicom's own thread polls the same queue, and on a
        busy machine it pauses too late and drops a response unseen.
        """
        link, since = link_of(self.assoc), time.monotonic()
        while block:
            assert self.dimse_timeout
            if (left := max(since, link.last_active) + self.dimse_timeout - time.monotonic()) <= 0:
                link.fault = link.fault or TimeoutError()
                break
            with suppress(Empty):
                return self.msg_queue.get(timeout=left)
        return None, None
