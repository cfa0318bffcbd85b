"""The spools that commits 820656c and 90de8c4 wrote still open, whole. Each `make.py` says what they hold."""

import json
import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing
from itertools import count

import pytest
from click.testing import CliRunner

from scolionode.cli import main
from scolionode.dicom.private_block import predecessors_of, read_study
from scolionode.review.draft import Draft
from scolionode.store import drafts, jobs, reading, worklist
from scolionode.store.database import Sqlite
from scolionode.store.opening import open_store
from scolionode.store.spool import locked
from tests.nodes import running_node, send
from tests.released.files import FIRST, SECOND, unpacked
from tests.service.drawn import film
from tests.service.parts import configured, stored

KEPT = {"days": 36500}


def dumped(folder):
    with closing(sqlite3.connect(folder / "spool.sqlite")) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def listed(folder):
    (folder / "node.yaml").write_text("spool: spool")
    lines = (
        CliRunner().invoke(main, ["jobs", "--json", "--config", folder / "node.yaml"], catch_exceptions=False).stdout
    )
    return [json.loads(line) for line in reversed(lines.splitlines())]


def outcomes(found):
    return [(job["accession"], job["state"], [each["state"] for each in job["deliveries"]]) for job in found]


def job_of(store, accession):
    return next(job for job in jobs.listed(store) if job.accession == accession)


def assert_the_waiting_film_was_examined(store):
    """It shows no spine and its header names none, so nothing is sent for it."""
    job = job_of(store, "WAITING")
    assert (job.state, job.reason_code) == ("skipped", "not-a-spine-study")


def test_the_first_spools_history_is_listed_with_its_angles(tmp_path):
    with closing(sqlite3.connect(unpacked(FIRST / "spool", tmp_path) / "spool.sqlite")) as db:
        kept = json.loads(db.execute("SELECT assessment FROM jobs WHERE accession = 'HISTORY'").fetchone()[0])
    found = listed(tmp_path)
    assert outcomes(found) == [
        ("HISTORY", "measured", ["delivered"] * 3),
        ("DELIVERED", "refused", ["delivered"] * 2),
        ("SKIPPED", "skipped", []),
        ("UNDELIVERED", "refused", ["pending"] * 2),
        ("UNDELIVERED", "refused", ["pending"] * 2),
        ("WRONG", "refused", []),
        ("RIGHT", "refused", ["pending"] * 2),
        ("WAITING", "queued", []),
    ]
    (entry,) = found[0]["report"]["films"]
    assert (entry["max_cobb"], entry["vertebrae"]) == (kept["max_cobb"], kept["vertebrae"])
    assert [each["cobb"] for each in entry["curves"]] == [each["cobb"] for each in kept["curves"]]


def test_a_node_finishes_what_waited_in_the_first_spool_and_numbers_on(tmp_path, pacs):
    unpacked(FIRST / "spool", tmp_path)
    with closing(sqlite3.connect(tmp_path / "spool/spool.sqlite")) as db:
        cut = tmp_path / "spool/results/{}.dcm".format(
            *db.execute("SELECT min(id) FROM results WHERE job = 7").fetchone()
        )
    cut.write_bytes(cut.read_bytes()[:4096])
    with closing(open_store(configured(tmp_path))) as store:
        delivered, waiting = jobs.job(store, 2), [stored(store, each.result) for each in jobs.job(store, 4).deliveries]
    with running_node(tmp_path, pacs.port, retention=KEPT) as node:
        assert node.wait_idle(120)
        assert {each.AccessionNumber for each in pacs.received} == {"UNDELIVERED", "RIGHT"}
        assert_the_waiting_film_was_examined(node.store)
        assert pacs.of(waiting[0]) in (waiting, waiting[::-1])
        assert read_study(pacs.results(stored(node.store, jobs.job(node.store, 7)), 2)["sr"]).revision == 2
        again = stored(node.store, delivered)
        again.BodyPartExamined = "SPINE"
        assert send(node.port, again).Status == 0
        sr = pacs.results(again, 2)["sr"]
        assert [each.SOPInstanceUID for each in predecessors_of(sr)] == [delivered.results[0].sop_instance_uid]
        assert (read_study(sr).revision, reading.alerts(node.store), jobs.listed(node.store)[0].id) == (2, [], 9)


def test_a_study_of_the_first_spool_is_an_earlier_visit(make_rig, tmp_path):
    unpacked(FIRST / "spool", tmp_path)
    rig = make_rig(tmp_path, retention=KEPT)
    rig.send(today := film())
    comparison, then = rig.report(today).comparison, job_of(rig.store, "HISTORY").film
    assert str(comparison.prior_date) == "2023-03-01" and f"{then.max_cobb:.0f}°" in comparison.prior_angles


