"""The whole store in one file, which is the same for either database and either storage.

It is a ZIP file, whose checksums show damage and whose directory, at its end, shows that it is whole:

    backup.json        `_Contents`
    tables/NAME.jsonl  a row to a line, with binary values in Base64
    films/, results/   the files that the rows name
"""

import base64
import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import IO, Annotated, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from pydantic import BaseModel, Field
from sqlalchemy import Connection, LargeBinary, MetaData, Table, func, insert, select, text

from scolionode.store import audit, schema
from scolionode.store.errors import StoreError
from scolionode.store.migrations import start_again_at, upgrade
from scolionode.store.store import Store

VERSION = 1
_CONTENTS = "backup.json"
_PASSING = (schema.leases, schema.moved_reports, schema.sessions, schema.throttles)
"""They belong to running nodes."""
_OWN_SETTINGS = ("identity", "storage-marked", "storage-inherited", "key-page")
"""They tie a database to its storage and its sessions, so a restored store keeps its own."""
_SNAPSHOTS = 50


class _Contents(BaseModel):
    version: int
    format: int
    """The database's. Restoring fills the tables of that format, and then migrates them."""
    made: datetime
    rows: dict[str, int]
    last_numbers: dict[str, int]
    """The last that each table gave out, which may be that of a deleted row."""
    files: list[Annotated[str, Field(pattern=r"^(films|results)/\w[\w.-]*$")]]
    lost_files: int


@dataclass(frozen=True)
class Summary:
    made: datetime
    studies: int
    files: int
    lost_files: int
    """Files that the record names, and that the storage had lost before the backup."""

    def __str__(self) -> str:
        studies = f"{self.studies:,} {'study' if self.studies == 1 else 'studies'}"
        files = f"{self.files:,} {'file' if self.files == 1 else 'files'}"
        return f"{studies} and {files}, as they were at {self.made.astimezone():%Y-%m-%d %H:%M %Z}"


def is_backup(path: Path) -> bool:
    with suppress(BadZipFile), ZipFile(path) as archive:
        return _CONTENTS in archive.namelist()
    return False


def write_backup(store: Store, target: IO[bytes]) -> Summary:
    """The store as it was at one moment. Nodes may be running. Raises `OSError`."""
    with ZipFile(target, "w") as archive, _snapshot_with_files(store, archive) as (db, files, lost):
        tables = [table for table in schema.metadata.sorted_tables if table not in _PASSING]
        contents = _Contents(
            version=VERSION,
            format=schema.FORMAT,
            made=datetime.now(UTC),
            rows={table.name: _write_table(db, table, archive) for table in tables},
            last_numbers={table.name: _last_number(db, table) for table in tables if "id" in table.c},
            files=sorted(files),
            lost_files=len(lost),
        )
        archive.writestr(_CONTENTS, contents.model_dump_json(), ZIP_DEFLATED)
    return _summary(contents)


def restore_backup(store: Store, path: Path, **who: object) -> Summary:
    """Raises `OSError`, and then leaves the store empty."""
    with store.reading() as db:
        _require_empty(db)
    with _verified(path) as (archive, contents):
        try:
            for key in contents.files:
                with archive.open(key) as content, store.storage.incoming() as file:
                    shutil.copyfileobj(content, file, 2**20)
                    store.storage.put(key, file)
            with store.writing() as db:
                _require_empty(db)
                _fill(db, archive, contents)
                audit.continue_files(db)
                audit.record(db, "restored", made=contents.made.isoformat(), **who)
        except BaseException:
            with suppress(OSError), store.reading() as db:
                # A commit whose answer was lost may have gone through.
                for key in set(contents.files) - _named_files(db):
                    store.storage.delete(key)
            raise
    return _summary(contents)


