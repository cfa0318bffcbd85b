"""`scolionode backup` and `restore`."""

import json
import random
import subprocess
import sys
from contextlib import closing
from io import BytesIO
from zipfile import ZipFile

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from scolionode.cli import main
from scolionode.store import backup, retention, schema
from scolionode.store.backup import restore_backup, write_backup
from scolionode.store.errors import StoreError
from scolionode.store.opening import open_store
from tests.service.drawn import film
from tests.service.parts import add_film, configured
from tests.service.rig import rigs

RECORD = [schema.metadata.tables[name] for name in ("studies", "films", "jobs", "revisions", "results", "deliveries")]
RECORD += [schema.drafts, schema.review_outcomes]


def everything(store):
    with store.reading() as db:
        rows = {table.name: db.execute(select(table).order_by(*table.primary_key)).all() for table in RECORD}
    return rows, {key: store.path(key).read_bytes() for key, _ in store.storage.listing()}


def events(store):
    with store.reading() as db:
        return db.scalars(select(schema.audit.c.event).order_by(schema.audit.c.id)).all()


def assert_empty(store):
    rows, files = everything(store)
    assert not any(rows.values()) and not files and not events(store)


def saved(store, path):
    with path.open("wb") as file:
        return write_backup(store, file)


def command(folder, name, file, **keys):
    folder.mkdir(exist_ok=True)
    (folder / "node.yaml").write_text(json.dumps({"spool": "spool"} | keys))
    return CliRunner().invoke(main, [name, "--config", str(folder / "node.yaml"), str(file)])


@pytest.fixture(scope="module")
def small_backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backup")
    with rigs() as make:
        rig = make(folder)
        rig.send(film())
        saved(rig.store, folder / "backup.zip")
    return (folder / "backup.zip").read_bytes()


@pytest.mark.parametrize("way", ["sqlite to sqlite", "sqlite to s3", "s3 to postgresql", "postgresql to sqlite"])
def test_a_restored_node_has_everything_and_carries_on(request, make_rig, tmp_path, way):
    def keys(kind, folder):
        shared = {} if kind == "sqlite" else request.getfixturevalue("postgres").settings(folder)
        return shared | (request.getfixturevalue("s3").settings() if kind == "s3" else {})

    old_keys, new_keys = map(keys, way.split(" to "), (tmp_path / "old", tmp_path / "new"))
    old = make_rig(tmp_path / "old", **old_keys)
    then, now = film(24, StudyDate="20230101", PatientName="TEST^Ünï"), film(36, PatientName="TEST^Ünï")
    old.send(then)
    signed = old.approve(then, 26, comment="Checked, 26°")
    old.send(now)
    old.receive(waiting := film(15, PatientID="TEST-WAITING"))
    alias_key = old.store.key("pseudonyms")

    made = command(tmp_path / "old", "backup", tmp_path / "backup.zip", **old_keys)
    restored = command(tmp_path / "new", "restore", tmp_path / "backup.zip", **new_keys)
    assert (made.exit_code, restored.exit_code) == (0, 0), made.output + restored.output
    assert restored.output == made.output.replace("Backed up", "Restored")
    assert (tmp_path / "backup.zip").stat().st_mode & 0o777 == 0o600

    new = make_rig(tmp_path / "new", old.peers, **new_keys)
    assert everything(new.store) == everything(old.store)
    assert events(new.store) == [*events(old.store)[:-1], "restored"]
    assert new.store.key("pseudonyms") == alias_key
    sent = len(new.pacs.received)
    new.rest()
    assert new.report(then) == signed
    assert {each.StudyInstanceUID for each in new.pacs.received[sent:]} == {waiting.StudyInstanceUID}
    assert new.send(later := film(45, StudyDate="20250301", PatientName="TEST^Ünï")).id > new.study(waiting).id
    assert new.report(later).comparison.possible_progression


def test_no_number_of_a_forgotten_job_is_used_again(make_rig, tmp_path, either_store):
    old = make_rig(tmp_path / "old")
    number = old.send(film()).id
    retention.forget(old.store, "TEST-0001")
    saved(old.store, tmp_path / "backup.zip")
    new = make_rig(tmp_path / "new", **either_store)
    restore_backup(new.store, tmp_path / "backup.zip")
    assert new.send(film()).id > number


def test_a_backup_is_of_one_moment_although_films_come_and_go_meanwhile(rig, make_rig, tmp_path, monkeypatch):
    for number in range(4):
        rig.send(film(PatientID=f"TEST-{number}"))
    meanwhile = [lambda n=n: retention.forget(rig.store, f"TEST-{n}") for n in (0, 1, "NEW")]
    meanwhile.insert(1, lambda: rig.send(film(PatientID="TEST-NEW")))
    write_file, write_table = backup._write_file, backup._write_table

    def copy_a_file(store, key, archive):
        # The last change waits for a file of the new study, which only a later snapshot names.
        if len(meanwhile) > 1 or (meanwhile and key not in first_files):
            meanwhile.pop(0)()
        return write_file(store, key, archive)

    def copy_a_table(db, table, archive):
        if table is schema.studies:
            at_the_moment.append(everything(rig.store))
            rig.send(film(PatientID="TEST-TOO-LATE"))
        return write_table(db, table, archive)

    first_files, at_the_moment = everything(rig.store)[1], []
    monkeypatch.setattr(backup, "_write_file", copy_a_file)
    monkeypatch.setattr(backup, "_write_table", copy_a_table)
    summary = saved(rig.store, tmp_path / "backup.zip")
    assert (summary.studies, summary.lost_files, meanwhile) == (2, 0, [])
    new = make_rig(tmp_path / "new")
    restore_backup(new.store, tmp_path / "backup.zip")
    assert [everything(new.store)] == at_the_moment


