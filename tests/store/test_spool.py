"""The spool's format, its retention, and its cost with a long past."""

import os
import sqlite3
import time
from contextlib import closing

import pytest
from pydicom.uid import CTImageStorage
from scolionode.engine.journal import Journal
from scolionode.service.retention import Janitor
from scolionode.store.revisions import Closing

from scolionode.dicom.verdict import Verdict
from scolionode.service import retention
from scolionode.store import Spool
from scolionode.store.database import VERSION, Database
from tests.nodes import send
from tests.servers import free_port
from tests.service.parts import add_film, add_results, configured, measure_next, report_next, scrap, spooled_files

DAY = 86400


def deliver(spool, name="PACS"):
    while delivery := spool.next_delivery(name):
        spool.delivered(delivery, 0)


class Clock:
    """For the janitor. Days that pass show on both its clocks, and a jump on the wall's alone."""

    def __init__(self, monkeypatch):
        self.passed = self.jump = 0
        monkeypatch.setattr(retention, "time", self)

    def time(self):
        return time.time() + (self.passed + self.jump) * DAY

    def monotonic(self):
        return time.monotonic() + self.passed * DAY


def janitor(spool, **keys):
    config = configured(spool.folder.parent, **keys)
    return Janitor(config, spool, Journal(config))


def sweep(spool, monkeypatch, days, **keys):
    """The janitor's round, that many days from now. Returns the seconds until its next."""
    clock, running = Clock(monkeypatch), janitor(spool, **keys)
    clock.passed = days
    return running.work()


def test_files_go_after_their_time_and_records_after_theirs(spool, monkeypatch):
    job = add_results(spool)
    deliver(spool)
    assert sweep(spool, monkeypatch, 6.99) == pytest.approx(0.01 * DAY, abs=120)
    assert len(spooled_files(spool.folder)) == 4
    sweep(spool, monkeypatch, 7.01)
    assert spooled_files(spool.folder) == []
    assert (spool.job(job).state, spool.rerun(job)) == ("refused", None)
    sweep(spool, monkeypatch, 365.01)
    assert spool.job(job) is spool.study(1) is None
    assert add_film(spool).id == job + 1


def test_what_is_not_delivered_is_never_deleted_until_an_admin_discards_it(spool, monkeypatch):
    rejected = add_results(spool, kinds=["sr"])
    spool.undelivered(spool.next_delivery("PACS"), "no", for_good=True)
    half_sent = add_results(spool, ["PACS", "down"], ["sr"])
    deliver(spool)
    unanswered = add_film(spool).id
    spool.fail(spool.take(), Verdict("failed", "crash", "It crashed."))
    with spool.due_study() as study:
        spool.pass_over(study, Closing())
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


def test_results_that_are_made_after_their_film_has_gone_go_too(spool, monkeypatch):
    study = spool.job(add_results(spool)).study
    for revision in (1, 2):
        deliver(spool)
        sweep(spool, monkeypatch, 8)
        assert (spool.study(study).revision, spooled_files(spool.folder)) == (revision, [])
        spool.revise(study), report_next(spool)


def test_a_film_waits_for_its_review_up_to_a_limit(spool, monkeypatch):
    add_results(spool)
    deliver(spool)
    reviewing = {"studies": {}, "web": {"port": free_port(), "users": {"name": "a", "password": "a password"}}}
    sweep(spool, monkeypatch, 29, **reviewing)
    assert len(spooled_files(spool.folder)) == 4
    sweep(spool, monkeypatch, 31, **reviewing)
    assert spooled_files(spool.folder) == []


@pytest.mark.parametrize("when", ["running", "starting"])
def test_a_clock_that_jumps_erases_nothing_until_it_has_held_for_an_hour(spool, monkeypatch, caplog, when):
    job, clock = add_results(spool), Clock(monkeypatch)
    deliver(spool)
    clock.jump = 400 * (when == "starting")
    running = janitor(spool)
    for clock.jump in (400, 0, 400):
        running.work()
        assert spool.job(job).has_film
    assert "The clock has moved by +400.00 days" in caplog.text
    clock.passed = 0.05
    running.work()
    assert spool.job(job) is None


def test_a_forgotten_name_is_in_no_file(spool, monkeypatch):
    add_results(spool, patient_name="TEST^Qzxwvk", patient_id="TEST-Jqzjq")
    deliver(spool)
    sweep(spool, monkeypatch, 366)
    content = b"".join(path.read_bytes() for path in spool.folder.glob("spool.sqlite*")).lower()
    assert [piece for piece in (b"qzx", b"xwv", b"jqz") if piece in content] == []


def test_a_ct_study_is_one_job_that_names_no_patient(door):
    first = scrap(SOPClassUID=CTImageStorage, Modality="CT")
    for _ in range(3):
        assert send(door.port, scrap(SOPClassUID=CTImageStorage, StudyInstanceUID=first.StudyInstanceUID)).Status == 0
    (job,) = door.spool.jobs()
    assert (job.state, job.instances, job.patient_name, job.patient_id) == ("skipped", 3, "", "")


def test_removing_an_empty_folder_stops_no_film_and_lets_in_no_second_node(door):
    with door.spool.files.owned():
        for name in ("incoming", "films", "results"):
            (door.spool.folder / name).rmdir()
        assert send(door.port, scrap()).Status == 0
        with closing(Spool(door.spool.folder)) as second:
            assert second.in_use()


def test_a_deleted_database_takes_no_film_and_is_not_made_anew_over_old_ones(door):
    assert send(door.port, scrap()).Status == 0
    for path in door.spool.folder.glob("spool.sqlite*"):
        path.unlink()
    assert door.spool.database.gone
    assert send(door.port, scrap()).Status == 0xA700
    with pytest.raises(OSError, match="is missing or empty, but the spool holds films"):
        Spool(door.spool.folder)


def test_a_newer_format_is_refused_and_left_alone(spool):
    add_film(spool)
    with closing(sqlite3.connect(spool.folder / "spool.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (VERSION,) == (2,)
        db.execute("PRAGMA user_version = 3")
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
    """Copies the first job and all that belongs to it until there are that many."""
    changes = {
        "studies": {"id": "n", "study_uid": "'7.' || n", "search": "''"},
        "jobs": {"id": "n", "study": "n", "sop_instance_uid": "'9.' || n", "accession": "'A' || n"},
        "revisions": {"id": "n", "study": "n"},
        "results": {"id": "n", "revision": "n", "sop_instance_uid": "'8.' || n"},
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
            measure_next(spool)
            study = report_next(spool, kinds=["sr"])
            spool.delivered(spool.next_delivery("PACS"), 0)
            spool.next_due(), spool.alerts(), spool.last_reviewed(study.id), spool.earlier("TEST-1")
            spool.superseded(study.id, spool.report(study.id), ["PACS"])
            spool.first_settled(has_files=True, held=True), spool.first_settled(has_files=False, held=False)
            spool.jobs(), spool.jobs(state="failed"), spool.jobs(accession="a99999")
            if load == "past jobs":
                spool.waiting(), spool.unreported(), spool.backlogs(), spool.jobs(undelivered=True), spool.recover()
            return len(steps)

    monkeypatch.setattr(Database, "_connect", counting)
    assert cost(5_000) <= 1.2 * cost(100)
