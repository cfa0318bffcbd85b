"""Each destination's queue. The outbox's clock is the test's, so that no pause is waited for."""

import time
from types import SimpleNamespace

import pytest
from pydicom import dcmread
from pydicom.uid import ImplicitVRLittleEndian
from pynetdicom import AE, evt

from scolionode.dicom.identity import SOP_CLASSES
from scolionode.service import outbox as outbox_module
from tests.nodes import archive, destination
from tests.servers import free_port
from tests.service.parts import add_results, configured, outbox, states

DELIVERED = {"sr": "delivered", "capture": "delivered", "gsps": "delivered"}


@pytest.fixture
def pauses(monkeypatch):
    """Runs an outbox for some rounds, or until it rests, and returns the seconds that it asked for between them."""
    clock = SimpleNamespace(now=0, perf_counter=time.perf_counter)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(outbox_module, "time", clock)

    def pauses(box, rounds):
        asked = []
        while len(asked) < rounds and (pause := box.work()) is not None:
            asked.append(pause)
            clock.now += pause
        return asked

    return pauses


def test_back_off_is_capped_and_starts_afresh(tmp_path, spool, pauses):
    job, config = add_results(spool), configured(tmp_path, port := free_port())
    box = outbox(config, spool)
    assert pauses(box, 9) == [1, 2, 4, 8, 16, 32, 60, 60, 60]
    backlog = spool.backlogs()["PACS"]
    assert (backlog.pending, backlog.last_error) == (3, f"cannot connect to 127.0.0.1:{port}: Connection refused")
    assert pauses(outbox(config, spool), 2) == [1, 2]
    with archive(port) as pacs:
        assert pauses(box, 9) == []
    assert states(spool, job) == DELIVERED
    assert pacs.received == [dcmread(each.path) for each in spool.job(job).results]
    add_results(spool)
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
def test_what_a_status_means(tmp_path, spool, pacs, pauses, status, state, sent):
    job, pacs.status = add_results(spool, kinds=["sr"]), status
    pauses(outbox(configured(tmp_path, pacs.port), spool), 6)
    (delivery,) = spool.job(job).deliveries
    assert (delivery.state, len(pacs.received)) == (state, sent)
    assert state == "delivered" or f"0x{status:04X}" in delivery.error
    assert all(each == pacs.received[0] for each in pacs.received)


@pytest.mark.parametrize(("status", "state"), [(0x0110, "rejected"), (0xA700, "pending")])
def test_only_a_lack_of_resources_is_waited_out_for_ever(tmp_path, spool, pacs, status, state):
    job, pacs.status = add_results(spool, kinds=["sr"]), status
    for _ in range(59):
        spool.undelivered(spool.next_delivery("PACS"), "earlier", for_good=False)
    outbox(configured(tmp_path, pacs.port), spool).work()
    assert states(spool, job) == {"sr": state}


def test_a_rejected_class_is_shown_and_goes_out_on_retry(tmp_path, spool):
    job = add_results(spool)
    with archive(kinds=["capture", "gsps"]) as pacs:
        box = outbox(configured(tmp_path, pacs.port), spool)
        assert box.work() is None
    assert states(spool, job) == DELIVERED | {"sr": "rejected"}
    assert spool.backlogs()["PACS"].last_error == "it does not accept Comprehensive 3D SR Storage"
    assert spool.retry(job) == 1
    with archive(pacs.port) as pacs:
        box.work()
    assert [each.SOPClassUID for each in pacs.received] == [SOP_CLASSES["sr"]]


def test_a_pacs_with_implicit_vr_alone_gets_everything(tmp_path, spool):
    job = add_results(spool)
    with archive(syntaxes=[ImplicitVRLittleEndian]) as pacs:
        outbox(configured(tmp_path, pacs.port), spool).work()
    assert [each.PixelData for each in pacs.received] == [dcmread(r.path).PixelData for r in spool.job(job).results]


@pytest.mark.parametrize("fault", ["abort", "silence"])
def test_a_result_that_upsets_the_pacs_holds_up_no_other(tmp_path, spool, fault):
    def store(event):
        if event.request.AffectedSOPClassUID == SOP_CLASSES["sr"]:
            event.assoc.abort() if fault == "abort" else time.sleep(3)
        return 0

    job, entity = add_results(spool), AE("PACS")
    for sop_class in SOP_CLASSES.values():
        entity.add_supported_context(sop_class)
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    config = configured(tmp_path, destinations=[destination(server.server_address[1], timeout_seconds=2)])
    try:
        assert outbox(config, spool).work() is not None
    finally:
        entity.shutdown()
    assert states(spool, job) == DELIVERED | {"sr": "pending"}


def test_a_pacs_that_does_not_know_the_node_gives_the_cure(tmp_path, spool):
    add_results(spool)
    entity = AE("PACS")
    entity.add_supported_context(SOP_CLASSES["sr"])
    entity.require_calling_aet = ["OTHER"]
    server = entity.start_server(("127.0.0.1", 0), block=False)
    try:
        outbox(configured(tmp_path, server.server_address[1]), spool).work()
    finally:
        entity.shutdown()
    assert spool.backlogs()["PACS"].pending == 3
    assert "does not know the calling AE title SCOLIO; register the node there" in spool.backlogs()["PACS"].last_error


def test_a_new_results_retry_does_not_wait_behind_results_that_keep_failing(tmp_path, spool, pacs, pauses):
    for _ in range(8):
        add_results(spool, kinds=["sr"])
    pacs.status = 0x0110
    box = outbox(configured(tmp_path, pacs.port), spool)
    assert pauses(box, 60)[-1] == 60
    job = add_results(spool, kinds=["capture"])
    assert pauses(box, 1) == [1]
    pacs.status = lambda result: 0 if result.SOPClassUID == SOP_CLASSES["capture"] else 0x0110
    box.work()
    assert states(spool, job) == {"capture": "delivered"}


def test_a_full_disk_sends_nothing_twice_and_holds_nothing_back(tmp_path, spool, pacs, monkeypatch, caplog):
    job, box = add_results(spool), outbox(configured(tmp_path, pacs.port), spool)
    with monkeypatch.context() as full:
        full.setattr(spool.files, "free_bytes", lambda: 0)
        spool.database._writer.execute("PRAGMA query_only = ON")
        assert [box.work(), box.work()] == [5, 5]
    assert caplog.text.count("the disk is full") == 1
    spool.database._writer.execute("PRAGMA query_only = OFF")
    assert box.work() is None
    assert (states(spool, job), len(pacs.received)) == (DELIVERED, 3)
