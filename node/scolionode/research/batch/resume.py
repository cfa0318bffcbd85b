"""The studies that a run of `report` has finished, so that the same call goes on after an interruption."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from scolio.image.archives import locate
from scolio.report.study import StudyReport
from scolionode.research.errors import CallError

_VERSION = 1


def key_of(settings: object, paths: Iterable[str | Path]) -> str:
    """It changes with the settings, and when a file is renamed or written again."""
    return hashlib.sha256(json.dumps([_VERSION, settings, *map(_stamp, paths)]).encode()).hexdigest()


def _stamp(path: str | Path) -> list[object]:
    try:
        status = (locate(Path(path)) or [Path(path)])[0].stat()
    except OSError:
        return [os.fspath(path)]
    return [os.fspath(path), status.st_size, status.st_mtime_ns]


class FinishedStudies:
    """An SQLite file, which is made with the first study. With no path, nothing is kept."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._database = self._open(path) if path and path.exists() else None

    def name(self, key: str) -> str | None:
        """What the study's files in `--out` are called, even if they were not all written."""
        return self._get("name", key)

    def is_done(self, key: str) -> bool:
        return bool(self._get("report IS NOT NULL", key))

    def report(self, key: str) -> StudyReport:
        return StudyReport.from_dict(json.loads(self._get("report", key) or ""))

    def note(self, key: str, name: str | None, report: StudyReport | None = None) -> None:
        if self._path:
            self._database = self._database or self._open(self._path)
            content = report and json.dumps(report.to_dict())
            self._database.execute("REPLACE INTO studies VALUES (?, ?, ?)", (key, name and os.fsencode(name), content))

    def close(self) -> None:
        if self._database:
            self._database.close()

    def delete(self) -> None:
        self.close()
        if self._path:
            self._path.unlink(missing_ok=True)

    def _get(self, column: str, key: str) -> str | None:
        row = self._database and self._database.execute(f"SELECT {column} FROM studies WHERE key = ?", [key]).fetchone()
        value = row[0] if row else None
        return os.fsdecode(value) if isinstance(value, bytes) else value

    @staticmethod
    def _open(path: Path) -> sqlite3.Connection:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            database = sqlite3.connect(path, timeout=0, isolation_level=None)
            # The lock is held to the end, so that two runs cannot write the same files.
            database.executescript("""
                PRAGMA locking_mode = EXCLUSIVE;
                BEGIN EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS studies (key TEXT PRIMARY KEY, name BLOB, report TEXT);
                COMMIT;
            """)
        except sqlite3.Error as error:
            raise CallError(f"{path}: {error}. Wait for the other run, or delete this file.") from None
        return database
