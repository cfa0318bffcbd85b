"""Binary files that a parser can be let loose on."""

import errno
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from scolio.errors import UnreadableError
from scolio.image.archives import films_in, locate, open_entry
from scolio.image.formats import peek
from scolio.image.limits import check_bytes

File = str | os.PathLike[str] | IO[bytes]

_HEADER_BYTES = 64 * 2**20
_READS = 150_000
"""An element takes two or three reads, so this bounds the objects that a parser builds."""
_CHUNK = 2**16


def unpacked(path: str) -> list[str]:
    """For a ZIP file, the paths that lead to the films in it. For any other path, that path."""
    with suppress(UnreadableError), as_unreadable():
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                if peek(file) == "zip" and (names := films_in(ZipFile(file))):
                    return [f"{path}/{name}" for name in names]
    return [path]


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    """The file at its start, if its size is within the limit. Whatever goes wrong inside is an `UnreadableError`.

    A ZIP file stands for its one film, and a path may lead through a ZIP file.
    """
    with as_unreadable(), ExitStack() as stack:
        name = None
        if isinstance(file, str | os.PathLike):
            path = Path(file)
            if path.is_fifo():
                raise UnreadableError("The path is a pipe; save its content to a file first.")
            path, name = locate(path) or (path, None)
            file = stack.enter_context(path.open("rb"))
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        if peek(file) == "zip":
            archive = stack.enter_context(ZipFile(file))
            yield stack.enter_context(open_entry(archive, name or _only_film(archive)))
        elif name:
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
        else:
            check_bytes(size)
            yield file


def _only_film(archive: ZipFile) -> str:
    names = films_in(archive)
    if not names:
        raise UnreadableError("The ZIP file holds no film.", "not-an-image")
    if len(names) > 1:
        message = f"The ZIP file holds {len(names)} files; give one film, or give the ZIP to `scolionode report`."
        raise UnreadableError(message, "multi-frame")
    return names[0]


@contextmanager
def as_unreadable() -> Iterator[None]:
    """Parsers raise errors of every type on damaged input, and their messages can quote patient data."""
    try:
        yield
    except UnreadableError:
        raise
    except BadZipFile:
        raise UnreadableError("The ZIP file is cut short or damaged.", "truncated") from None
    except MemoryError:
        raise UnreadableError("There is not enough memory to decode the image.", "too-large") from None
    except Exception as error:
        if isinstance(error.__context__, UnreadableError):  # pydicom wraps what a read raises inside a sequence.
            raise error.__context__ from None
        if isinstance(error, OSError) and error.strerror:
            raise UnreadableError(f"The file cannot be read: {error.strerror}.") from None
        raise UnreadableError("The file is damaged and cannot be decoded.") from None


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
