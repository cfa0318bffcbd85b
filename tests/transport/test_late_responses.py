"""The senders that use pynetdicom's own association, whose polling thread can take their response."""

import time

import numpy as np
import pytest
from pynetdicom import AE, build_context, evt
from pynetdicom.dimse import DIMSEServiceProvider

from scolionode.cli.benchmark import senders
from scolionode.cli.setup import demo
from tests.films import dx


@pytest.mark.parametrize("sender", ["demo", "bench"])
def test_no_response_is_lost_when_pynetdicoms_thread_pauses_too_late(sender, monkeypatch, tmp_path):
    send, stored, film = DIMSEServiceProvider.send_msg, [], dx(np.zeros((8, 8), np.uint16))

    def send_and_fall_behind(dimse, *message):
        send(dimse, *message)
        if dimse.assoc.is_requestor:
            dimse.assoc._reactor_checkpoint.set()
            time.sleep(0.5)

    monkeypatch.setattr(DIMSEServiceProvider, "send_msg", send_and_fall_behind)
    monkeypatch.setattr(demo, "_PATIENCE_SECONDS", 10)
    monkeypatch.setattr(senders, "PATIENCE_SECONDS", 10)
    archive = AE()
    archive.supported_contexts = [build_context(film.SOPClassUID)]
    handlers = [(evt.EVT_C_STORE, lambda event: stored.append(event.dataset.SOPInstanceUID) or 0)]
    port = archive.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers).server_address[1]
    film.save_as(tmp_path / "film.dcm", enforce_file_format=True)
    try:
        # Each raises unless it hears of success.
        demo._send(film, "ANY", port) if sender == "demo" else senders.send_by_pynetdicom(port, tmp_path / "film.dcm")
    finally:
        archive.shutdown()
    assert stored == [film.SOPInstanceUID]
