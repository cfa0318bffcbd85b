"""A named pipe by which another process tells the running node that the spool has new work."""

import os
import select
from contextlib import suppress
from pathlib import Path

_NAME = "bell"


def ring(folder: Path) -> None:
    """Does nothing when no node is running: the next one looks for work as it starts."""
    with suppress(OSError):
        descriptor = os.open(folder / _NAME, os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(descriptor, b".")
        finally:
            os.close(descriptor)


class Wakeup:
    def __init__(self, folder: Path) -> None:
        with suppress(FileExistsError):
            os.mkfifo(folder / _NAME, 0o600)
        # Open for writing too, so that the pipe does not end when a ringer leaves.
        self._descriptor = os.open(folder / _NAME, os.O_RDWR)

    def wait(self) -> None:
        os.read(self._descriptor, select.PIPE_BUF)

    def close(self) -> None:
        os.close(self._descriptor)
