"""The spool's folder. Files are named by row number, never by anything that a sender chose."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_WRITE_BACK_BYTES = 2**21
_PATIENCE_SECONDS = 2


class SpoolError(OSError):
    """The spool cannot be used. The message is one line."""


class Draft:
    """A file that is being written. It is deleted unless `Files.keep` has moved it into place."""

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

    def __enter__(self) -> "Draft":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # On a full disk, closing fails as the write did.
            self._file.close()
        self.path.unlink(missing_ok=True)


class Files:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._incoming, self._films, self._results = (folder / name for name in ("incoming", "films", "results"))
        try:
            for each in (folder, self._incoming, self._films, self._results):
                each.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SpoolError(
                f"Cannot make the spool {folder}: {error.strerror}; set spool to a writable folder"
            ) from None
        # What root wrote in another user's spool, the node could not read.
        owner = self._incoming.stat().st_uid
        if not os.access(self._incoming, os.W_OK) or os.geteuid() == 0 != owner:
            raise SpoolError(f"The spool {folder} is not this user's to write; run this with sudo -u '#{owner}'")

    def film(self, job: int) -> Path:
        return self._films / f"{job}.dcm"

    def result(self, result: int, kind: str) -> Path:
        return self._results / f"{result}.{'hl7' if kind == 'hl7' else 'dcm'}"

    def holds_films(self) -> bool:
        return any(self._films.iterdir())

    def draft(self) -> Draft:
        self._mend()
        return Draft(self._incoming)

    def keep(self, drafts: dict[Path, Draft]) -> None:
        """Moves synced drafts into place, inside the transaction that made their rows.

        After a crash before the commit, the next row gets the same number and replaces the file.
        """
        for path, draft in drafts.items():
            draft.path.replace(path)
        for folder in {path.parent for path in drafts}:
            _sync(folder)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.folder).free

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Holds the lock that one node alone may have. The system lifts it when the process dies."""
        with _locked(self.folder, _PATIENCE_SECONDS) as locked:
            if not locked:
                raise SpoolError(f"Another node is using the spool {self.folder}; stop it, or give this one its own")
            for path in self._incoming.iterdir():
                path.unlink(missing_ok=True)
            _sync(self.folder)
            yield

    def in_use(self) -> bool:
        with _locked(self.folder, 0) as locked:
            return not locked

    def in_use_by_format_1(self) -> bool:
        with _locked(self._incoming, _PATIENCE_SECONDS) as locked:
            return not locked

    def _mend(self) -> None:
        """Programs that tidy disks remove empty folders."""
        for folder in (self._incoming, self._films, self._results):
            if not folder.is_dir():
                folder.mkdir(mode=0o700, exist_ok=True)
                _sync(self.folder)


@contextmanager
def _locked(folder: Path, patience: float) -> Iterator[bool]:
    # A node that was just killed keeps its lock until the system has taken it apart.
    deadline = time.monotonic() + patience
    with _opened(folder) as descriptor:
        while not (locked := _try_lock(descriptor)) and time.monotonic() < deadline:
            time.sleep(0.05)
        yield locked


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _sync(folder: Path) -> None:
    with _opened(folder) as descriptor:
        os.fsync(descriptor)
