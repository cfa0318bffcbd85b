"""HL7 v2 messages over MLLP."""

import asyncio
import math
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import hl7
from hl7.mllp import HL7StreamReader, HL7StreamWriter, InvalidBlockError, open_hl7_connection

from scolionode.config.fields import ConfigError
from scolionode.config.peers import Destination
from scolionode.transport.peers import Answer, PeerError, cause_of

T = TypeVar("T")

_REFUSALS = {
    "AE": ("application error", 1),
    "CE": ("commit error", 4),
    "AR": ("application reject", 4),
    "CR": ("commit reject", 1),
}
"""With how often in all the message is sent. The standard lets AR and CE stand for a passing fault too."""


@contextmanager
def messaging(destination: Destination) -> Iterator["Messenger"]:
    with asyncio.Runner() as runner:
        messenger = Messenger(runner, destination)
        try:
            yield messenger
        finally:
            messenger.close()


class Messenger:
    """Every method but `close` raises `PeerError`."""

    def __init__(self, runner: asyncio.Runner, destination: Destination) -> None:
        self._runner, self._destination = runner, destination
        self._streams: tuple[HL7StreamReader, HL7StreamWriter] | None = self._connect()

    def echo(self) -> None:
        """HL7 has no message that is harmless everywhere, so the connection is the whole test."""

    def store(self, path: Path) -> Answer:
        """Sends the message in a file, and waits for its acknowledgement."""
        message = path.read_bytes()
        if not (identifier := _field(message, "MSH.F10")):
            return Answer("its file in the spool is damaged; re-run the study")
        self._streams = self._streams or self._connect()
        try:
            reply = self._wait(self._exchange(self._addressed(message)))
        finally:
            self.close()  # Many systems take one message on a connection, and a late reply must not meet the next.
        code, about = _field(reply, "MSA.F1"), _field(reply, "MSA.F2")
        # A system that cannot parse a message cannot name it either. Its text is left out: it may name the patient.
        if code in _REFUSALS and about in (identifier, ""):
            meaning, tries = _REFUSALS[code]
            return Answer(f"it answered {code} ({meaning}); its own log gives the cause", tries)
        if code in ("AA", "CA") and about == identifier:
            return Answer()
        return Answer("its reply is not an acknowledgement of this message", math.inf)

    def close(self) -> None:
        if self._streams:
            writer, self._streams = self._streams[1], None
            writer.close()
            with suppress(PeerError):
                self._wait(writer.wait_closed())

    def _addressed(self, message: bytes) -> bytes:
        """One stored message serves every destination, so MSH-5 and MSH-6 are filled in here."""
        fields = message.split(b"|", 6)
        fields[4:6] = self._destination.application.encode(), self._destination.facility.encode()
        return b"|".join(fields)

    def _connect(self) -> tuple[HL7StreamReader, HL7StreamWriter]:
        host, port, tls = self._destination.host, self._destination.port, self._destination.tls
        try:
            secured = {"ssl": tls.context(), "server_hostname": tls.server_name or host} if tls else {}
        except ConfigError as error:
            raise PeerError(error.message) from None
        return self._wait(open_hl7_connection(host, port, **secured), f"cannot connect to {host}:{port}: ")

    async def _exchange(self, message: bytes) -> bytes:
        assert self._streams
        reader, writer = self._streams
        writer.writeblock(message)
        await writer.drain()
        return bytes(await reader.readblock())

    def _wait(self, step: Coroutine[Any, Any, T], prefix: str = "") -> T:
        try:
            return self._runner.run(asyncio.wait_for(step, self._destination.timeout_seconds))
        except ConnectionRefusedError:
            raise PeerError(f"{prefix}Connection refused") from None
        except OSError as error:
            raise PeerError(prefix + cause_of(error)) from None
        except asyncio.IncompleteReadError:
            raise PeerError("it closed the connection without an acknowledgement") from None
        except (InvalidBlockError, ValueError):
            raise PeerError("its reply is not framed as MLLP") from None


def _field(message: bytes, key: str) -> str:
    """Empty when the message has no such field. Those that we read are ASCII in every character set."""
    try:
        return str(hl7.parse(message.replace(b"\n", b"\r"), "latin-1")[key]).strip()
    except (hl7.ParseException, LookupError, AssertionError):
        return ""
