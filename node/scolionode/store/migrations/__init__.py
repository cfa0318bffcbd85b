"""Brings a store to the newest format, in the caller's transaction, so that a kill leaves the old one whole."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, MetaData

from scolionode.store.errors import StoreError
from scolionode.store.migrations import format_1, format_2
from scolionode.store.schema import FORMAT, metadata
from scolionode.store.spool import PATIENCE_SECONDS, locked
from scolionode.store.storage import Storage


def migrate(db: Connection, spool: Path, storage: Storage) -> None:
    """Formats 1 and 2 were spools without Alembic. Converting them moves no file, and queues nothing."""
    on_sqlite = db.dialect.name == "sqlite"
    old = db.exec_driver_sql("PRAGMA user_version").scalar_one() if on_sqlite else 0
    if old > FORMAT:
        raise StoreError(f"The spool {spool} was written by a newer scolionode; upgrade this one")
    if old in (1, 2):
        if storage.name != str(spool):
            raise StoreError(f"The spool {spool} is from an older version; start once without the key storage")
        with locked(spool / "incoming" if old == 1 else spool, PATIENCE_SECONDS) as alone:
            if not alone:
                raise StoreError(f"An older node is using the spool {spool}; stop it first")
        db.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
        if old == 1:
            format_1.to_format_2(db)
        format_2.set_aside(db)
    upgrade(db)
    if old in (1, 2):
        format_2.convert(db, spool)
    if on_sqlite:
        db.exec_driver_sql(f"PRAGMA user_version = {FORMAT}")  # The older programs look here.


def upgrade(db: Connection) -> None:
    command.upgrade(alembic_config(db), "head")


def start_again_at(db: Connection, format: int) -> None:
    """Replaces the record by the empty tables of that format. Another program's tables stay."""
    (ours := MetaData()).reflect(db, only=[*metadata.tables, "alembic_version"])
    ours.drop_all(db)
    command.upgrade(alembic_config(db), str(format))


def alembic_config(db: Connection) -> Config:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config
