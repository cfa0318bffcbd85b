"""Two nodes on one store, of which one dies or freezes."""

import time

import pytest
from sqlalchemy import text, update

from scolionode.store import jobs, publishing, reading, schema, sending
from scolionode.store.errors import Conflict, StoreError
from tests.service.drawn import film


@pytest.fixture
def other(rig, make_rig, either_store):
    return make_rig(rig.folder, rig.peers, "other", **either_store)


def freeze(rig):
    """As if its leases had not been renewed for their whole time."""
    with rig.store.writing() as db:
        db.execute(update(schema.leases).where(schema.leases.c.owner == rig.owner), {"until": 0})


def test_any_node_takes_any_film_of_a_study(rig, other):
    rig.receive(film(study="A")), other.receive(film(view="lateral", study="A"))
    other.step(), rig.step(), other.rest()
    assert [len(report.films) for _, report in rig.pacs.reports()] == [2] and len(rig.pacs.received) == 2


def test_a_restarted_node_takes_back_its_own_work_at_once_and_no_others_and_that_is_no_try(rig, other):
    rig.receive(film()), rig.receive(film())
    jobs.take(rig.store, background=False), jobs.take(other.store, background=False)
    rig.restart(), rig.work()
    assert [(job.state, job.tries) for job in jobs.listed(rig.store)] == [("measuring", 0), ("measured", 0)]


def test_a_node_that_wakes_commits_no_measurement_and_no_report(rig, other):
    rig.receive(frontal := film())
    taken = jobs.take(rig.store, background=False)
    freeze(rig), other.step()
    with pytest.raises(Conflict):
        rig.loop._measure(*taken)
    lease = publishing.take(rig.store, background=False)
    seen = reading.snapshot(rig.store, lease.subject)
    assert not other.step()
    freeze(rig), other.rest()
    files = sorted(rig.store.storage.listing())
    with pytest.raises(Conflict):
        rig.workers.reporter.publish(lease, seen, rig.workers.reporter.prepare(rig.loop._worker, seen))
    assert (rig.study(frontal).revision, sorted(rig.store.storage.listing())) == (1, files)


@pytest.mark.parametrize("peer", ["PACS", "RIS"])
def test_a_result_that_a_frozen_node_was_sending_is_withdrawn_or_superseded_again(rig, other, peer):
    rig.receive(frontal := film(14)), rig.work()
    rig.peers[peer].faults = [lambda: (freeze(rig), other.approve(frontal, 30))]
    rig.deliver(), rig.rest()
    assert [report.review.verdict for _, report in rig.pacs.reports()] == ["corrected"] and len(rig.pacs.held) == 2
    assert "30.00" in rig.ris.numbers["TEST-0001", "TEST-A1"].values()
    assert "14.00" not in rig.ris.numbers["TEST-0001", "TEST-A1"].values()


def test_two_nodes_never_send_one_study_to_one_destination_at_once(rig, other):
    rig.receive(film()), rig.receive(film()), rig.work()
    studies = [sending.take(each.store, "PACS")[1].study for each in (rig, other)]
    assert studies == [1, 2] and sending.take(other.store, "PACS") is None


def test_postgresql_ends_a_writer_that_stalls(make_rig, tmp_path, postgres):
    store = make_rig(tmp_path, **postgres.settings(tmp_path)).store
    with pytest.raises(StoreError), store.writing() as db:
        assert db.scalar(text("SHOW idle_in_transaction_session_timeout")) == "10s"
        db.execute(text("SET LOCAL idle_in_transaction_session_timeout = 50"))
        time.sleep(0.5)
    store.audit("still-working")
