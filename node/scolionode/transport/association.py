"""An outgoing DICOM association, and C-STORE and C-ECHO on it. Everything raises `PeerError`."""

import socket
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydicom import Dataset, dcmread
from pydicom.uid import (
    UID,
    Comprehensive3DSRStorage,
    ComprehensiveSRStorage,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
)
from pynetdicom import Association, build_context
from pynetdicom.dsutils import split_dataset
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from scolio.image.values import text
from scolionode.config.fields import ConfigError
from scolionode.config.peers import Destination
from scolionode.transport.conversion import store_converted
from scolionode.transport.internals import PDU_BYTES, CallingEntity, link_of
from scolionode.transport.peers import Answer, PeerError, answer_to, cause_of, one_line

SYNTAXES = (ExplicitVRLittleEndian, ImplicitVRLittleEndian)


class NothingAccepted(PeerError):
    """The peer answered, and took none of the proposed presentation contexts."""


@contextmanager
def associate(
    calling: str,
    destination: Destination,
    contexts: Sequence[PresentationContext],
    *,
    ext_neg: Sequence[Any] = (),
    handlers: Sequence[Any] = (),
    timeout: float | None = None,
    connection: socket.socket | None = None,
) -> Iterator[Association]:
    """An established association. `timeout` limits each silence, in seconds. Without `connection` it connects."""
    timeout = timeout or destination.timeout_seconds
    with connection or _connect(destination, timeout) as connected:
        entity, started = CallingEntity(calling, connected), time.monotonic()
        entity.acse_timeout = entity.dimse_timeout = timeout
        entity.network_timeout = None
        try:
            host, port = connected.getpeername()[:2]
        except OSError:
            raise PeerError("it closed the connection") from None
        association = entity.associate(
            host, port, [*contexts], destination.ae_title, PDU_BYTES, [*ext_neg], evt_handlers=[*handlers]
        )
        if not association.is_established:
            raise _failure(association, destination, timed_out=time.monotonic() - started >= timeout)
        try:
            yield association
        except BaseException:
            association.abort()
            raise
        association.release()


@contextmanager
def storing(
    calling: str, destination: Destination, sop_classes: Iterable[str], connection: socket.socket | None = None
) -> Iterator["Storer"]:
    # A context for each syntax leaves the choice to us, so that the stored bytes go out wherever they can.
    contexts = [build_context(each, syntax) for each in (Verification, *sop_classes) for syntax in SYNTAXES]
    try:
        with associate(calling, destination, contexts, connection=connection) as association:
            yield Storer(association, destination.character_set)
    except NothingAccepted:
        yield Storer(None, destination.character_set)


class Storer:
    def __init__(self, association: Association | None, character_set: str) -> None:
        """None stands for a peer that accepts nothing, whose association pynetdicom has ended."""
        self._association, self._character_set, self._messages = association, character_set, 0
        contexts = association.accepted_contexts if association else []
        self._contexts = {(str(each.abstract_syntax), each.transfer_syntax[0]) for each in contexts}
        self.accepted = {sop_class for sop_class, _ in self._contexts}

    def echo(self) -> None:
        if not self._association or Verification not in self.accepted:
            raise PeerError("it accepts the association, but not C-ECHO")
        with self._asking():
            status, comment = self._status(self._association.send_c_echo(self._messages))
        if status:
            raise PeerError(f"it answered the C-ECHO with status 0x{status:04X}", comment)

    def store(self, path: Path) -> Answer:
        """Sends a file that is in Explicit VR Little Endian. After a `PeerError` the association is over."""
        takes_3d = Comprehensive3DSRStorage in self.accepted or ComprehensiveSRStorage not in self.accepted
        return store_converted(path, self._character_set, self._send, takes_3d=takes_3d)

    def _send(self, result: Path | Dataset) -> Answer:
        meta = split_dataset(result)[0] if isinstance(result, Path) else result.file_meta
        sop_class = UID(meta.MediaStorageSOPClassUID)
        if not self._association or sop_class not in self.accepted:
            return Answer(f"it does not accept {sop_class.name}", unsupported=True)
        if isinstance(result, Path) and (sop_class, ExplicitVRLittleEndian) not in self._contexts:
            result = dcmread(result)
        with self._asking():
            status, comment = self._status(self._association.send_c_store(result, self._messages))
        return answer_to(status, sop_class, comment)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        self._messages = self._messages % 0xFFFF + 1
        try:
            yield
        except RuntimeError:
            raise PeerError("it ended the association") from None

    def _status(self, response: Dataset) -> tuple[int, str]:
        assert self._association
        if "Status" not in response:
            fault = link_of(self._association).fault
            raise PeerError(cause_of(fault) if fault else "it ended the association without an answer")
        return int(response.Status), one_line(text(response, "ErrorComment"))


def _connect(destination: Destination, timeout: float) -> socket.socket:
    """Past the TLS handshake, if the destination has one. Raises `PeerError`."""
    tls = destination.tls
    try:
        context = tls and tls.context()
        connection = socket.create_connection((destination.host, destination.port), timeout)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls and context:
            return context.wrap_socket(connection, server_hostname=tls.server_name or destination.host)
        return connection
    except OSError as error:
        raise PeerError(f"cannot connect to {destination.host}:{destination.port}: {cause_of(error)}") from None
    except ConfigError as error:
        raise PeerError(error.message) from None


def _failure(association: Association, destination: Destination, *, timed_out: bool) -> PeerError:
    calling = association.ae.ae_title
    if association.is_rejected and (reply := association.acceptor.primitive):
        causes: dict[tuple[int | None, int | None], str] = {
            (1, 3): f"it does not know the calling AE title {calling}; register the node there",
            (1, 7): f"its AE title is not {destination.ae_title}; correct ae_title",
            (3, 1): "it is congested",
            (3, 2): "it has too many associations",
        }
        otherwise = f"check that {calling} is registered there, with this machine's address"
        return PeerError(
            f"it rejected the association: {causes.get((reply.result_source, reply.diagnostic), otherwise)}"
        )
    if refused := {each.abstract_syntax.name for each in association.rejected_contexts if each.abstract_syntax}:
        return NothingAccepted(f"it does not offer {', '.join(sorted(refused))}")
    fault = TimeoutError() if timed_out else link_of(association).fault
    return PeerError(cause_of(fault) if fault else "it closed the connection, or does not speak DICOM")
