import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from scolionode.store import audit
from scolionode.store.opening import open_store
from tests.service.parts import configured


def only_file(store):
    (path,) = store.audit_files.folder.glob("*.jsonl")
    return path


def jobs_in(store):
    return [json.loads(line)["job"] for line in only_file(store).read_text().splitlines()]


def test_an_event_is_one_versioned_line_that_only_the_owner_reads(store):
    store.audit("rejected", source='A\n{"event": "forged"}\u2028', address="127.0.0.1")
    (line,) = only_file(store).read_text().splitlines()
    entry = json.loads(line)
    assert (entry["version"], entry["event"], entry["address"]) == (1, "rejected", "127.0.0.1")
    assert only_file(store).name == entry["time"][:7] + ".jsonl"
    assert only_file(store).stat().st_mode & 0o077 == 0


def test_a_line_is_committed_with_its_action_or_not_at_all(rig):
    with pytest.raises(ZeroDivisionError), rig.store.writing() as db:
        audit.record(db, "received", job=1)
        raise ZeroDivisionError
    rig.store.audit("received", job=2)
    assert jobs_in(rig.store) == [2]


def test_writers_at_once_lose_nothing_and_every_node_has_the_whole_record(postgres, tmp_path):
    keys = postgres.settings(tmp_path)
    with (
        closing(open_store(configured(tmp_path / "a", **keys))) as one,
        closing(open_store(configured(tmp_path / "b", **keys))) as other,
    ):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda job: (one, other)[job % 2].audit("received", job=job), range(40)))
        one.audit_files.catch_up(), other.audit_files.catch_up()
        assert jobs_in(one) == jobs_in(other) and sorted(jobs_in(one)) == list(range(40))


def test_a_kill_or_a_power_cut_while_copying_doubles_and_spoils_no_line(store):
    store.audit("received", job=1)
    next(store.audit_files.folder.glob(".copied-*")).write_text("")
    store.audit("received", job=2)
    assert jobs_in(store) == [1, 2]
    only_file(store).write_bytes(only_file(store).read_bytes()[:20])
    store.audit("received", job=3)
    assert json.loads(only_file(store).read_text().splitlines()[1])["job"] == 3


def test_files_that_cannot_be_written_catch_up_later(store, caplog):
    store.audit_files.folder.touch()
    store.audit("delivered", job=1)
    assert "audit files are behind" in caplog.text
    store.audit_files.folder.unlink()
    store.audit("delivered", job=2)
    assert jobs_in(store) == [1, 2]
