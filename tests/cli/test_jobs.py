"""`scolionode jobs`, with no node running."""

import json

import pytest
from click.testing import CliRunner

from scolionode.cli import main
from scolionode.store.jobs import job
from scolionode.store.jobs import listed as listed_jobs
from tests.service.parts import add_film, add_results, deliver, measure_next, refuse_next, report_next, states


@pytest.fixture
def jobs(tmp_path, store):
    """Job 1 has a rejected SR and two pending results, and job 2 is queued."""
    # The command works without the node's secrets.
    (tmp_path / "node.yaml").write_text("spool: spool\nweb: {users: {name: admin, password: {env: TEST_UNSET}}}")
    add_results(store, accession="A1\x1b[2J", patient_name="TEST^PHANTOM", patient_id="TEST-0001")
    refuse_next(store, "it does not accept the SR")
    add_film(store, accession="B2")
    return lambda *words: CliRunner().invoke(main, ["jobs", *words, "--config", str(tmp_path / "node.yaml")])


def test_the_list_shows_what_is_stuck_and_no_patient(jobs):
    head, second, first, _, _, queue = jobs().output.splitlines()
    assert head.split() == ["JOB", "RECEIVED", "SOURCE", "ACCESSION", "STATE", "RESULTS", "DETAIL"]
    assert second.split()[3:6] == ["PACS", "B2", "queued"]
    assert all(part in first for part in ("A1?[2J", "1 rejected, 2 pending", "PACS: it does not accept the SR."))
    assert queue.split()[:3] == ["PACS", "2", "1"]
    assert "TEST" not in jobs().output + jobs("--json").output


@pytest.mark.parametrize(
    ("options", "listed"),
    [("", [2, 1]), ("--state queued", [2]), ("--undelivered", [1]), ("--accession a", [1]), ("--accession %", [])],
)
def test_filters(jobs, options, listed):
    assert [json.loads(line)["id"] for line in jobs("--json", *options.split()).output.splitlines()] == listed


def test_retry_rerun_and_discard_are_done_and_audited(jobs, store):
    assert jobs("retry").output.startswith("Results queued again: 3. No node is running")
    assert set(states(store, 1).values()) == {"pending"}
    assert jobs("discard", "--destination", "PACS").output == "Results discarded: 3.\n"
    assert states(store, 1) == {}
    assert jobs("rerun", "1").exit_code == 0
    assert job(store, 1).state == "queued"
    entries = [
        json.loads(line) for path in (store.spool / "audit").glob("*.jsonl") for line in path.read_text().splitlines()
    ]
    assert [entry["event"] for entry in entries if entry.get("user")] == ["retry", "discard", "rerun"]


def test_a_misfiled_film_is_pointed_out_until_it_is_dismissed_and_its_old_copy_is_never_re_run(jobs, store):
    deliver(store)
    add_film(store, sop_instance_uid=job(store, 1).sop_instance_uid, patient_id="TEST-0002")
    for _ in range(2):
        measure_next(store), report_next(store)
    assert "The film of job 1 came again" in jobs("--json").stderr
    assert (jobs("dismiss", "1").output, jobs().stderr) == ("Alerts ended: 1.\n", "")
    assert jobs("rerun", "1").output.startswith("Job 3, the latest copy of job 1's film, is queued again.")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("retry 9", "There is no job 9"),
        (f"rerun {10**30}", "There is no job"),
        ("rerun 2", "Not re-run, being unfinished"),
        ("retry --destination pacs", "No queue is called pacs; there are: PACS"),
        ("discard", "Name the jobs, or a destination"),
    ],
)
def test_a_wrong_call_says_why_and_changes_nothing(jobs, store, words, message):
    before, result = listed_jobs(store), jobs(*words.split())
    assert result.exit_code
    assert message in result.output
    assert listed_jobs(store) == before
