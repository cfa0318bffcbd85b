"""The database and the storage of one record, as the rest of the node uses them."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection, insert, select

from scolionode.config.store import StoreSettings
from scolionode.store import audit
from scolionode.store.database import Database
from scolionode.store.errors import StoreError
from scolionode.store.leases import Leases
from scolionode.store.records import Encoded, Result
from scolionode.store.schema import settings
from scolionode.store.spool import PATIENCE_SECONDS, locked
from scolionode.store.storage import Storage, new_key


class Store:
    """Made by `opening.open_store`. Every use of it can raise `StoreError`."""

    def __init__(self, where: StoreSettings, database: Database, storage: Storage, identity: str, owner: str) -> None:
        self.spool, self.shared = where.spool, where.database is not None
        self.database, self.storage, self.identity = database, storage, identity
        self.leases = Leases(self.database, owner)
        self.audit_files = audit.AuditFiles(where.spool / "audit", self.database, self.identity)

    def close(self) -> None:
        self.leases.close()
        self.database.close()

    def reading(self) -> AbstractContextManager[Connection]:
        return self.database.reading()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.database.writing() as db:
            yield db
            audited = db.info.pop("audited", False)
        if audited:
            self.audit_files.catch_up()

    def audit(self, event: str, **fields: object) -> None:
        """For an action that changes nothing else. It must not go ahead if this raises."""
        with self.writing() as db:
            audit.record(db, event, **fields)

    def key(self, purpose: str) -> bytes:
        """A secret of this store, which is made at its first use."""
        with self.writing() as db:
            return bytes.fromhex(setting(db, f"key-{purpose}", secrets.token_hex(32)))

    def keep(self, result: Encoded) -> dict[str, str]:
        """Writes a result's file, and gives the values of its row. Until that is committed the file is an orphan."""
        key = new_key("results", "hl7" if result.kind == "hl7" else "dcm")
        with self.storage.incoming() as file:
            file.write(result.content)
            self.storage.put(key, file)
        uids = {name: getattr(result, name) for name in ("sop_class_uid", "sop_instance_uid", "series_uid")}
        return uids | {"kind": result.kind, "file": key, "digest": hashlib.sha256(result.content).hexdigest()}

    def intact(self, result: Result) -> Path | None:
        """A result's file, if it is there and holds what was stored."""
        path = self.path(result.file)
        return path if path and hashlib.sha256(path.read_bytes()).hexdigest() == result.digest else None

    def path(self, file: str | None) -> Path | None:
        return self.storage.path(file) if file else None

    def problems(self) -> list[str]:
        """Why no film can be made durable now."""
        found = []
        try:
            with self.reading() as db:
                db.execute(select(settings.c.name).limit(1))
        except OSError as error:
            found.append(str(error))
        try:
            if self.storage.identity() != self.identity:
                found.append(f"the storage {self.storage.name} is away, or is another database's")
        except OSError as error:
            found.append(f"the storage {self.storage.name} is away: {error.strerror}" if error.strerror else str(error))
        return found

    @contextmanager
    def served(self) -> Iterator[None]:
        """For the life of a node. Only one may run on SQLite."""
        with locked(self.spool, 0 if self.shared else PATIENCE_SECONDS) as alone:
            if not (alone or self.shared):
                raise StoreError(f"Another node is using the spool {self.spool}; stop it, or give this one its own")
            if not self.shared:
                self.storage.tidy(before=float("inf"))
            self.leases.take_back()
            yield

    def in_use(self) -> bool:
        """Whether a node is running on this machine's spool."""
        with locked(self.spool) as free:
            return not free


def setting(db: Connection, name: str, default: str) -> str:
    """The stored value. The first call stores `default`."""
    if (value := db.scalar(select(settings.c.value).where(settings.c.name == name))) is None:
        db.execute(insert(settings), {"name": name, "value": (value := default)})
    return str(value)
