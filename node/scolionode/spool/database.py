"""The SQLite file: its tables, its version and its transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

VERSION = 1

_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL,
    received REAL NOT NULL,
    finished REAL,
    settled REAL,  -- when it was finished and had nothing left to deliver
    tries INTEGER NOT NULL DEFAULT 0,
    resend INTEGER NOT NULL DEFAULT 0,  -- a re-run: its results go out even where they have been before
    has_film INTEGER NOT NULL,
    source TEXT NOT NULL, address TEXT NOT NULL,
    sop_class_uid TEXT NOT NULL, sop_instance_uid TEXT NOT NULL, study_uid TEXT NOT NULL, study_date TEXT NOT NULL,
    patient_id TEXT NOT NULL, patient_name TEXT NOT NULL, accession TEXT NOT NULL COLLATE NOCASE,
    description TEXT NOT NULL, unit TEXT NOT NULL,
    reason_code TEXT, reason TEXT, note TEXT, times TEXT NOT NULL, assessment TEXT
);
CREATE INDEX IF NOT EXISTS jobs_by_state ON jobs (state);
CREATE INDEX IF NOT EXISTS jobs_queued ON jobs (tries, id, received) WHERE state = 'queued';
CREATE INDEX IF NOT EXISTS jobs_by_accession ON jobs (accession, state);
CREATE INDEX IF NOT EXISTS jobs_by_instance ON jobs (sop_instance_uid);
CREATE INDEX IF NOT EXISTS jobs_settled ON jobs (has_film, settled);

CREATE TABLE IF NOT EXISTS results (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    kind TEXT NOT NULL, sop_class_uid TEXT NOT NULL, sop_instance_uid TEXT NOT NULL,
    made REAL NOT NULL,
    has_file INTEGER NOT NULL DEFAULT 1,
    heading BLOB,
    UNIQUE (job, sop_instance_uid)
);
CREATE INDEX IF NOT EXISTS results_by_uid ON results (sop_instance_uid);

CREATE TABLE IF NOT EXISTS deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    result INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    destination TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',
    queued REAL NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    error TEXT, delivered REAL, seconds REAL,
    UNIQUE (result, destination)
);
CREATE INDEX IF NOT EXISTS deliveries_open ON deliveries (destination, state, tries, id) WHERE state != 'delivered';

CREATE TABLE IF NOT EXISTS destinations (
    name TEXT PRIMARY KEY, last_error TEXT, last_error_at REAL, last_delivered_at REAL
);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class SpoolError(OSError):
    """The spool cannot be used. The message is one line."""


class Database:
    """Safe from any thread and process. Readers have their own connections, so that none holds up a film."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        if not path.exists():
            path.touch(0o600)  # SQLite gives its other files the same mode.
        with self._explained():
            self._writer = self._connect()
            version = self._writer.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                self._writer.close()
                raise SpoolError(f"The spool {path.parent} was written by a newer scolionode; upgrade this one")
            if not version:
                self._writer.execute("PRAGMA journal_mode = WAL")
                self._writer.executescript(_TABLES)
            self._writer.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction, on disk when the block ends."""
        with self._lock, self._explained(), self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A snapshot."""
        with self._explained(), closing(self._connect()) as connection:
            connection.execute("BEGIN")
            yield connection

    def close(self) -> None:
        with self._lock:
            self._writer.close()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=60, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise SpoolError(f"Cannot use {self._path}: {error}") from error
