import fcntl
import json
from concurrent.futures import ThreadPoolExecutor, wait

from scolionode.store.audit import Audit


def only_file(audit):
    (path,) = audit.folder.iterdir()
    return path


def test_an_event_is_one_versioned_line_that_only_the_owner_reads(tmp_path):
    audit = Audit(tmp_path)
    audit.record("rejected", source='A\n{"event": "forged"}\u2028', address="127.0.0.1")
    (line,) = only_file(audit).read_text().splitlines()
    entry = json.loads(line)
    assert (entry["version"], entry["event"], entry["address"]) == (1, "rejected", "127.0.0.1")
    assert only_file(audit).name == entry["time"][:7] + ".jsonl"
    assert only_file(audit).stat().st_mode & 0o077 == 0


def test_writers_at_once_lose_nothing(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda job: Audit(tmp_path).record("received", job=job), range(400)))
    lines = only_file(Audit(tmp_path)).read_text().splitlines()
    assert sorted(json.loads(line)["job"] for line in lines) == list(range(400))


def test_a_line_still_being_written_is_not_taken_for_a_torn_one(tmp_path):
    audit = Audit(tmp_path)
    audit.record("received", job=1)
    with ThreadPoolExecutor(1) as pool, only_file(audit).open("ab", buffering=0) as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        other.write(b'{"job"')
        wait([pool.submit(audit.record, "received", job=3)], timeout=0.2)
        other.write(b": 2}\n")
    assert [json.loads(line)["job"] for line in only_file(audit).read_text().splitlines()] == [1, 2, 3]


def test_half_a_line_does_not_spoil_the_next(tmp_path):
    audit = Audit(tmp_path)
    audit.record("received", job=1)
    only_file(audit).write_bytes(only_file(audit).read_bytes()[:20])
    audit.record("received", job=2)
    assert json.loads(only_file(audit).read_text().splitlines()[1])["job"] == 2


def test_a_failure_is_logged_and_stops_nothing(tmp_path, caplog):
    (tmp_path / "audit").touch()
    Audit(tmp_path).record("delivered", job=1)
    assert "lacks a 'delivered' event" in caplog.text
