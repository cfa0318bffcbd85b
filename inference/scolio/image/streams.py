"""Binary files that a parser can be let loose on."""

import io
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from scolio.errors import UnreadableError
from scolio.image.limits import check_bytes

File = str | os.PathLike[str] | IO[bytes]

_HEADER_BYTES = 64 * 2**20
_READS = 150_000
"""An element takes two or three reads, so this bounds the objects that a parser builds."""
_CHUNK = 2**16


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    """The file at its start, if its size is within the limit. Whatever goes wrong inside is an `UnreadableError`."""
    with as_unreadable(), ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            if Path(file).is_fifo():
                raise UnreadableError("The path is a pipe; save its content to a file first.")
            file = stack.enter_context(Path(file).open("rb"))
        check_bytes(file.seek(0, os.SEEK_END))
        file.seek(0)
        yield file


@contextmanager
def as_unreadable() -> Iterator[None]:
    """Parsers raise errors of every type on damaged input, and their messages can quote patient data."""
    try:
        yield
    except UnreadableError:
        raise
    except MemoryError:
        raise UnreadableError("There is not enough memory to decode the image.", "too-large") from None
    except Exception as error:
        if isinstance(error.__context__, UnreadableError):  # pydicom wraps what a read raises inside a sequence.
            raise error.__context__ from None
        if isinstance(error, OSError) and error.strerror:
            raise UnreadableError(f"The file cannot be read: {error.strerror}.") from None
        raise UnreadableError(f"The file is damaged and cannot be decoded ({type(error).__name__}).") from None


class Budgeted:
    """A stream that refuses to yield more than a header can need, plus whatever is added to `allowance`."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.allowance = _HEADER_BYTES
        self._stream, self._reads, self._taken = stream, 0, 0
        self.seek, self.tell = stream.seek, stream.tell

    def read(self, size: int) -> bytes:
        self._reads += 1
        self._taken += size
        self._check(self._taken)
        return self._stream.read(size)

    def _check(self, size: int) -> None:
        if size > self.allowance or self._reads > _READS:
            raise UnreadableError("The file claims far more data than an image of its size needs.", "too-large")


class Inflating(Budgeted):
    """A deflated stream, inflated only as far as it is read."""

    def __init__(self, deflated: IO[bytes]) -> None:
        self._buffer = io.BytesIO()
        super().__init__(self._buffer)
        self._deflated, self._inflater, self._length = deflated, zlib.decompressobj(-zlib.MAX_WBITS), 0

    def read(self, size: int) -> bytes:
        start = self.tell()
        self._check(start + size)
        self.seek(self._length)
        while self._length < start + size and not self._inflater.eof:
            data = self._inflater.unconsumed_tail or self._deflated.read(_CHUNK)
            try:
                inflated = self._inflater.decompress(data, 16 * _CHUNK)
            except zlib.error:
                raise UnreadableError("The data is labelled as deflated, but does not inflate.") from None
            if not (data or inflated):
                raise UnreadableError("The deflated data is cut short.", "truncated")
            self._length += self._buffer.write(inflated)
        self.seek(start)
        return super().read(size)
