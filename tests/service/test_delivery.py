"""Each destination's queue. The outbox's clock is the test's, so that no pause is waited for."""

import time
from types import SimpleNamespace

import pytest
from pydicom.uid import ImplicitVRLittleEndian
from pynetdicom import AE, evt

from scolionode.dicom.identity import SOP_CLASSES
from scolionode.service import outbox as outbox_module
from scolionode.store import jobs, sending
from scolionode.store.errors import StoreError
from tests.nodes import archive, destination
from tests.servers import free_port
from tests.service.parts import add_results, configured, outbox, refuse_next, states, stored

DELIVERED = {"sr": "delivered", "capture": "delivered", "gsps": "delivered"}


@pytest.fixture
def pauses(monkeypatch):
    """Runs an outbox for some rounds, or until it rests, and returns the seconds that it asked for between them."""
    clock = SimpleNamespace(now=int(time.time()))
    clock.time = lambda: clock.now
    monkeypatch.setattr(sending, "time", clock)
    monkeypatch.setattr(outbox_module, "POLL_SECONDS", 3600)

    def pauses(box, rounds):
        asked = []
        while len(asked) < rounds and (pause := box.work()) is not None:
            asked.append(pause)
            clock.now += pause
        return asked

    return pauses


def test_back_off_is_capped_and_starts_afresh(tmp_path, store, pauses):
    job, config = add_results(store), configured(tmp_path, port := free_port())
    box = outbox(config, store)
    assert pauses(box, 9) == [1, 2, 4, 8, 16, 32, 60, 60, 60]
    backlog = sending.backlogs(store)["PACS"]
    assert (backlog.pending, backlog.last_error) == (3, f"cannot connect to 127.0.0.1:{port}: Connection refused")
    assert pauses(outbox(config, store), 2) == [1, 2]
    with archive(port) as pacs:
        assert pauses(box, 9) == []
    assert states(store, job) == DELIVERED
    assert pacs.received == [stored(store, each) for each in jobs.job(store, job).results]
    add_results(store)
    assert pauses(box, 1) == [1]


@pytest.mark.parametrize(
    ("status", "state", "sent"),
    [
        (0xB000, "delivered", 1),
        (0xB007, "delivered", 1),
        (0x0111, "delivered", 1),
        (0xA900, "rejected", 1),
        (0x0124, "rejected", 1),
        (0xC000, "rejected", 4),
        (0x0110, "pending", 6),
        (0xA700, "pending", 6),
    ],
)
def test_what_a_status_means(tmp_path, store, pacs, pauses, status, state, sent):
    job, pacs.status = add_results(store, kinds=["sr"]), status
    pauses(outbox(configured(tmp_path, pacs.port), store), 6)
    (delivery,) = jobs.job(store, job).deliveries
    assert (delivery.state, len(pacs.received)) == (state, sent)
    assert state == "delivered" or f"0x{status:04X}" in delivery.error
    assert all(each == pacs.received[0] for each in pacs.received)


@pytest.mark.parametrize(("status", "state"), [(0x0110, "rejected"), (0xA700, "pending")])
def test_only_a_lack_of_resources_is_waited_out_for_ever(tmp_path, store, pacs, status, state):
    job, pacs.status = add_results(store, kinds=["sr"]), status
    for _ in range(59):
        refuse_next(store, for_good=False)
    outbox(configured(tmp_path, pacs.port), store).work()
    assert states(store, job) == {"sr": state}


def test_a_rejected_class_is_shown_and_goes_out_on_retry(tmp_path, store):
    job = add_results(store)
    with archive(kinds=["capture", "gsps"]) as pacs:
        box = outbox(configured(tmp_path, pacs.port), store)
        assert box.work() is None
    assert states(store, job) == DELIVERED | {"sr": "rejected"}
    assert sending.backlogs(store)["PACS"].last_error == "it does not accept Comprehensive SR Storage"
    assert sending.retry(store, job, None) == 1
    with archive(pacs.port) as pacs:
        box.work()
    assert [each.SOPClassUID for each in pacs.received] == [SOP_CLASSES["sr"]]


def test_a_pacs_with_implicit_vr_alone_gets_everything(tmp_path, store):
    job = add_results(store)
    with archive(syntaxes=[ImplicitVRLittleEndian]) as pacs:
        outbox(configured(tmp_path, pacs.port), store).work()
    assert [each.PixelData for each in pacs.received] == [
        stored(store, r).PixelData for r in jobs.job(store, job).results
    ]


@pytest.mark.parametrize("fault", ["abort", "silence"])
def test_a_result_that_upsets_the_pacs_holds_up_no_other(tmp_path, store, fault):
    def take(event):
        if event.request.AffectedSOPClassUID == SOP_CLASSES["sr"]:
            event.assoc.abort() if fault == "abort" else time.sleep(3)
        return 0

    job, entity = add_results(store), AE("PACS")
    for sop_class in SOP_CLASSES.values():
        entity.add_supported_context(sop_class)
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, take)])
    config = configured(tmp_path, destinations=[destination(server.server_address[1], timeout_seconds=2)])
    try:
        assert outbox(config, store).work() is not None
    finally:
        entity.shutdown()
    assert states(store, job) == DELIVERED | {"sr": "pending"}


def test_a_pacs_that_does_not_know_the_node_gives_the_cure(tmp_path, store):
    add_results(store)
    entity = AE("PACS")
    entity.add_supported_context(SOP_CLASSES["sr"])
    entity.require_calling_aet = ["OTHER"]
    server = entity.start_server(("127.0.0.1", 0), block=False)
    try:
        outbox(configured(tmp_path, server.server_address[1]), store).work()
    finally:
        entity.shutdown()
    assert sending.backlogs(store)["PACS"].pending == 3
    assert (
        "does not know the calling AE title SCOLIO; register the node there"
        in sending.backlogs(store)["PACS"].last_error
    )


def test_a_new_results_retry_does_not_wait_behind_results_that_keep_failing(tmp_path, store, pacs, pauses):
    for _ in range(4):
        add_results(store, kinds=["sr"])
    pacs.status = 0x0110
    box = outbox(configured(tmp_path, pacs.port), store)
    assert pauses(box, 28)[-1] == 60
    job = add_results(store, kinds=["capture"])
    assert pauses(box, 1) == [1]
    pacs.status = lambda result: 0 if result.SOPClassUID == SOP_CLASSES["capture"] else 0x0110
    box.work()
    assert states(store, job) == {"capture": "delivered"}


def test_an_outcome_that_cannot_be_recorded_for_a_while_sends_nothing_twice(tmp_path, store, pacs, monkeypatch):
    job, record, away = add_results(store), sending.delivered, [True, True]

    def delivered(*arguments):
        if away and away.pop():
            raise StoreError("Cannot use the database")
        return record(*arguments)

    monkeypatch.setattr(sending, "delivered", delivered)
    assert outbox(configured(tmp_path, pacs.port), store).work() is None
    assert (states(store, job), len(pacs.received)) == (DELIVERED, 3)
