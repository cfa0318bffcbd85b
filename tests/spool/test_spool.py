"""The spool's format, its retention, and its cost with a long past."""

import os
import sqlite3
import time
from contextlib import closing

import pytest

from scolionode.pipeline.journal import Journal
from scolionode.pipeline.retention import Janitor
from scolionode.spool import Spool
from scolionode.spool.database import VERSION, Database
from scolionode.spool.records import Verdict
from tests.pipeline.parts import add_film, add_results, configured, spooled_files, stand_ins

DAY = 86400


def deliver(spool, name="PACS"):
    while delivery := spool.next_delivery(name):
        spool.delivered(delivery, 0)


def sweep(spool, monkeypatch, days, **keys):
    """The janitor's round, that many days from now. Returns the seconds until its next."""
    config, then = configured(spool.folder.parent, **keys), time.time() + days * DAY
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: then)
        return Janitor(config, spool, Journal(config)).work()


def test_files_go_after_their_time_and_records_after_theirs(spool, monkeypatch):
    job = add_results(spool)
    deliver(spool)
    assert sweep(spool, monkeypatch, 6.99) == pytest.approx(0.01 * DAY, abs=120)
    assert len(spooled_files(spool.folder)) == 4
    sweep(spool, monkeypatch, 7.01)
    assert spooled_files(spool.folder) == []
    assert (spool.job(job).state, spool.rerun(job)) == ("measured", False)
    sweep(spool, monkeypatch, 365.01)
    assert spool.job(job) is None
    assert add_film(spool).id == job + 1


def test_what_is_not_delivered_is_never_deleted_until_an_admin_discards_it(spool, monkeypatch):
    rejected = add_results(spool, kinds=["sr"])
    spool.undelivered(spool.next_delivery("PACS"), "no", for_good=True)
    half_sent = add_results(spool, ["PACS", "down"], ["sr"])
    deliver(spool)
    unanswered = add_film(spool).id
    spool.finish(spool.take(), Verdict("failed", "crash", "It crashed."))
    queued = add_film(spool).id
    sweep(spool, monkeypatch, 10_000, limits={"free_megabytes": 10**12})
    assert len(spooled_files(spool.folder)) == 6
    assert [spool.discard(job) for job in (rejected, unanswered, queued)] == [1, 0, 0]
    sweep(spool, monkeypatch, 8)
    assert [job.id for job in spool.jobs() if job.has_film] == [queued, half_sent]


def test_delivered_films_make_way_when_the_disk_is_tight(spool, monkeypatch):
    add_results(spool)
    deliver(spool)
    sweep(spool, monkeypatch, 0, limits={"free_megabytes": 10**12})
    assert spooled_files(spool.folder) == []


def test_the_nodes_death_is_no_try_and_leaves_no_draft(spool):
    add_film(spool)
    spool.take()
    (spool.folder / "incoming" / "half").write_bytes(b"half a film")
    with spool.files.owned():
        spool.recover()
    assert spool.take().tries == 0
    assert spooled_files(spool.folder) == [spool.files.film(1)]


def test_two_workers_never_have_copies_of_one_film(spool):
    add_film(spool), add_film(spool)
    first = spool.take()
    assert spool.take() is None
    spool.finish(first, Verdict("refused"))
    assert spool.take().id == 2


def test_a_newer_format_is_refused_and_left_alone(spool):
    add_film(spool)
    with closing(sqlite3.connect(spool.folder / "spool.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (VERSION,) == (1,)
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(OSError, match="written by a newer scolionode"):
        Spool(spool.folder)
    assert spool.files.film(1).exists()


def test_a_spool_that_cannot_be_used_says_why(tmp_path):
    (tmp_path / "spool.sqlite").write_bytes(b"no database" * 100)
    with pytest.raises(OSError, match=r"spool\.sqlite: file is not a database"):
        Spool(tmp_path)
    with pytest.raises(OSError, match="set spool to a writable folder"):
        Spool(tmp_path / "spool.sqlite" / "spool")


def test_root_does_not_write_in_another_users_spool(spool, monkeypatch):
    if os.geteuid() == 0:
        try:
            os.chown(spool.folder / "incoming", 1234, -1)
        except OSError:
            pytest.skip("this root is alone in its user namespace")
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(OSError, match="run this with sudo -u"):
        Spool(spool.folder)


def multiply(spool, jobs):
    """Copies the first job, its results and its deliveries until there are that many."""
    changes = {
        "jobs": {"id": "n", "sop_instance_uid": "'9.' || n", "accession": "'A' || n"},
        "results": {"id": "n", "job": "n", "sop_instance_uid": "'8.' || n"},
        "deliveries": {"id": "n", "result": "n"},
    }
    with closing(sqlite3.connect(spool.folder / "spool.sqlite")) as db, db:
        first = db.execute("SELECT max(id) + 1 FROM jobs").fetchone()[0]
        for table, changed in changes.items():
            columns = [changed.get(row[1], row[1]) for row in db.execute(f"PRAGMA table_info({table})")]
            db.execute(
                f"""WITH RECURSIVE numbers(n) AS (SELECT ? UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
                    INSERT INTO {table} SELECT {", ".join(columns)} FROM numbers, {table} WHERE id = 1""",
                [first, jobs],
            )


@pytest.mark.parametrize("load", ["past jobs", "waiting films", "waiting results"])
def test_a_film_costs_the_same_however_many_jobs_there_are(tmp_path, monkeypatch, load):
    """Counted in SQLite's own steps, which no load on the machine changes."""
    steps, connect = [], Database._connect

    def counting(database):
        connection = connect(database)
        connection.set_progress_handler(lambda: steps.append(1), 100)
        return connection

    def cost(jobs):
        with closing(Spool(tmp_path / str(jobs))) as spool:
            add_film(spool) if load == "waiting films" else add_results(spool, kinds=["sr"])
            if load == "past jobs":
                deliver(spool)
            multiply(spool, jobs)
            steps.clear()
            add_film(spool)
            spool.predecessor(job := spool.take())
            spool.finish(job, Verdict("measured"), results=stand_ins(["sr"]), routes={"PACS": ["sr"]})
            spool.delivered(spool.next_delivery("PACS"), 0)
            spool.first_settled(has_film=True), spool.first_settled(has_film=False)
            spool.jobs(), spool.jobs(state="failed"), spool.jobs(accession="a99999")
            if load == "past jobs":
                spool.waiting(), spool.backlogs(), spool.jobs(undelivered=True), spool.recover()
            return len(steps)

    monkeypatch.setattr(Database, "_connect", counting)
    assert cost(100_000 if load == "past jobs" else 10_000) <= 1.2 * cost(100)
