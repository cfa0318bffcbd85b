"""Who may send, and how many at once."""

import socket
from contextlib import ExitStack

import pytest

from scolionode.transport.receiver import MAX_STRANGERS
from tests.nodes import send
from tests.servers import wait_for
from tests.service.parts import dcmtk, receiving, scrap
from tests.transport.raw import ABORT, ACCEPT, REJECT, calling, data_pdu, send_bytes


@pytest.mark.parametrize(
    ("titles", "heard", "logged"),
    [
        (["-aet", "OTHER"], "Calling AE Title Not Recognized", "calling AE title 'OTHER' is not among the sources"),
        (["-aet", "pacs"], "Calling AE Title Not Recognized", "calling AE title 'pacs' is not among the sources"),
        (["-aet", "FAR"], "Calling AE Title Not Recognized", "its address is not among the addresses of"),
        (["-aec", "ANY-SCP"], "Called AE Title Not Recognized", "it called AE title 'ANY-SCP', not 'SCOLIO'"),
    ],
)
def test_a_stranger_is_rejected_and_the_log_says_why(tmp_path, caplog, titles, heard, logged):
    sources = [{"ae_title": "PACS", "addresses": "127.0.0.0/8"}, {"ae_title": "FAR", "addresses": "192.0.2.1"}]
    with receiving(tmp_path, sources=sources) as door:
        assert heard in dcmtk("echoscu", *titles, "127.0.0.1", door.port)[1]
        assert dcmtk("echoscu", "127.0.0.1", door.port)[0]
    assert "Rejected an association from 127.0.0.1: " in caplog.text
    assert logged in caplog.text


def test_a_blank_title_is_rejected_and_one_padded_with_zeros_is_not(door, caplog):
    with calling(door.port, " " * 16) as (_, answer):
        assert answer[0] == REJECT
    assert "from 127.0.0.1: its calling AE title is blank" in caplog.text
    with calling(door.port, "PACS".ljust(16, "\0")) as (_, answer):
        assert answer[0] == ACCEPT


def test_idle_connections_and_probes_do_not_lock_a_sender_out(tmp_path, caplog):
    with receiving(tmp_path, limits={"associations": 1}) as door, ExitStack() as held:
        for number in range(2 * MAX_STRANGERS):
            connection = held.enter_context(socket.create_connection(("127.0.0.1", door.port)))
            if number % 8 == 0:
                connection.close()
            elif number % 8 == 1:
                connection.sendall(b"\x01\x00")
        assert send(door.port, scrap()).Status == 0
    ours = [record.levelname for record in caplog.records if record.name.startswith("scolionode")]
    assert not {"WARNING", "ERROR"}.intersection(ours)


def test_a_web_probe_is_turned_away(door):
    with socket.create_connection(("127.0.0.1", door.port), 120) as probe:
        probe.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        assert probe.recv(1)[0] == ABORT
    assert send_bytes(door.port, scrap()).Status == 0


def test_an_association_past_the_limit_is_told_to_try_later(tmp_path):
    with receiving(tmp_path, limits={"associations": 1}) as door:
        with calling(door.port):
            said = dcmtk("echoscu", "127.0.0.1", door.port)[1]
        assert "Rejected Transient" in said
        assert "Local Limit Exceeded" in said
        wait_for(lambda: dcmtk("echoscu", "127.0.0.1", door.port)[0])


def test_an_idle_association_is_ended(tmp_path):
    with receiving(tmp_path, limits={"idle_seconds": 1.5}) as door, calling(door.port) as (channel, _):
        assert channel.read_pdu()[0] == ABORT


def test_a_sender_that_stalls_inside_a_pdu_loses_its_place(tmp_path, caplog):
    with (
        receiving(tmp_path, limits={"idle_seconds": 1.5, "associations": 1}) as door,
        calling(door.port) as (channel, _),
    ):
        channel.send(data_pdu(bytes(100))[:50])
        wait_for(lambda: "ended: it did not answer in time" in caplog.text)
        wait_for(lambda: dcmtk("echoscu", "127.0.0.1", door.port)[0])


def test_a_port_that_is_taken_is_named(door, tmp_path):
    with pytest.raises(OSError, match=f"127.0.0.1:{door.port}: the port is in use"), ExitStack() as stack:
        stack.enter_context(receiving(tmp_path, listen={"port": door.port}))
