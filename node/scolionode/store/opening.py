"""Opens the database and the storage, migrates them, and makes sure that they belong together."""

import os
import secrets
import socket
from pathlib import Path

from sqlalchemy import Connection, inspect, select, text

from scolionode.config.store import StoreSettings
from scolionode.store.database import Database, open_database
from scolionode.store.errors import StoreError
from scolionode.store.schema import FORMAT, settings
from scolionode.store.spool import make_spool
from scolionode.store.storage import Folder, Storage
from scolionode.store.store import Store, setting


def open_store(where: StoreSettings, owner: str | None = None) -> Store:
    """`owner` is the same each time that a node starts. Raises `StoreError`."""
    make_spool(where.spool)
    storage, database = open_storage(where), open_database(where)
    try:
        _bring_up_to_date(database, where.spool, storage)
        identity = _claim(storage, database)
    except BaseException:
        database.close()
        raise
    return Store(where, database, storage, identity, owner or f"{socket.gethostname()} {os.getpid()}")


def open_storage(where: StoreSettings) -> Storage:
    if where.bucket:
        from scolionode.store.s3 import Bucket  # boto3 is slow to load, and most sites have no use for it.

        return Bucket(where.bucket, where.s3, where.spool)
    return Folder(Path(where.storage or where.spool))


def _bring_up_to_date(database: Database, spool: Path, storage: Storage) -> None:
    with database.reading() as db:
        if _format(db, database.name) == FORMAT:
            return
    from scolionode.store.migrations import migrate  # Alembic is slow to load, and rarely needed.

    with database.writing() as db:
        if _format(db, database.name) != FORMAT:  # Another node may have been quicker.
            migrate(db, spool, storage)


def _format(db: Connection, name: str) -> int | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    found = int(db.scalar(text("SELECT version_num FROM alembic_version")))
    if found > FORMAT:
        raise StoreError(f"A newer scolionode has written {name}; upgrade this one")
    return found


def _claim(storage: Storage, database: Database) -> str:
    """A new store marks its storage. From then on, a storage without that mark is the wrong one."""
    with database.reading() as db:
        known: dict[str, str] = dict(db.execute(select(settings)).all())
    if "storage-marked" not in known:
        with database.writing() as db:
            identity = setting(db, "identity", secrets.token_hex(16))
        if storage.identity() != identity:
            if "storage-inherited" not in known and any(storage.listing()):
                raise StoreError(
                    f"{database.name} is missing or empty, but {storage.name} holds films. Restore the "
                    "database, or move that folder aside, start the node, and send it the old films again"
                )
            storage.set_identity(identity)
        with database.writing() as db:
            setting(db, "storage-marked", "yes")
        return identity
    if storage.identity() != known["identity"]:
        raise StoreError(f"The storage {storage.name} is not that of {database.name}; mount or correct it")
    return str(known["identity"])
