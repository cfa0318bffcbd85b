"""The audit record: who sent which instance, what went where, and who pressed which button."""

import fcntl
import json
import logging
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select

from scolionode.store.database import Database
from scolionode.store.schema import audit, settings

VERSION = 1
FROM_FILES = "audit-from-files"
"""The setting that counts the lines which the spool's files held before this store did."""
_BATCH = 1000
_TAIL_BYTES = 2**16

_log = logging.getLogger(__name__)


def record(db: Connection, event: str, **fields: object) -> None:
    """The line is committed with the action that it records, or not at all."""
    now = datetime.now(UTC)
    entry = {"version": VERSION, "time": now.isoformat(timespec="microseconds"), "event": event} | fields
    db.execute(insert(audit), {"time": now.timestamp(), "event": event, "line": json.dumps(entry)})
    db.info["audited"] = True


def continue_files(db: Connection) -> None:
    """After a restore. A spool that has audit files has had the restored lines, and does not get them twice."""
    db.execute(delete(settings).where(settings.c.name == FROM_FILES))
    db.execute(insert(settings), {"name": FROM_FILES, "value": str(db.scalar(select(func.max(audit.c.id))) or 0)})


def entries(db: Connection, event: str, since: float, limit: int) -> list[dict[str, Any]]:
    """The latest lines of one event, oldest first."""
    query = select(audit.c.line).where(audit.c.event == event, audit.c.time >= since)
    return [json.loads(line) for line in reversed(db.scalars(query.order_by(audit.c.time.desc()).limit(limit)).all())]


class AuditFiles:
    """A copy of the whole record in a folder, with a file of JSON lines for each month. The node never deletes one."""

    def __init__(self, folder: Path, database: Database, identity: str) -> None:
        self.folder, self._database, self._identity = folder, database, identity

    def catch_up(self) -> None:
        """Safe from any thread or process. After a failure, the next call copies what is missing."""
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            with open(self.folder / f".copied-{self._identity}", "r+", opener=_private) as position:
                fcntl.flock(position, fcntl.LOCK_EX)
                copied = int(position.read() or self._inherited())
                while rows := self._after(copied):
                    for month, lines in groupby(rows, lambda row: f"{datetime.fromtimestamp(row.time, UTC):%Y-%m}"):
                        _append(self.folder / f"{month}.jsonl", [row.line.encode() for row in lines])
                    copied = rows[-1].id
                    os.pwrite(position.fileno(), str(copied).encode(), 0)
                    if len(rows) < _BATCH:
                        break
        except OSError as error:
            _log.error("The audit files are behind the record: %s", error.strerror or error)

    def _inherited(self) -> int:
        with self._database.reading() as db:
            lines = db.scalar(select(settings.c.value).where(settings.c.name == FROM_FILES))
        return int(lines or 0) if any(self.folder.glob("*.jsonl")) else 0

    def _after(self, number: int) -> Sequence[Row[Any]]:
        with self._database.reading() as db:
            return db.execute(select(audit).where(audit.c.id > number).order_by(audit.c.id).limit(_BATCH)).all()


def _append(path: Path, lines: list[bytes]) -> None:
    with open(path, "a+b", buffering=0, opener=_private) as file:
        size = file.seek(0, os.SEEK_END)
        *whole, torn = os.pread(file.fileno(), _TAIL_BYTES, max(0, size - _TAIL_BYTES)).split(b"\n")
        # A kill can come before the position is written, and a power cut can leave half a line.
        missing = lines[lines.index(whole[-1]) + 1 :] if whole and whole[-1] in lines else lines
        file.write(b"\n" * bool(torn) + b"".join(line + b"\n" for line in missing))


def _private(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_CREAT, 0o600)
