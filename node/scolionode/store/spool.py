"""The node's own folder, and the lock by which one node alone runs on its SQLite file."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scolionode.store.errors import StoreError

PATIENCE_SECONDS = 2
"""A node that was just killed keeps its lock until the system has taken it apart."""


def make_spool(folder: Path) -> None:
    incoming = folder / "incoming"
    try:
        for each in (folder, incoming):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"Cannot make the spool {folder}: {error.strerror}; set spool to a writable folder") from None
    # What root wrote in another user's spool, the node could not read.
    owner = incoming.stat().st_uid
    if not os.access(incoming, os.W_OK) or os.geteuid() == 0 != owner:
        raise StoreError(f"The spool {folder} is not this user's to write; run this with sudo -u '#{owner}'")


@contextmanager
def locked(folder: Path, patience: float = 0) -> Iterator[bool]:
    """Whether the lock was got. The system lifts it when the process dies."""
    deadline, descriptor = time.monotonic() + patience, os.open(folder, os.O_RDONLY)
    try:
        while not (got := _try_lock(descriptor)) and time.monotonic() < deadline:
            time.sleep(0.05)
        yield got
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
