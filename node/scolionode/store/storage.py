"""Where the files are. A key is random, and never holds anything that a sender chose."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, Literal, Protocol

from scolionode.store.errors import StoreError

Shelf = Literal["films", "results"]
SHELVES: tuple[Shelf, ...] = ("films", "results")
_WRITE_BACK_BYTES = 2**21


class Incoming:
    """A file that is being written. It is deleted unless the storage has taken it."""

    def __init__(self, folder: Path) -> None:
        descriptor, name = tempfile.mkstemp(dir=folder)
        self.path = Path(name)
        self.size = 0
        self._file: BinaryIO = os.fdopen(descriptor, "wb")
        self._written_back = 0

    def write(self, data: bytes | memoryview) -> None:
        self.size += self._file.write(data)
        if self.size - self._written_back >= _WRITE_BACK_BYTES and hasattr(os, "posix_fadvise"):
            # This starts the disk on what has come so far, so that the sync has only the tail to wait for.
            os.posix_fadvise(self._file.fileno(), self._written_back, 0, os.POSIX_FADV_DONTNEED)
            self._written_back = self.size

    def flush(self) -> None:
        self._file.flush()

    def sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())

    def __enter__(self) -> "Incoming":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # On a full disk, closing fails as the write did.
            self._file.close()
        self.path.unlink(missing_ok=True)


class Storage(Protocol):
    """Every method raises `OSError` while the storage is away."""

    name: str
    takes_disk: bool
    """Whether deleting a file adds to `free_bytes`."""

    def incoming(self) -> Incoming: ...

    def put(self, key: str, file: Incoming) -> None:
        """The file is durable when this returns."""

    def path(self, key: str) -> Path | None:
        """A local file to read. None when the storage is there and lacks the key."""

    def opened(self, key: str) -> AbstractContextManager[BinaryIO | None]:
        """As `path`, to be read once."""

    def drop_copies(self) -> None:
        """Deletes those that `path` made and that are no longer needed."""

    def delete(self, key: str) -> None: ...

    def listing(self) -> Iterator[tuple[str, float]]:
        """Every key, and when it was written."""

    def tidy(self, before: float) -> None:
        """Deletes what is left of files that were on their way before that time."""

    def free_bytes(self) -> int: ...

    def identity(self) -> str | None:
        """That of the database whose files these are."""

    def set_identity(self, identity: str) -> None: ...


def new_key(shelf: Shelf, suffix: str = "dcm") -> str:
    return f"{shelf}/{secrets.token_hex(16)}.{suffix}"


class Folder:
    """The spool, or a folder that several nodes share."""

    takes_disk = True

    def __init__(self, folder: Path) -> None:
        self.name, self._folder = str(folder), folder

    def incoming(self) -> Incoming:
        return Incoming(self._subfolder("incoming"))

    def put(self, key: str, file: Incoming) -> None:
        file.sync()
        folder = self._subfolder(key.partition("/")[0])
        file.path.replace(self._folder / key)
        _sync(folder)

    def path(self, key: str) -> Path | None:
        if (path := self._folder / key).exists():
            return path
        self._require_mounted()
        return None

    @contextmanager
    def opened(self, key: str) -> Iterator[BinaryIO | None]:
        try:
            file = (self._folder / key).open("rb")
        except FileNotFoundError:
            self._require_mounted()
            file = None
        with file or nullcontext():
            yield file

    def drop_copies(self) -> None:
        """It makes none."""

    def delete(self, key: str) -> None:
        self._require_mounted()
        (self._folder / key).unlink(missing_ok=True)

    def listing(self) -> Iterator[tuple[str, float]]:
        for shelf in SHELVES:
            yield from ((f"{shelf}/{path.name}", written) for path, written in self._files(shelf))

    def tidy(self, before: float) -> None:
        for path, written in self._files("incoming"):
            if written < before:
                path.unlink(missing_ok=True)

    def free_bytes(self) -> int:
        self._require_mounted()
        return shutil.disk_usage(self._folder).free

    def identity(self) -> str | None:
        try:
            return (self._folder / "identity").read_text().strip()
        except FileNotFoundError:
            return None

    def set_identity(self, identity: str) -> None:
        for folder in (self._folder, *(self._folder / name for name in ("incoming", *SHELVES))):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with Incoming(self._folder) as file:
            file.write(identity.encode())
            file.sync()
            file.path.replace(self._folder / "identity")
        _sync(self._folder)

    def _files(self, subfolder: str) -> Iterator[tuple[Path, float]]:
        for path in (self._folder / subfolder).glob("*"):
            with suppress(FileNotFoundError):
                yield path, path.stat().st_mtime

    def _subfolder(self, name: str) -> Path:
        """Programs that tidy disks remove empty folders."""
        self._require_mounted()
        if not (folder := self._folder / name).is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)
            _sync(self._folder)
        return folder

    def _require_mounted(self) -> None:
        if not (self._folder / "identity").exists():
            raise StoreError(f"The storage {self.name} is away, or has lost its file identity")


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
