"""DICOM messages on a blocking socket (PS3.8), for C-STORE and C-ECHO in both directions.

pynetdicom encodes the negotiation and the commands. Its own association is not used for these: that polls, reads
4 kB at a time, and holds several copies of each PDU in memory, whatever size the peer gives it.
"""

import io
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from io import BytesIO
from typing import IO

from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom.dsutils import decode, encode
from pynetdicom.pdu_primitives import (
    A_ASSOCIATE,
    ImplementationClassUIDNotification,
    ImplementationVersionNameNotification,
    MaximumLengthNotification,
)

from scolionode.dicom.identity import VERSION, derived_uid

IMPLEMENTATION_UID = derived_uid("implementation")
IMPLEMENTATION_VERSION = f"SCOLIO_{VERSION}"[:16]

C_STORE, C_ECHO, RESPONSE = 0x0001, 0x0030, 0x8000
NO_DATA_SET = 0x0101

_CHUNK = 2**18
_LONGEST_CONTROL = 2**18
"""Of an association request or a command. 128 presentation contexts with every transfer syntax fit."""
_IS_COMMAND, _IS_LAST = 1, 2
_PDU, _PDV = struct.Struct(">BxL"), struct.Struct(">LBB")


class Pdu(IntEnum):
    REQUEST = 1
    ACCEPT = 2
    REJECT = 3
    DATA = 4
    RELEASE = 5
    RELEASED = 6
    ABORT = 7


class ProtocolError(OSError):
    """The peer broke off, or did not keep to the standard. The message quotes nothing that it sent."""


def association(calling: str, called: str) -> A_ASSOCIATE:
    """What our requests and our answers have in common, among it a PDU size with no limit."""
    primitive = A_ASSOCIATE()
    primitive.application_context_name = UID("1.2.840.10008.3.1.1.1")
    primitive.calling_ae_title, primitive.called_ae_title = calling, called
    length, uid = MaximumLengthNotification(), ImplementationClassUIDNotification()
    version = ImplementationVersionNameNotification()
    length.maximum_length_received = 0
    uid.implementation_class_uid, version.implementation_version_name = IMPLEMENTATION_UID, IMPLEMENTATION_VERSION
    primitive.user_information = [length, uid, version]
    return primitive


def acknowledge_at_once(connection: socket.socket) -> None:
    """Call after sending. Most peers hold back the end of a message until its start is acknowledged, 40 ms late."""
    if hasattr(socket, "TCP_QUICKACK"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


class Channel:
    """Every method raises `OSError`, which includes timeouts and `ProtocolError`."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connection = connection
        self._stream = io.BufferedReader(connection.makefile("rb", 0), _CHUNK)
        self._left = 0
        """Bytes of the current data PDU that have not been read."""
        self._fragment = _CHUNK

    def close(self) -> None:
        self._stream.close()
        self._connection.close()

    def has_more(self) -> bool:
        """Waits for the next byte. False when the peer has closed the connection."""
        return bool(self._stream.peek(1))

    def limit_pdus(self, length: int | None) -> None:
        """To the peer's maximum length, where 0 is no limit."""
        if length:
            self._fragment = max(2, min(_CHUNK, length - _PDV.size)) & ~1

    def read_pdu(self, *expected: Pdu) -> bytes:
        """A whole PDU that is not data."""
        kind, length = self._start(*expected)
        if length > _LONGEST_CONTROL:
            raise ProtocolError("its message is too long to be DICOM")
        return _PDU.pack(kind, length) + self._read(length)

    def read_command(self) -> tuple[int, Dataset] | None:
        """The presentation context and the command set, or None when the peer asks for release."""
        if not self._left:
            kind, self._left = self._start(Pdu.DATA, Pdu.RELEASE)
            if kind == Pdu.RELEASE:
                self._read(4)
                return None
        encoded, last = BytesIO(), False
        while not last:
            context, length, last = self._next_fragment(_IS_COMMAND)
            if encoded.tell() + length > _LONGEST_CONTROL:
                raise ProtocolError("its command is too long")
            encoded.write(self._read(length))
        return context, decode(encoded, is_implicit_vr=True, is_little_endian=True)

    def read_data(self) -> Iterator[memoryview]:
        """The data set that follows a command, in pieces that share one buffer."""
        buffer, filled, last = memoryview(bytearray(_CHUNK)), 0, False
        while not last:
            _, length, last = self._next_fragment(0)
            while length:
                count = self._stream.readinto(buffer[filled : filled + length])
                if not count:
                    raise ProtocolError("it closed the connection in the middle of an instance")
                length, filled = length - count, filled + count
                if filled == _CHUNK:
                    yield buffer
                    filled = 0
        yield buffer[:filled]

    def send(self, encoded: bytes) -> None:
        self._connection.sendall(encoded)
        acknowledge_at_once(self._connection)

    def signal(self, kind: Pdu, *codes: int) -> None:
        """Sends a PDU that has four bytes: a rejection with its three codes, a release or an abort."""
        self.send(_PDU.pack(kind, 4) + bytes(codes).rjust(4, b"\0"))

    def abort(self) -> None:
        with suppress(OSError):
            self._connection.settimeout(0)
            self.signal(Pdu.ABORT)

    def send_message(self, context: int, command: Dataset, data: IO[bytes] | None = None) -> None:
        command.CommandDataSetType = NO_DATA_SET if data is None else 1
        command.CommandGroupLength = len(encode(command, True, True) or b"")
        self._send_fragments(context, _IS_COMMAND, BytesIO(encode(command, True, True) or b""))
        if data is not None:
            self._send_fragments(context, 0, data)

    def _send_fragments(self, context: int, flags: int, stream: IO[bytes]) -> None:
        batch, fragment = bytearray(), stream.read(self._fragment)
        while fragment:
            following = stream.read(self._fragment)
            batch += _PDU.pack(Pdu.DATA, len(fragment) + _PDV.size)
            batch += _PDV.pack(len(fragment) + 2, context, flags if following else flags | _IS_LAST)
            batch += fragment
            if len(batch) >= _CHUNK or not following:
                self.send(bytes(batch))
                batch.clear()
            fragment = following

    def _start(self, *expected: Pdu) -> tuple[int, int]:
        kind, length = _PDU.unpack(self._read(_PDU.size))
        if kind in expected:
            return kind, length
        if kind == Pdu.ABORT:
            raise ProtocolError("it aborted the association")
        if kind in (0x15, 0x16):
            raise ProtocolError("it speaks TLS, and this end is not set to")
        raise ProtocolError("what it sent is not the DICOM message that was due")

    def _next_fragment(self, command_flag: int) -> tuple[int, int, bool]:
        while not self._left:
            _, self._left = self._start(Pdu.DATA)
        length, context, flags = _PDV.unpack(self._read(_PDV.size))
        self._left -= length + 4
        if length < 2 or self._left < 0 or flags & _IS_COMMAND != command_flag:
            raise ProtocolError("its data is not in DICOM's form")
        return context, length - 2, bool(flags & _IS_LAST)

    def _read(self, size: int) -> bytes:
        data = self._stream.read(size)
        if len(data) < size:
            raise ProtocolError("it closed the connection")
        return data
