"""Opens the database and the storage, and makes sure that they belong together."""

import hashlib
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection, insert, inspect, select, text

from scolionode.config.store import StoreSettings
from scolionode.store import audit
from scolionode.store.database import open_database
from scolionode.store.errors import StoreError
from scolionode.store.leases import Leases
from scolionode.store.records import Encoded, Result
from scolionode.store.schema import FORMAT, settings
from scolionode.store.spool import PATIENCE_SECONDS, locked, make_spool
from scolionode.store.storage import Folder, Storage, new_key


class Store:
    def __init__(self, where: StoreSettings, owner: str | None = None) -> None:
        """`owner` is the same each time that a node starts. Raises `StoreError`, as does every use of it."""
        make_spool(where.spool)
        self.spool, self.shared = where.spool, where.database is not None
        self.storage: Storage = open_storage(where)
        self.database = open_database(where)
        try:
            self._bring_up_to_date()
            self.identity = self._claim_storage()
        except BaseException:
            self.database.close()
            raise
        self.leases = Leases(self.database, owner or f"{socket.gethostname()} {os.getpid()}")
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
            return bytes.fromhex(_setting(db, f"key-{purpose}", secrets.token_hex(32)))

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

    def _bring_up_to_date(self) -> None:
        with self.database.reading() as db:
            if self._format(db) == FORMAT:
                return
        from scolionode.store.migrations import migrate  # Alembic is slow to load, and rarely needed.

        with self.database.writing() as db:
            if self._format(db) != FORMAT:  # Another node may have been quicker.
                migrate(db, self.spool, self.storage)

    def _format(self, db: Connection) -> int | None:
        if not inspect(db).has_table("alembic_version"):
            return None
        found = int(db.scalar(text("SELECT version_num FROM alembic_version")))
        if found > FORMAT:
            raise StoreError(f"A newer scolionode has written {self.database.name}; upgrade this one")
        return found

    def _claim_storage(self) -> str:
        """A new store marks its storage. From then on, a storage without that mark is the wrong one."""
        with self.database.reading() as db:
            known: dict[str, str] = dict(db.execute(select(settings)).all())
        if "storage-marked" not in known:
            with self.database.writing() as db:
                identity = _setting(db, "identity", secrets.token_hex(16))
            if self.storage.identity() != identity:
                if "storage-inherited" not in known and any(self.storage.listing()):
                    raise StoreError(
                        f"{self.database.name} is missing or empty, but {self.storage.name} holds films. Restore the "
                        "database, or move that folder aside, start the node, and send it the old films again"
                    )
                self.storage.set_identity(identity)
            with self.database.writing() as db:
                _setting(db, "storage-marked", "yes")
            return identity
        if self.storage.identity() != known["identity"]:
            raise StoreError(
                f"The storage {self.storage.name} is not that of {self.database.name}; mount or correct it"
            )
        return str(known["identity"])


def open_storage(where: StoreSettings) -> Storage:
    if where.bucket:
        from scolionode.store.s3 import Bucket  # boto3 is slow to load, and most sites have no use for it.

        return Bucket(where.bucket, where.s3, where.spool)
    return Folder(Path(where.storage or where.spool))


def _setting(db: Connection, name: str, default: str) -> str:
    if (value := db.scalar(select(settings.c.value).where(settings.c.name == name))) is None:
        db.execute(insert(settings), {"name": name, "value": (value := default)})
    return str(value)
