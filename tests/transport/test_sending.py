"""The outgoing association. What each status does to a queue is tested with the outbox."""

import socket
import time
from contextlib import contextmanager

import numpy as np
import pytest
from pynetdicom import AE, evt
from pynetdicom.dimse import DIMSEServiceProvider

from scolionode.config.peers import Destination
from scolionode.transport.association import storing
from scolionode.transport.peers import Answer, PeerError
from tests.films import dx
from tests.nodes import destination
from tests.service.parts import saved, scrap

FILM = scrap().SOPClassUID


@contextmanager
def peer_with(*handlers, timeout=30, sop_class=FILM):
    archive = AE("PACS")
    archive.add_supported_context(sop_class)
    server = archive.start_server(
        ("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, lambda _: 0), *handlers]
    )
    try:
        with storing(
            "SCOLIO", Destination(**destination(server.server_address[1], timeout_seconds=timeout)), [FILM]
        ) as peer:
            yield peer
    finally:
        archive.shutdown()


def test_no_response_is_lost_when_pynetdicoms_thread_pauses_too_late(monkeypatch, tmp_path):
    send = DIMSEServiceProvider.send_msg

    def send_and_fall_behind(dimse, *message):
        send(dimse, *message)
        if dimse.assoc.is_requestor:
            dimse.assoc._reactor_checkpoint.set()
            time.sleep(0.5)

    monkeypatch.setattr(DIMSEServiceProvider, "send_msg", send_and_fall_behind)
    with peer_with() as peer:
        assert peer.store(saved(scrap(), tmp_path / "film.dcm")) == Answer()


def test_a_transfer_that_keeps_moving_may_outlast_the_timeout(monkeypatch, tmp_path):
    send = socket.socket.send

    def slowly(connection, data):
        time.sleep(0.2 * (len(data) > 10_000))
        return send(connection, data)

    monkeypatch.setattr(socket.socket, "send", slowly)
    with peer_with(timeout=2) as peer:
        assert peer.store(saved(dx(np.zeros((400, 300), np.uint16)), tmp_path / "film.dcm")) == Answer()


def test_a_peer_that_accepts_nothing_rejects_the_result_and_is_no_outage(tmp_path):
    with peer_with(sop_class="1.2.3") as peer:
        assert "it does not accept Digital X-Ray" in peer.store(saved(scrap(), tmp_path / "film.dcm")).error


def test_a_port_that_never_answers_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        pacs = Destination(**destination(silent.getsockname()[1], timeout_seconds=0.3))
        with pytest.raises(PeerError, match="did not answer in time"), storing("SCOLIO", pacs, [FILM]):
            pass
