"""Connections to the configured destinations: the only ones that the node opens. Everything raises `PeerError`."""

import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from pynetdicom import AE, Association
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import T_CONNECT, AddressInformation, AssociationSocket

from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.dicom.identity import SOP_CLASSES
from scolionode.transport.channel import IMPLEMENTATION_UID, IMPLEMENTATION_VERSION, acknowledge_at_once
from scolionode.transport.peers import Answer, PeerError
from scolionode.transport.requestor import connect, rejection, requesting

_QUERY_PDU_BYTES = 2**20


class Sender(Protocol):
    def echo(self) -> None: ...

    def store(self, path: Path) -> Answer: ...


def sender(config: Config, destination: Destination) -> AbstractContextManager[Sender]:
    """A connection for results, by C-STORE or STOW-RS."""
    if destination.url:
        from scolionode.transport.stow import stowing  # Most nodes never need the HTTP libraries.

        return stowing(destination)
    return requesting(config.listen.ae_title, destination, [Verification, *SOP_CLASSES.values()])


def echo(config: Config, destination: Destination) -> None:
    """A C-ECHO, or for STOW-RS a request that stores nothing."""
    with sender(config, destination) as peer:
        peer.echo()


def accepted_classes(config: Config, destination: Destination, sop_classes: Iterable[str]) -> set[str]:
    """Those that the destination agrees to store. STOW-RS has no way to ask, so all count."""
    wanted = list(sop_classes)
    if destination.url:
        return set(wanted)
    with requesting(config.listen.ae_title, destination, [Verification, *wanted]) as peer:
        return peer.accepted.intersection(wanted)


@contextmanager
def associate(
    config: Config,
    destination: Destination,
    contexts: Sequence[PresentationContext],
    *,
    ext_neg: Sequence[Any] = (),
    handlers: Sequence[Any] = (),
    timeout: float | None = None,
) -> Iterator[Association]:
    """An established pynetdicom association, for queries and retrievals. `timeout` limits each wait, in seconds."""
    timeout = timeout or destination.timeout_seconds
    with connect(destination, timeout) as connection:
        entity = _Entity(config.listen.ae_title, connection)
        entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = timeout
        host, port = connection.getpeername()[:2]
        association = entity.associate(
            host, port, list(contexts), destination.ae_title, _QUERY_PDU_BYTES, list(ext_neg), evt_handlers=[*handlers]
        )
        if association.is_rejected and (reply := association.acceptor.primitive):
            raise rejection(config.listen.ae_title, destination, reply.result_source, reply.diagnostic)
        if not association.is_established:
            refused = ", ".join(
                sorted({each.abstract_syntax.name for each in association.rejected_contexts if each.abstract_syntax})
            )
            raise PeerError(f"it does not offer {refused}" if refused else "it did not complete the association")
        keep_responses(association)
        try:
            yield association
        except BaseException:
            association.abort()
            raise
        association.release()


def keep_responses(association: Association) -> None:
    """Leave every message to the call that waits for it.

    pynetdicom's own thread polls the same queue. On a busy machine it pauses too late, and drops a response unseen.
    """
    take = association.dimse.get_msg
    association.dimse.get_msg = lambda block=False: take(True) if block else (None, None)  # type: ignore[method-assign]


class _Entity(AE):
    """Works on a connection of ours. pynetdicom only logs why its own fail, and waits for ever on a stalled one."""

    def __init__(self, ae_title: str, connection: socket.socket) -> None:
        super().__init__(ae_title)
        self.implementation_class_uid, self.implementation_version_name = IMPLEMENTATION_UID, IMPLEMENTATION_VERSION
        self._connection = connection

    def _create_socket(self, assoc: Association, address: AddressInformation, tls_args: Any) -> AssociationSocket:
        return _Connected(assoc, address, self._connection)


class _Connected(AssociationSocket):
    def __init__(self, assoc: Association, address: AddressInformation, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connection = connection
        super().__init__(assoc, address=address)

    def _create_socket(self, address: AddressInformation) -> socket.socket:
        return self._connection

    def connect(self, primitive: T_CONNECT) -> None:
        self._is_connected = True
        primitive.result = "Evt2"
        self.provider_queue.put(primitive)
        self._ready.set()

    def send(self, bytestream: bytes) -> None:
        super().send(bytestream)
        with suppress(OSError):
            acknowledge_at_once(self._connection)
