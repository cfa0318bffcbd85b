"""An outgoing association for C-STORE and C-ECHO."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import IO

from pydicom import Dataset, dcmread
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom.dsutils import encode, split_dataset
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RQ
from pynetdicom.presentation import build_context
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from scolionode.config.fields import ConfigError
from scolionode.config.peers import Destination
from scolionode.transport.channel import C_ECHO, C_STORE, Channel, Pdu, ProtocolError, association
from scolionode.transport.peers import Answer, PeerError, answer_to, cause_of

_SYNTAXES = (ExplicitVRLittleEndian, ImplicitVRLittleEndian)


def connect(destination: Destination, timeout: float) -> socket.socket:
    """A TCP connection, past the TLS handshake if the destination has one. Raises `PeerError`."""
    tls = destination.tls
    with _explained(f"cannot connect to {destination.host}:{destination.port}: "):
        context = tls and tls.context()
        connection = socket.create_connection((destination.host, destination.port), timeout)
        if tls and context:
            return context.wrap_socket(connection, server_hostname=tls.server_name or destination.host)
        return connection


def rejection(calling: str, destination: Destination, source: int | None, reason: int | None) -> PeerError:
    causes: dict[tuple[int | None, int | None], str] = {
        (1, 3): f"it does not know the calling AE title {calling}; register the node there",
        (1, 7): f"its AE title is not {destination.ae_title}; correct ae_title",
        (3, 1): "it is congested",
        (3, 2): "it has too many associations",
    }
    cause = causes.get((source, reason), f"check that {calling} is registered there, with this machine's address")
    return PeerError(f"it rejected the association: {cause}")


@contextmanager
def requesting(calling: str, destination: Destination, sop_classes: Iterable[str]) -> Iterator["Requestor"]:
    """Raises `PeerError`."""
    with closing(Channel(connect(destination, destination.timeout_seconds))) as channel:
        try:
            with _explained():
                requestor = Requestor(channel, calling, destination, sop_classes)
            yield requestor
        except BaseException:
            channel.abort()
            raise
        if requestor.broken:
            channel.abort()
            return
        with suppress(OSError):  # Every answer is in.
            channel.signal(Pdu.RELEASE)
            channel.read_pdu(Pdu.RELEASED)


class Requestor:
    def __init__(self, channel: Channel, calling: str, destination: Destination, sop_classes: Iterable[str]) -> None:
        self._channel, self._messages = channel, 0
        self.broken = False
        """A request has had no answer."""
        # A context for each syntax leaves the choice to us, so that the stored bytes go out wherever they can.
        contexts = [build_context(sop_class, syntax) for sop_class in sop_classes for syntax in _SYNTAXES]
        for index, context in enumerate(contexts):
            context.context_id = 2 * index + 1
        request = association(calling, destination.ae_title)
        request.presentation_context_definition_list = contexts
        channel.send(A_ASSOCIATE_RQ(request).encode())
        reply = channel.read_pdu(Pdu.ACCEPT, Pdu.REJECT)
        if reply[0] == Pdu.REJECT:
            raise rejection(calling, destination, *reply[-2:])
        pdu = A_ASSOCIATE_AC()
        pdu.decode(reply)
        channel.limit_pdus(pdu.user_information.maximum_length if pdu.user_information else None)
        accepted = {item.context_id for item in pdu.presentation_context if item.result == 0}
        self._contexts = {
            str(context.abstract_syntax): (context.context_id or 0, context.transfer_syntax[0])
            for context in reversed(contexts)
            if context.context_id in accepted
        }

    @property
    def accepted(self) -> set[str]:
        return set(self._contexts)

    def echo(self) -> None:
        if Verification not in self._contexts:
            raise PeerError("it accepts the association, but not C-ECHO")
        if status := self._request(C_ECHO, Verification, Dataset()):
            raise PeerError(f"it answered the C-ECHO with status 0x{status:04X}")

    def store(self, path: Path) -> Answer:
        """Sends a file that is in Explicit VR Little Endian. After a `PeerError` the association is over."""
        meta, start = split_dataset(path)
        sop_class = UID(meta.MediaStorageSOPClassUID)
        if sop_class not in self._contexts:
            return Answer(f"it does not accept {sop_class.name}")
        command = Dataset()
        command.AffectedSOPInstanceUID, command.Priority = meta.MediaStorageSOPInstanceUID, 0
        with ExitStack() as stack:
            data: IO[bytes]
            if self._contexts[sop_class][1] == ImplicitVRLittleEndian:
                data = BytesIO(encode(dcmread(path), is_implicit_vr=True, is_little_endian=True) or b"")
            else:
                data = stack.enter_context(path.open("rb"))
                data.seek(start)
            return answer_to(self._request(C_STORE, sop_class, command, data))

    def _request(self, operation: int, sop_class: UID, command: Dataset, data: IO[bytes] | None = None) -> int:
        self._messages = self._messages % 0xFFFF + 1
        command.AffectedSOPClassUID, command.CommandField, command.MessageID = sop_class, operation, self._messages
        self.broken = True
        with _explained():
            self._channel.send_message(self._contexts[sop_class][0], command, data)
            reply = self._channel.read_command()
            if reply is None or reply[1].get("MessageIDBeingRespondedTo") != self._messages:
                raise ProtocolError("it did not answer the request")
            self.broken = False
            return int(reply[1].Status)


@contextmanager
def _explained(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except PeerError:
        raise
    except OSError as error:
        raise PeerError(prefix + cause_of(error)) from None
    except ConfigError as error:
        raise PeerError(error.message) from None
    except Exception as error:  # The decoders raise errors of every type on a damaged message.
        raise PeerError(f"{prefix}its answer could not be read ({type(error).__name__})") from None
