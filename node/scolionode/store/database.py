"""The SQLite file: its version and its transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from scolionode.store import migration
from scolionode.store.files import Files, SpoolError
from scolionode.store.schema import TABLES, VERSION

_FULL_BYTES = 2**20


class Database:
    """Safe from any thread and process. Readers have their own connections, so that none holds up a film."""

    def __init__(self, files: Files) -> None:
        self._files, self._path = files, files.folder / "spool.sqlite"
        self._lock = threading.Lock()
        self._readers: list[sqlite3.Connection] = []
        if not self._path.exists():
            self._require_no_films()
            self._path.touch(0o600)  # SQLite gives its other files the same mode.
        self._inode = self._path.stat().st_ino
        with self._explained():
            self._writer = self._connect()
            try:
                self._writer.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
                self._bring_up_to_date()
                self._writer.execute("PRAGMA foreign_keys = ON")
            except BaseException:
                self._writer.close()
                raise

    @property
    def gone(self) -> bool:
        """Whether the file has been deleted or replaced, so that whatever is written to it now would be lost."""
        try:
            return self._path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction, on disk when the block ends."""
        if self.gone:
            raise SpoolError(f"{self._path} has been deleted")
        with self._lock, self._explained(), self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A snapshot. Connections are used again, since each new one reads the whole schema."""
        if self.gone:
            raise SpoolError(f"{self._path} has been deleted")
        with self._explained():
            try:
                connection = self._readers.pop()
            except IndexError:
                connection = self._connect()
            try:
                connection.execute("BEGIN")
                yield connection
            finally:
                connection.rollback()
                self._readers.append(connection)

    def empty_log(self) -> bool:
        """The write-ahead log keeps old copies of deleted rows. False when a reader was in the way."""
        with self._explained(), closing(self._connect()) as connection:
            connection.execute("PRAGMA busy_timeout = 200")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def close(self) -> None:
        with self._lock:
            while self._readers:
                self._readers.pop().close()
            self._writer.close()

    def _bring_up_to_date(self) -> None:
        if self._version() == VERSION:
            return
        self._writer.execute("PRAGMA journal_mode = WAL")
        with self.writing() as db:
            version = self._version()  # Another process may have been quicker.
            if version == 0:
                self._require_no_films()
                _create_tables(db)
            elif version == 1:
                if self._files.in_use_by_format_1():
                    raise SpoolError(f"An older node is using the spool {self._files.folder}; stop it first")
                migration.from_format_1(db, _create_tables)
            db.execute(f"PRAGMA user_version = {VERSION}")

    def _version(self) -> int:
        version: int = self._writer.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise SpoolError(f"The spool {self._files.folder} was written by a newer scolionode; upgrade this one")
        return version

    def _require_no_films(self) -> None:
        if self._files.holds_films():
            raise SpoolError(
                f"{self._path} is missing or empty, but the spool holds films. Restore that file, or move the spool "
                "aside, start the node, and send it the files of the old folder films again"
            )

    def _connect(self) -> sqlite3.Connection:
        address = f"{self._path.absolute().as_uri()}?mode=rw"
        connection = sqlite3.connect(address, timeout=60, isolation_level=None, check_same_thread=False, uri=True)
        connection.row_factory = sqlite3.Row
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            full = not self.gone and self._files.free_bytes() < _FULL_BYTES
            cause = "the disk is full; make room on it" if full else error
            raise SpoolError(f"Cannot use {self._path}: {cause}") from error


def _create_tables(db: sqlite3.Connection) -> None:
    """Statement by statement, since `executescript` would end the transaction."""
    statement = ""
    for line in TABLES.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
