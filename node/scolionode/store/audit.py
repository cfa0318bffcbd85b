"""The audit record: who sent which instance, what went where, and who pressed which button."""

import fcntl
import json
import logging
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

VERSION = 1

_log = logging.getLogger(__name__)


class Audit:
    """A file of JSON lines for each month, in the spool's folder `audit`. The node never deletes one."""

    def __init__(self, spool: Path) -> None:
        self.folder = spool / "audit"
        self.latest: dict[str, dict[str, Any]] = {}
        """The last entry of each event that went through this object."""

    def record(self, event: str, **fields: object) -> None:
        """Safe from any thread or process. A failure is logged, so that a full disk never stops a delivery."""
        now = datetime.now(UTC)
        entry = {"version": VERSION, "time": now.isoformat(timespec="milliseconds"), "event": event} | fields
        self.latest[event] = entry
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            self._append(self.folder / f"{now:%Y-%m}.jsonl", json.dumps(entry).encode() + b"\n")
        except OSError as error:
            _log.error("The audit record lacks a '%s' event: %s", event, error.strerror)

    @staticmethod
    def _append(path: Path, line: bytes) -> None:
        with open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            # Without the lock, a line that another writer is in the middle of would look torn.
            fcntl.flock(file, fcntl.LOCK_EX)
            # A power cut or a full disk can leave half a line, which must not take this one with it.
            size = file.seek(0, os.SEEK_END)
            torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" + line if torn else line)
