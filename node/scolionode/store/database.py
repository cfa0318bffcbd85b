"""Transactions, on SQLite or PostgreSQL. One writer at a time is enough on both, and spares every other lock."""

import select
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Double, QueuePool, create_engine, event, exc, literal_column

from scolionode.config.store import StoreSettings
from scolionode.store.errors import StoreError

_FULL_BYTES = 2**20
_WRITER_SECONDS = 60
_ANSWER_SECONDS = 10


class Database:
    """Safe from any thread and process."""

    name: str
    now: ColumnElement[float]
    """Seconds since the epoch, by the database's own clock."""
    _begin_writing: str

    def __init__(self, url: str) -> None:
        self.engine = create_engine(
            url, poolclass=QueuePool, max_overflow=-1, creator=self._connect, hide_parameters=True
        )
        self._writer = threading.Lock()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, which is durable when the block ends. Do nothing slow in it."""
        if not self._writer.acquire(timeout=_WRITER_SECONDS):
            raise StoreError(f"Cannot use {self.name}: an earlier write has not ended")
        try:
            with self._connection() as db:
                db.exec_driver_sql(self._begin_writing)
                yield db
                db.commit()
        finally:
            self._writer.release()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A snapshot, which holds up no writer."""
        with self._connection() as db:
            self._begin_reading(db)
            yield db

    @property
    def gone(self) -> bool:
        """Whether only a restart can cure it."""
        return False

    def erase_deleted(self) -> bool:
        """Removes old copies of deleted rows, where that is in the node's power. False when it must be tried again."""
        return True

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        if self.gone:
            raise StoreError(f"{self.name} has been deleted")
        try:
            with self.engine.connect() as db:
                yield db
        except exc.DBAPIError as error:
            raise StoreError(f"Cannot use {self.name}: {self._cause(error)}") from None

    def _cause(self, error: exc.DBAPIError) -> str:
        return str(error.orig).partition("\n")[0]  # Later lines quote values.

    def _connect(self) -> object:
        raise NotImplementedError

    def _begin_reading(self, db: Connection) -> None:
        raise NotImplementedError


class Sqlite(Database):
    now = literal_column("(julianday('now') - 2440587.5) * 86400", Double)
    _begin_writing = "BEGIN IMMEDIATE"

    def __init__(self, path: Path) -> None:
        super().__init__("sqlite://")
        self.name, self._path = str(path), path
        if not path.exists():
            path.touch(0o600)  # SQLite gives its other files the same mode.
        self._inode = path.stat().st_ino

    @property
    def gone(self) -> bool:
        """Whatever was written to a file that has been deleted or replaced would be lost."""
        try:
            return self._path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def erase_deleted(self) -> bool:
        with closing(self._connect()) as connection:
            connection.execute("PRAGMA busy_timeout = 200")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def _connect(self) -> sqlite3.Connection:
        address = f"{self._path.absolute().as_uri()}?mode=rw"
        connection = sqlite3.connect(address, timeout=60, isolation_level=None, check_same_thread=False, uri=True)
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _begin_reading(self, db: Connection) -> None:
        db.exec_driver_sql("BEGIN")

    def _cause(self, error: exc.DBAPIError) -> str:
        full = not self.gone and shutil.disk_usage(self._path.parent).free < _FULL_BYTES
        return "the disk is full; make room on it" if full else super()._cause(error)


class Postgresql(Database):
    name = "the database"
    now = literal_column("extract(epoch FROM clock_timestamp())::float8", Double)
    # The server ends a writer that stalls, so that a frozen node cannot keep the lock.
    _begin_writing = """SELECT set_config('idle_in_transaction_session_timeout', '10s', true),
        set_config('lock_timeout', '60s', true), pg_advisory_xact_lock(7360417)"""

    def __init__(self, url: str) -> None:
        import psycopg
        from psycopg.conninfo import conninfo_to_dict

        patience = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 2, "tcp_user_timeout": 20_000}
        try:
            self._options: dict = patience | {"client_encoding": "utf8"} | conninfo_to_dict(url)
        except psycopg.Error:  # Its message quotes the URL.
            raise StoreError("database: the URL is not valid; percent-encode any sign in the password") from None
        if "@" in str(self._options.get("host")) + str(self._options.get("port")) + str(self._options.get("dbname")):
            raise StoreError("database: write @ in the password as %40, and / as %2F")
        super().__init__("postgresql+psycopg://")
        event.listen(self.engine, "checkout", self._ping)

    def _ping(self, connection: Any, *_: object) -> None:
        """SQLAlchemy's own ping would wait for ever on a server that is frozen, or on a proxy in front of none."""
        import psycopg

        try:
            connection.pgconn.send_query(b"")
            (answer := select.poll()).register(connection.pgconn.socket, select.POLLIN)
            if not answer.poll(_ANSWER_SECONDS * 1000):
                raise StoreError(f"Cannot use {self.name}: it does not answer")
            statuses = [result.status for result in iter(connection.pgconn.get_result, None)]
        except psycopg.OperationalError:
            statuses = []
        if statuses != [psycopg.pq.ExecStatus.EMPTY_QUERY]:
            raise exc.InvalidatePoolError  # The server has restarted, so the pool connects anew.

    def _connect(self) -> object:
        import psycopg

        return psycopg.connect(**self._options)

    def _begin_reading(self, db: Connection) -> None:
        db.execution_options(isolation_level="REPEATABLE READ")


def open_database(settings: StoreSettings) -> Database:
    if settings.database:
        return Postgresql(settings.database.get_secret_value())
    return Sqlite(settings.spool / "spool.sqlite")
