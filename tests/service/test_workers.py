"""Films that crash or hang a worker, and other things that must not hold up the queue."""

import socket

import psutil
import pytest

from scolio.errors import ModelError
from scolionode.dicom.private_block import read_study
from scolionode.store import jobs
from tests.films import dx
from tests.nodes import destination, finished, running_node, send
from tests.service.parts import receiving, scrap


@pytest.mark.usefixtures("poison")
def test_a_film_that_crashes_the_worker_is_set_aside_and_the_rest_flows_on(tmp_path, pacs):
    bad, good = scrap(ImageComments="POISON CRASH"), scrap()
    with receiving(tmp_path) as door:
        send(door.port, bad), send(door.port, good)
    with running_node(tmp_path, pacs.port, limits={"tries": 2}) as node:
        assert node.wait_idle(300)
        job = jobs.job(node.store, 1)
        assert node.ready() == []
    assert (job.state, job.reason_code, job.tries) == ("failed", "crash", 2)
    assert job.reason == "The worker ended by signal 9 (Killed) on this film. It was set aside."
    assert pacs.received[0].StudyInstanceUID == good.StudyInstanceUID
    assert read_study(pacs.results(bad, 2)["sr"]).films[0].reason == job.reason


@pytest.mark.usefixtures("poison")
def test_a_hanging_film_and_one_whose_very_header_crashes_are_set_aside(tmp_path, pacs):
    with running_node(tmp_path, pacs.port, limits={"tries": 1, "measure_seconds": 5}) as node:
        (first_worker,) = (each for each in psutil.Process().children() if "-P" in each.cmdline())
        hung = finished(node, scrap(ImageComments="POISON HANG"))
        assert (hung.state, hung.reason_code, len(hung.deliveries)) == ("failed", "timeout", 2)
        assert not first_worker.is_running()
        unread = finished(node, scrap(ImageComments="POISON ALWAYS"))
        assert (unread.state, unread.reason_code, unread.deliveries, bool(unread.file)) == ("failed", "crash", (), True)


def test_a_silent_pacs_does_not_hold_back_todays_result(tmp_path, pacs):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        destinations = [destination(pacs.port), destination(silent.getsockname()[1], name="silent")]
        follow_up = {"enabled": True, "search": "silent", "timeout_seconds": 0.5}
        keys = {"destinations": destinations, "follow_up": follow_up, "limits": {"drain_seconds": 0}}
        with running_node(tmp_path, **keys) as node:
            job = finished(node, film := dx())
            assert read_study(pacs.results(film)["sr"]).films[0].status == "measured"
    assert job.report.comparison is None


def test_a_film_whose_site_is_no_longer_known_goes_to_no_site(tmp_path, pacs):
    with receiving(tmp_path) as door:
        send(door.port, scrap())
    with running_node(tmp_path, pacs.port, sources=[{"ae_title": "RENAMED", "send_to": "PACS"}]) as node:
        assert node.wait_idle(120)
        assert (jobs.job(node.store, 1).reason_code, pacs.received) == ("unknown-source", [])


def test_a_model_that_does_not_load_stops_the_start_and_frees_the_spool(tmp_path):
    node = running_node(tmp_path, model=str(tmp_path / "no-model"))
    with pytest.raises(ModelError, match="no-model"):
        node.start()
    assert not node.store.in_use()