@contextmanager
def _snapshot_with_files(store: Store, archive: ZipFile) -> Iterator[tuple[Connection, set[str], set[str]]]:
    """A snapshot whose files are all in the archive, with their keys and the keys of those that are lost.

    A file never changes, and goes only after its row. So one that is missing has either expired since the snapshot,
    and a later snapshot does not name it, or it is lost.
    """
    copied: set[str] = set()

    def copy(keys: set[str]) -> set[str]:
        copied.update([key for key in keys - copied if _write_file(store, key, archive)])
        return keys - copied

    with store.reading() as db:
        named = _named_files(db)
    missing = copy(named)  # This is most of the time, and a long snapshot would make the database grow.
    for _ in range(_SNAPSHOTS):
        with store.reading() as db:
            named = _named_files(db)
            missing_before, missing = missing, copy(named)
            if missing <= missing_before:
                yield db, named - missing, missing
                return
    raise StoreError("The node deletes files faster than they can be copied; raise retention.days")


def _named_files(db: Connection) -> set[str]:
    columns = [table.c.file for table in schema.metadata.tables.values() if "file" in table.c]
    return {key for column in columns for key in db.scalars(select(column).where(column > ""))}


def _write_file(store: Store, key: str, archive: ZipFile) -> bool:
    with store.storage.opened(key) as content:
        if content is None:
            return False
        with archive.open(key, "w", force_zip64=True) as member:
            shutil.copyfileobj(content, member, 2**20)
    return True


def _write_table(db: Connection, table: Table, archive: ZipFile) -> int:
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=200)
    if table is schema.settings:
        query = query.where(table.c.name.not_in(_OWN_SETTINGS))
    entry, count = ZipInfo(f"tables/{table.name}.jsonl"), 0
    entry.compress_type = ZIP_DEFLATED
    with archive.open(entry, "w", force_zip64=True) as member:
        for row in db.execute(query).mappings():
            member.write(json.dumps(dict(row), default=lambda binary: base64.b64encode(binary).decode()).encode())
            member.write(b"\n")
            count += 1
    return count


def _last_number(db: Connection, table: Table) -> int:
    if db.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    else:
        query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
    return db.scalar(text(query), {"name": table.name}) or 0


def _set_last_number(db: Connection, name: str, number: int) -> None:
    values = {"name": name, "number": number}
    if db.dialect.name == "sqlite":
        db.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        db.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :number)"), values)
    elif number:
        db.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :number)"), values)


@contextmanager
def _verified(path: Path) -> Iterator[tuple[ZipFile, _Contents]]:
    """Reads all of it once, before anything is written."""
    with path.open("rb") as file:
        try:
            archive = ZipFile(file)
            described = json.loads(archive.read(_CONTENTS))
            if described["version"] > VERSION or described["format"] > schema.FORMAT:
                raise StoreError(f"A newer scolionode made {path}; upgrade this one")
            contents = _Contents.model_validate(described)
            for name in (*contents.files, *(f"tables/{table}.jsonl" for table in contents.rows)):
                with archive.open(name) as member:
                    while member.read(2**20):
                        pass
        except StoreError:
            raise
        except (BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError):
            raise StoreError(f"{path} is damaged, cut short, or no backup; nothing was restored") from None
        yield archive, contents


def _require_empty(db: Connection) -> None:
    kept = (schema.studies, schema.jobs, schema.review_outcomes, schema.audit)
    if any(db.scalar(select(func.count()).select_from(table)) for table in kept):
        raise StoreError("The store is not empty. Restore into a new spool, or a new database and storage")


def _fill(db: Connection, archive: ZipFile, contents: _Contents) -> None:
    own = db.execute(select(schema.settings).where(schema.settings.c.name.in_(_OWN_SETTINGS))).all()
    start_again_at(db, contents.format)
    (then := MetaData()).reflect(db, only=list(contents.rows))
    for table in then.sorted_tables:
        binary = [column.name for column in table.c if isinstance(column.type, LargeBinary)]
        with archive.open(f"tables/{table.name}.jsonl") as lines:
            while rows := [_row(line, binary) for line in islice(lines, 200)]:
                db.execute(insert(table), rows)
    for name, number in contents.last_numbers.items():
        _set_last_number(db, name, number)
    upgrade(db)
    db.execute(insert(schema.settings), [row._asdict() for row in own])


def _row(line: bytes, binary: list[str]) -> dict[str, Any]:
    row = json.loads(line)
    return {**row, **{name: base64.b64decode(row[name]) for name in binary if row[name] is not None}}


def _summary(contents: _Contents) -> Summary:
    return Summary(contents.made, contents.rows["studies"], len(contents.files), contents.lost_files)