def test_a_file_that_the_storage_has_lost_is_counted_and_stops_nothing(store, tmp_path):
    store.path(add_film(store).file).unlink()
    add_film(store)
    result = command(tmp_path, "backup", tmp_path / "backup.zip")
    assert (result.exit_code, "has lost 1 of its files" in result.output) == (0, True)
    assert command(tmp_path / "new", "restore", tmp_path / "backup.zip").exit_code == 0


def test_a_damaged_or_partial_backup_is_refused_and_leaves_the_store_empty(small_backup, tmp_path, either_store):
    chance, path, size = random.Random(1), tmp_path / "damaged.zip", len(small_backup)
    damaged = [small_backup[:length] for length in (0, size - 1, size - 30, *chance.sample(range(size), 20))]
    for entry in ZipFile(BytesIO(small_backup)).infolist():
        if entry.file_size:
            # The middle of its content, which follows a header of 30 bytes, its name and an extra field.
            extra = int.from_bytes(small_backup[entry.header_offset + 28 :][:2], "little")
            at = entry.header_offset + 30 + len(entry.filename) + extra + entry.compress_size // 2
            damaged.append(small_backup[:at] + bytes([small_backup[at] ^ 0x10]) + small_backup[at + 1 :])
    with closing(open_store(configured(tmp_path, **either_store))) as store:
        for content in damaged:
            path.write_bytes(content)
            with pytest.raises(StoreError, match="damaged, cut short, or no backup"):
                restore_backup(store, path)
        assert_empty(store)
        path.write_bytes(small_backup)
        assert restore_backup(store, path).studies == 1


def rewritten(content, path, leave_out="", **changes):
    with ZipFile(BytesIO(content)) as whole, ZipFile(path, "w") as part:
        for name in whole.namelist():
            if name == "backup.json":
                part.writestr(name, json.dumps(json.loads(whole.read(name)) | changes))
            elif not (leave_out and name.startswith(leave_out)):
                part.writestr(name, whole.read(name))
    return path


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"leave_out": "films/"}, "damaged"),
        ({"leave_out": "tables/results"}, "damaged"),
        ({"files": ["../elsewhere"]}, "damaged"),
        ({"version": backup.VERSION + 1, "rows": "another shape"}, "A newer scolionode"),
        ({"format": schema.FORMAT + 1}, "A newer scolionode"),
    ],
)
def test_a_backup_that_lacks_a_part_or_is_newer_is_refused(small_backup, store, tmp_path, changes, message):
    with pytest.raises(StoreError, match=message):
        restore_backup(store, rewritten(small_backup, tmp_path / "other.zip", **changes))
    assert_empty(store)


def test_a_restore_that_breaks_off_leaves_the_store_empty(small_backup, rig, tmp_path, monkeypatch):
    def fail(*_):
        raise StoreError("The disk is full")

    (tmp_path / "backup.zip").write_bytes(small_backup)
    monkeypatch.setattr(backup, "upgrade", fail)
    with pytest.raises(StoreError, match="full"):
        restore_backup(rig.store, tmp_path / "backup.zip")
    assert_empty(rig.store)
    assert rig.send(film())


def test_a_store_that_holds_anything_or_has_a_node_is_left_alone(small_backup, store, tmp_path):
    (tmp_path / "backup.zip").write_bytes(small_backup)
    with store.served():
        assert "Another node is using" in command(tmp_path, "restore", tmp_path / "backup.zip").output
    add_film(store)
    before = everything(store)
    assert "The store is not empty" in command(tmp_path, "restore", tmp_path / "backup.zip").output
    assert everything(store) == before


def test_a_spool_that_moves_to_postgresql_has_each_audit_line_once(store, tmp_path, postgres):
    add_film(store)
    assert command(tmp_path, "backup", tmp_path / "backup.zip").exit_code == 0
    assert command(tmp_path, "restore", tmp_path / "backup.zip", **postgres.settings(tmp_path)).exit_code == 0
    lines = [line for path in sorted(store.spool.glob("audit/*.jsonl")) for line in path.read_text().splitlines()]
    assert [json.loads(line)["event"] for line in lines] == ["received", "backed-up", "restored"]


def test_only_an_earlier_backup_is_replaced_and_only_by_a_whole_one(store, tmp_path):
    add_film(store)
    assert "is no backup" in command(tmp_path, "backup", tmp_path / "node.yaml").output
    assert "Cannot write" in command(tmp_path, "backup", tmp_path / "nowhere/backup.zip").output
    assert "There is no spool" in command(tmp_path / "typo", "backup", tmp_path / "backup.zip").output
    assert [command(tmp_path, "backup", tmp_path / "backup.zip").exit_code for _ in range(2)] == [0, 0]
    whole = (tmp_path / "backup.zip").read_bytes()
    (path := store.path(add_film(store).file)).unlink()
    path.mkdir()
    assert command(tmp_path, "backup", tmp_path / "backup.zip").exit_code == 1
    assert (tmp_path / "backup.zip").read_bytes() == whole and not list(tmp_path.glob("*.part"))


def test_a_backup_goes_through_a_pipe(store, tmp_path):
    add_film(store)
    (tmp_path / "node.yaml").write_text("spool: spool")
    piped = subprocess.check_output([sys.executable, "-m", "scolionode", "backup", "-"], cwd=tmp_path)
    (tmp_path / "backup.zip").write_bytes(piped)
    assert "and 1 file," in command(tmp_path / "new", "restore", tmp_path / "backup.zip").output