def test_the_second_spool_is_listed_as_it_was(tmp_path):
    folder = unpacked(SECOND / "spool", tmp_path)
    with closing(sqlite3.connect(folder / "spool.sqlite")) as db:
        kept = [json.loads(report) for (report,) in db.execute("SELECT report FROM revisions")]
    lines = [path.read_text() for path in sorted((folder / "audit").iterdir())]
    found = listed(tmp_path)
    assert outcomes(found) == [
        *[("ALONE", "refused", ["delivered"] * 2)] * 2,
        ("SIGNED", "measured", ["delivered"] * 3),
        ("REJECTED", "measured", ["delivered"] * 2),
        ("DRAFT", "measured", ["delivered"] * 3),
        ("LATE", "measured", ["delivered"] * 3),
        ("LATE-2", "refused", ["delivered"] * 3),
        ("WRONG", "refused", ["delivered"] * 2),
        ("RIGHT", "refused", ["delivered"] * 2),
        ("UNDELIVERED", "refused", ["pending"] * 3),
        ("GATHERING", "refused", []),
        ("WAITING", "queued", []),
    ]
    with closing(open_store(configured(tmp_path))) as store:
        reports = [
            each.report for study in {job["study"] for job in found} - {None} for each in reading.history(store, study)
        ]
        assert sorted(each.impression for each in reports) == sorted(each["impression"] for each in kept)
        assert [(alert.cause, alert.job) for alert in reading.alerts(store)] == [
            ("misfiled", job_of(store, "WRONG").id)
        ]
        assert worklist.linked(store, "late", "", 9) == worklist.linked(store, "late-2", "", 9) != []
        store.audit("checked")
    assert (
        "".join(path.read_text() for path in sorted((folder / "audit").glob("*.jsonl"))).splitlines()[:-1]
        == "".join(lines).splitlines()
    )


def test_the_second_spools_waiting_work_is_finished_and_the_upgrade_sends_and_reopens_nothing(make_rig, tmp_path):
    unpacked(SECOND / "spool", tmp_path)
    rig = make_rig(tmp_path, retention=KEPT)
    with rig.store.writing() as db:
        db.exec_driver_sql(
            "UPDATE studies SET due = 1 WHERE due > 0"
        )  # Its quiet time is over, whatever the clock says.
    rig.rest()
    assert {each.AccessionNumber for each in rig.pacs.received} == {order for _, order in rig.ris.statuses}
    assert {each.AccessionNumber for each in rig.pacs.received} == {"UNDELIVERED", "GATHERING"}
    assert_the_waiting_film_was_examined(rig.store)
    verdicts = {study.accession: study.review for study in worklist.search(rig.store, "", 99)}
    assert {name: verdict for name, verdict in verdicts.items() if verdict != "open"} == {
        "SIGNED": "corrected",
        "REJECTED": "rejected",
    }


def test_the_second_spools_reviews_and_drafts_go_on(make_rig, tmp_path):
    unpacked(SECOND / "spool", tmp_path)
    rig = make_rig(tmp_path, retention=KEPT)
    signed, rejected, drafted, late, alone = (
        stored(rig.store, job_of(rig.store, name)) for name in ("SIGNED", "REJECTED", "DRAFT", "LATE", "ALONE")
    )
    angle = json.loads((SECOND / "report.json").read_text())["films"][0]["max_cobb"]

    for before in (signed, rejected):
        rig.send(later := film(PatientID=before.PatientID))
        comparison = rig.report(later).comparison
        assert comparison is None if before is rejected else f"{angle:.0f}°" in comparison.prior_angles
    assert rig.case(rejected).films[0].rejection == "A test reason"

    case = rig.case(drafted)
    draft = Draft.from_stored(drafts.of(rig.store, case.study.id)["reviewer"]).model_copy(update={"seen": case.digest})
    report = rig.sign(case, case.approval(draft, "reviewer"))
    assert (report.revision, report.risser, report.films[0].max_cobb) == (2, 1, pytest.approx(angle, abs=0.1))

    report = rig.approve(late)
    assert (report.revision, report.risser, report.films[0].max_cobb) == (4, 2, angle)
    assert len(rig.approve(alone).films) == 2


def test_a_signed_study_of_the_second_spool_keeps_its_signature_when_it_comes_again(tmp_path, pacs):
    unpacked(SECOND / "spool", tmp_path)
    with running_node(tmp_path, pacs.port, retention=KEPT) as node:
        again = stored(node.store, job := job_of(node.store, "SIGNED"))
        again.PatientName, again.WindowWidth = "MARRIED^PHANTOM", 3800
        assert send(node.port, again).Status == 0 and node.wait_idle(120)
        study = reading.study(node.store, job.study)
    assert (study.review, study.revision, study.patient.name) == ("corrected", 2, "MARRIED^PHANTOM")
    assert pacs.of(again) == []


def migrate_until_killed(folder, statements):
    connect, counter = Sqlite._connect, count()

    def doomed(database):
        connection = connect(database)
        connection.execute("PRAGMA cache_size = 1")  # So that the unfinished work reaches the disk.
        connection.set_trace_callback(lambda _: next(counter) == statements and os.kill(os.getpid(), signal.SIGKILL))
        return connection

    Sqlite._connect = doomed
    open_store(configured(folder))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda path: path.name)
def test_a_migration_that_is_killed_at_any_point_loses_nothing(tmp_path, release):
    folder, _ = unpacked(release / "spool", tmp_path), unpacked(release / "spool", tmp_path / "other")
    before, undisturbed = dumped(folder), listed(tmp_path / "other")
    for statements in count(0, 47):
        process = multiprocessing.get_context("fork").Process(target=migrate_until_killed, args=(tmp_path, statements))
        process.start()
        process.join()
        if process.exitcode != -signal.SIGKILL or dumped(folder)[0] > 2:
            break
        assert dumped(folder) == before
    assert statements > 200 and listed(tmp_path) == undisturbed


@pytest.mark.parametrize(("release", "lock"), [(FIRST, "incoming"), (SECOND, "")], ids=["820656c", "90de8c4"])
def test_a_spool_is_not_migrated_under_a_running_older_node(tmp_path, monkeypatch, release, lock):
    monkeypatch.setattr("scolionode.store.migrations.PATIENCE_SECONDS", 0)
    before = dumped(folder := unpacked(release / "spool", tmp_path))
    with locked(folder / lock), pytest.raises(OSError, match="An older node is using the spool"):
        open_store(configured(tmp_path))
    assert dumped(folder) == before
