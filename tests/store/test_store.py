"""Opening a store, and what it costs to use one."""

import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydicom.uid import CTImageStorage
from sqlalchemy import text

from scolionode.service.janitor import Janitor
from scolionode.store import jobs, publishing, reading, schema, searches, sending, worklist
from scolionode.store.database import Sqlite
from scolionode.store.errors import StoreError
from scolionode.store.opening import open_store
from tests.nodes import send
from tests.servers import free_port
from tests.service.drawn import film
from tests.service.parts import add_film, configured, scrap
from tests.store.many import multiply
from tests.stores import PASSWORD


@pytest.mark.filterwarnings("ignore:.*expression-based", "ignore:.*approximate signature")
def test_the_migrations_give_the_schema(rig):
    with rig.store.reading() as db:
        differences = compare_metadata(MigrationContext.configure(db), schema.metadata)
        assert [each for each in differences if "studies_waiting" not in repr(each)] == []
        assert int(db.scalar(text("SELECT version_num FROM alembic_version"))) == schema.FORMAT


def test_nodes_that_start_together_migrate_once(tmp_path, postgres):
    script = """import json, sys
from scolionode.config.store import StoreSettings as S
from scolionode.store.opening import open_store"""
    command = [sys.executable, "-c", f"{script}; print(open_store(S(**json.loads(sys.argv[1]))).identity)"]
    keys = json.dumps(postgres.settings(tmp_path) | {"spool": str(tmp_path / "spool")})
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: subprocess.check_output([*command, keys]), range(3)))) == 1


def test_a_newer_store_is_refused_and_left_alone(rig):
    job = add_film(rig.store)
    with rig.store.writing() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '99'"))
    with pytest.raises(StoreError, match="A newer scolionode has written"):
        open_store(rig.config)
    assert rig.store.path(job.file)


def test_the_older_programs_see_that_the_spool_is_newer(store):
    with closing(sqlite3.connect(store.spool / "spool.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (schema.FORMAT,)


def test_a_storage_that_lacks_the_databases_identity_is_refused(tmp_path, postgres):
    keys = postgres.settings(tmp_path)
    with closing(open_store(configured(tmp_path, **keys))) as store:
        add_film(store)
    with pytest.raises(StoreError, match="is not that of the database"):
        open_store(configured(tmp_path, **keys | {"storage": str(tmp_path / "unmounted")}))
    with pytest.raises(StoreError, match="holds films"):
        open_store(configured(tmp_path, **keys | {"database": postgres.new_database()}))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://test:{}@127.0.0.1:{}/x",
        "postgresql://test:a@{}@127.0.0.1:{}/x",
        "postgresql://test:{}%zz@127.0.0.1:{}/x",
        "postgresql://test:a/{}@127.0.0.1:{}/x",
    ],
)
def test_no_message_shows_the_password(tmp_path, url):
    with pytest.raises(StoreError) as raised:
        open_store(configured(tmp_path, database=url.format(PASSWORD, free_port()), storage=str(tmp_path)))
    assert "database" in str(raised.value) and PASSWORD not in str(raised.value)


def test_a_ct_study_is_one_job_that_names_no_patient(door):
    first = scrap(SOPClassUID=CTImageStorage, Modality="CT")
    for _ in range(3):
        assert send(door.port, scrap(SOPClassUID=CTImageStorage, StudyInstanceUID=first.StudyInstanceUID)).Status == 0
    (job,) = jobs.listed(door.store)
    assert (job.state, job.instances, job.patient_name, job.patient_id) == ("skipped", 3, "", "")


def test_removing_an_empty_folder_stops_no_film_and_lets_in_no_second_node(door, tmp_path):
    with door.store.served():
        for name in ("incoming", "films", "results"):
            (door.store.spool / name).rmdir()
        assert send(door.port, scrap()).Status == 0
        with closing(open_store(configured(tmp_path))) as second:
            assert second.in_use()


def test_a_deleted_database_takes_no_film_and_is_not_made_anew_over_old_ones(door, tmp_path):
    assert send(door.port, scrap()).Status == 0
    for path in door.store.spool.glob("spool.sqlite*"):
        path.unlink()
    assert door.store.database.gone
    assert send(door.port, scrap()).Status == 0xA700
    for _ in range(2):
        with pytest.raises(StoreError, match=r"is missing or empty, but .* holds films"):
            open_store(configured(tmp_path))


def test_a_spool_that_cannot_be_used_says_why(tmp_path):
    (tmp_path / "spool.sqlite").write_bytes(b"no database" * 100)
    with pytest.raises(StoreError, match=r"spool\.sqlite: file is not a database"):
        open_store(configured(tmp_path, spool=str(tmp_path)))
    with pytest.raises(StoreError, match="set spool to a writable folder"):
        open_store(configured(tmp_path / "spool.sqlite"))


def test_root_does_not_write_in_another_users_spool(store, tmp_path, monkeypatch):
    if os.geteuid() == 0:
        try:
            os.chown(store.spool / "incoming", 1234, -1)
        except OSError:
            pytest.skip("this root is alone in its user namespace")
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(StoreError, match="run this with sudo -u"):
        open_store(configured(tmp_path))


@pytest.mark.parametrize("load", ["past studies", "waiting films", "waiting results"])
def test_a_film_costs_the_same_however_many_there_are(make_rig, tmp_path, monkeypatch, load):
    """Counted in SQLite's own steps, which no load on the machine changes."""
    steps, connect = [], Sqlite._connect

    def counting(database):
        connection = connect(database)
        connection.set_progress_handler(lambda: steps.append(1), 100)
        return connection

    def cost(count):
        rig = make_rig(tmp_path / str(count))
        rig.receive(film(PatientID="TEST-OLD"))
        {"past studies": rig.rest, "waiting films": lambda: None, "waiting results": rig.work}[load]()
        multiply(rig.store, count)
        janitor = Janitor(rig.config, rig.store, rig.workers.journal)
        janitor.work()
        steps.clear()
        rig.receive(film()), rig.step(), rig.step(), janitor.work()
        sending.delivered(rig.store, *sending.take(rig.store, "PACS"), 0)
        publishing.next_due(rig.store), reading.alerts(rig.store), searches.take(rig.store)
        worklist.waiting(rig.store, 20), worklist.linked(rig.store, "a99999", "", 9), jobs.listed(rig.store, limit=20)
        if load == "past studies":
            jobs.waiting(rig.store), sending.backlogs(rig.store), publishing.at_rest(rig.store, ["PACS"])
        return len(steps)

    monkeypatch.setattr(Sqlite, "_connect", counting)
    assert cost(3_000) <= 1.2 * cost(100)
