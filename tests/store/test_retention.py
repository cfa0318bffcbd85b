"""What is deleted when, and what is kept."""

import json
import time
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from scolionode.cli import main
from scolionode.dicom.verdict import Verdict
from scolionode.service import janitor as janitor_module
from scolionode.service.janitor import Janitor
from scolionode.store import jobs, reading, retention, sending, worklist
from tests.service.drawn import film
from tests.service.parts import add_film, configured

DAY = 86400
WEB = {"port": 8080, "users": {"name": "a", "password": "a password"}}


@pytest.fixture
def clock(monkeypatch):
    """Days that have `passed` move both clocks, and a `jump` only the calendar."""
    clock = SimpleNamespace(passed=0, jump=0)
    clock.time = lambda: time.time() + (clock.passed + clock.jump) * DAY
    clock.monotonic = lambda: time.monotonic() + clock.passed * DAY
    monkeypatch.setattr(janitor_module, "time", clock)
    return clock


def janitor(rig, **keys):
    return Janitor(configured(rig.folder, **keys), rig.store, rig.workers.journal)


@pytest.fixture
def after(rig, clock):
    """Tidies as that many days from now, and returns how many files are left."""

    def after(days, **keys):
        clock.passed = 0
        running = janitor(rig, **keys)
        clock.passed = days
        running.work()
        return len(list(rig.store.storage.listing()))

    return after


def test_films_expire_and_the_record_stays_so_that_a_child_seen_yearly_gets_a_trend(rig, after):
    rig.send(first := film(24, StudyDate="20200101")), rig.approve(first)
    assert after(6.9) > 0 == after(7.01) == after(3000)
    assert jobs.rerun(rig.store, 1) is None and rig.job(first).report.review
    rig.send(later := film(36))
    assert rig.report(later).comparison.possible_progression


def test_a_record_goes_after_history_days_and_that_changes_no_other_report(rig, after):
    then, now = film(24, StudyDate="20230101"), film(36)
    rig.send(then), rig.send(now), rig.approve(now)
    rig.pacs.faults, sent = ["down"] * 9, len(rig.pacs.received)
    jobs.rerun(rig.store, 2), rig.work()
    after(31, retention={"history_days": 30})
    assert [job.id for job in jobs.listed(rig.store)] == [2]
    sending.discard(rig.store, 2, None)
    assert rig.send(now, PatientName="MARRIED^PHANTOM").review == "approved" and rig.job(now).id == 3
    assert reading.alerts(rig.store) == [] and rig.report(now).comparison.possible_progression
    assert {each.SOPInstanceUID for each in rig.pacs.received[sent:]} <= set(rig.pacs.held)


def test_the_record_of_a_skipped_instance_goes_after_a_year(rig, after):
    rig.send(film(BodyPartExamined="KNEE"))
    assert (after(364), len(jobs.listed(rig.store))) == (0, 1)
    assert (after(366), jobs.listed(rig.store)) == (0, [])


def test_what_is_not_delivered_is_never_deleted_until_an_admin_discards_it(rig, after):
    rig.pacs.faults = ["down"]
    rig.receive(film()), rig.work(), rig.deliver()
    failed = add_film(rig.store).id
    jobs.fail(rig.store, *jobs.take(rig.store, background=False), Verdict("failed", "crash", "It crashed."))
    queued = add_film(rig.store).id
    assert after(10_000, limits={"free_megabytes": 10**12}, retention={"history_days": 1}) == 6
    assert [sending.discard(rig.store, job, None) for job in (1, failed, queued)] == [2, 0, 0]
    assert after(8) == 1 and jobs.job(rig.store, queued).file


def test_delivered_films_make_way_when_the_disk_is_tight(rig, after):
    rig.send(film())
    assert after(0, limits={"free_megabytes": 10**12}, web=WEB) == 0


def test_a_film_waits_for_its_review_up_to_a_limit(rig, after):
    rig.send(film())
    assert (after(29, web=WEB), after(31, web=WEB)) == (4, 0)


def test_results_that_are_made_after_their_film_has_gone_go_too(rig, after):
    rig.send(frontal := film()), after(8)
    rig.approve(frontal)
    assert after(1) > 0 == after(8)


def test_a_film_that_has_moved_keeps_its_file_when_its_first_study_expires(rig, after):
    rig.send(frontal := film())
    rig.pacs.faults = ["down"]
    rig.receive(frontal, PatientID="TEST-2"), rig.work(), sending.discard(rig.store, 1, None)
    after(8)
    assert rig.store.path(rig.case(frontal).seen.films[0].file) and not jobs.job(rig.store, 1).file


def test_only_an_orphan_over_a_day_old_is_swept(rig):
    rig.send(film())
    with rig.store.storage.incoming() as file:
        rig.store.storage.put("films/orphan.dcm", file)
    retention.sweep(rig.store)
    before = {key for key, _ in rig.store.storage.listing()}
    retention.sweep(rig.store, time.time() + 1)
    assert before - {key for key, _ in rig.store.storage.listing()} == {"films/orphan.dcm"}


@pytest.mark.parametrize("when", ["running", "starting"])
def test_a_clock_that_jumps_erases_nothing_until_it_has_held_for_an_hour(rig, clock, caplog, when):
    rig.send(frontal := film())
    clock.jump = 400 * (when == "starting")
    running = janitor(rig)
    for clock.jump in (400, 0, 400):
        running.work()
        assert rig.job(frontal).file
    assert "The clock has moved by +400.00 days" in caplog.text
    clock.passed = 0.05
    running.work()
    assert not rig.job(frontal).file


@pytest.mark.parametrize("how", ["history_days", "forget"])
def test_a_forgotten_name_is_in_no_file(rig, after, how):
    named = {"PatientName": "TEST^Qzxwvk", "PatientID": "TEST-Jqzjq"}
    rig.send(frontal := film(**named)), rig.approve(frontal, comment="Qzxwvk limps.")
    rig.send(film(BodyPartExamined="KNEE", **named))
    if how == "forget":
        other, sent = rig.send(film()), len(rig.pacs.received)
        where = {key: value for key, value in rig.keys.items() if key in ("database", "storage")}
        (config := rig.folder / "node.yaml").write_text(json.dumps({"spool": "spool"} | where))
        said = [CliRunner().invoke(main, ["forget", "--config", config, "--patient", "TEST-Jqzjq"]) for _ in range(2)]
        assert [each.output for each in said] == [
            "Studies erased: 1. Jobs erased: 2.\n",
            "Error: The record has no patient with that ID.\n",
        ]
        rig.rest()
        assert (worklist.search(rig.store, "", 9), len(rig.pacs.received)) == ([other], sent)
    else:
        after(366, retention={"history_days": 365})
        assert jobs.listed(rig.store) == worklist.search(rig.store, "", 9) == []
    content = b"".join(path.read_bytes() for path in rig.folder.rglob("*") if path.is_file()).lower()
    assert [piece for piece in (b"qzxwvk", b"jqzjq") if piece in content] == []
