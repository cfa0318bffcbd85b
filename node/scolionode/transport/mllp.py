"""HL7 v2 messages over MLLP."""

import asyncio
import math
import re
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from hl7.mllp import HL7StreamReader, HL7StreamWriter, InvalidBlockError, open_hl7_connection

from scolionode.config.character_sets import CHARACTER_SETS
from scolionode.config.fields import ConfigError
from scolionode.config.peers import Destination
from scolionode.transport.conversion import misspelt, spelled
from scolionode.transport.peers import Answer, PeerError, cause_of, one_line

T = TypeVar("T")
Segments = list[list[str]]
"""Each segment's name and fields, with their escapes as they came."""

_PASSING = 240
"""The standard lets AR and CE stand for a system that is down too. These tries span about four hours."""
_REFUSALS = {
    "AE": ("application error", 1),
    "CE": ("commit error", _PASSING),
    "AR": ("application reject", _PASSING),
    "CR": ("commit reject", 1),
}
"""With how often in all the message is sent."""
_START_BLOCK, _END_BLOCK = b"\x0b", b"\x1c"
_IDENTIFYING = {"PID": (3, 5), "OBR": (2, 3, 18)}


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
        segments, character_set = _segments(path.read_bytes().decode(errors="replace")), self._destination.character_set
        if not (identifier := _field(segments, "MSH", 10)):
            return Answer("its file in the spool is damaged; re-run the study")
        identity = "".join(_field(segments, name, place) for name, places in _IDENTIFYING.items() for place in places)
        if spelled(identity, character_set) != identity:
            return misspelt(character_set)
        self._streams = self._streams or self._connect()
        try:
            reply = self._wait(self._exchange(self._addressed(segments)))
        finally:
            self.close()  # Many systems take one message on a connection, and a late reply must not meet the next.
        return _meaning(_segments(reply.decode(CHARACTER_SETS[character_set].codec, "replace")), identifier)

    def close(self) -> None:
        if self._streams:
            writer, self._streams = self._streams[1], None
            writer.close()
            with suppress(PeerError):
                self._wait(writer.wait_closed())

    def _addressed(self, segments: Segments) -> bytes:
        """One stored message serves every destination, so its receiver and its character set are filled in here."""
        destination, header = self._destination, dict(enumerate(segments[0], 1))
        chosen = CHARACTER_SETS[destination.character_set]
        header |= {5: destination.application, 6: destination.facility, 18: chosen.hl7}
        lines = [[header.get(place, "") for place in range(1, max(header) + 1)], *segments[1:]]
        text = "".join("|".join(fields) + "\r" for fields in lines)
        return spelled(text, destination.character_set).encode(chosen.codec)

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
        # The library's own reader takes no line end before a block, and waits for ever for a missing one after it.
        while True:
            _, started, reply = (await reader.readuntil(_END_BLOCK))[:-1].rpartition(_START_BLOCK)
            if not started:
                raise InvalidBlockError
            if reply.strip():
                return bytes(reply)

    def _wait(self, step: Coroutine[Any, Any, T], prefix: str = "") -> T:
        try:
            return self._runner.run(asyncio.wait_for(step, self._destination.timeout_seconds))
        except ConnectionRefusedError:
            raise PeerError(f"{prefix}Connection refused") from None
        except OSError as error:
            raise PeerError(prefix + cause_of(error)) from None
        except asyncio.IncompleteReadError:
            raise PeerError("it closed the connection without an acknowledgement") from None
        except (InvalidBlockError, asyncio.LimitOverrunError, ValueError):
            raise PeerError("its reply is not framed as MLLP") from None


def _meaning(reply: Segments, identifier: str) -> Answer:
    code, about = (_field(reply, "MSA", place).partition("^")[0].strip() for place in (1, 2))
    errors = [part for fields in reply if fields[0] == "ERR" for part in fields[1:]]
    words = one_line(*map(_readable, [_field(reply, "MSA", 3), _field(reply, "MSA", 6), *errors]))
    # A system that cannot parse a message cannot name it either.
    if code.upper() in _REFUSALS and about in (identifier, "", '""'):
        meaning, tries = _REFUSALS[code.upper()]
        return Answer(f"it answered {code.upper()} ({meaning})", tries, words)
    if code.upper() in ("AA", "CA") and about == identifier:
        return Answer()
    return Answer("its reply is not an acknowledgement of this message", math.inf, words)


def _segments(message: str) -> Segments:
    """Whatever the line ends are. Nothing is unescaped, since the library raises an error on an odd escape."""
    separator = found[1] if (found := re.search(r"MSH([^\w\s])", message)) else "|"
    lines = (line.strip(" \t\0\ufeff") for line in re.split(r"[\r\n]", message))
    return [line.split(separator) for line in lines if line]


def _field(segments: Segments, name: str, place: int) -> str:
    """Of the first such segment, or empty. MSH-1 is the separator itself."""
    index = place - (name == "MSH")
    return next((fields[index] for fields in segments if fields[0] == name and fields[index:]), "")


def _readable(field: str) -> str:
    escapes = {"F": "|", "S": "^", "T": "&", "R": "~", "E": "\\", ".br": " "}
    return re.sub(r"\\([FSTRE]|\.br)\\", lambda found: escapes[found[1]], re.sub(r"[\^&~]+", " ", field))
