"""HL7 messages to a reporting system."""

import math
import socket

import pytest

from scolionode.config.peers import Destination
from scolionode.config.tls import ServerTls
from scolionode.transport.mllp import messaging
from scolionode.transport.peers import Answer, PeerError
from tests.servers import free_port
from tests.transport.ris import acknowledgement, reporting_system


@pytest.fixture
def message(tmp_path):
    text = "MSH|^~\\&|scolionode||||20240301||ORU^R01^ORU_R01|42|P|2.5.1\rPID|1||TEST-1||TEST^Müller\r"
    (tmp_path / "message").write_bytes(text.encode())
    return tmp_path / "message"


def to(port, **keys):
    return messaging(Destination(protocol="hl7", host="127.0.0.1", port=port, **keys))


@pytest.mark.parametrize(
    ("answer", "words", "tries"),
    [
        ("AA", "", 1),
        ("CA", "", 1),
        ("AE", "AE (application error)", 1),
        ("AR", "AR (application reject)", 4),
        (lambda _: acknowledgement("AR", ""), "AR (application reject)", 4),
        (lambda _: acknowledgement("AA", "41"), "not an acknowledgement of this message", math.inf),
        (lambda _: "\x0bOK\x1c\r", "not an acknowledgement of this message", math.inf),
    ],
)
def test_what_an_acknowledgement_means(message, answer, words, tries):
    with reporting_system(answer) as ris, to(ris.port) as peer:
        first, second = peer.store(message), peer.store(message)
    assert first == second
    assert (bool(first.error), words in first.error, first.tries) == (bool(words), True, tries)
    assert "SECRET" not in first.error
    assert [each.pid.pid_5.value for each in ris.received] == ["TEST^Müller"] * 2


@pytest.mark.parametrize(("reply", "words"), [("", "without an acknowledgement"), ("MSA|AA|42\x1c\r", "not framed")])
def test_a_broken_reply_is_no_delivery(message, reply, words):
    with reporting_system(lambda _: reply) as ris, to(ris.port) as peer, pytest.raises(PeerError, match=words):
        peer.store(message)


def test_the_receiver_is_named_as_its_destination_says(message):
    with reporting_system() as ris, to(ris.port, application="RIS^1.2.3^ISO", facility="TEST SITE") as peer:
        assert peer.store(message) == Answer()
    header = ris.received[0].msh
    assert [header.msh_5.value, header.msh_6.value, header.msh_7.value] == ["RIS^1.2.3^ISO", "TEST SITE", "20240301"]
    with pytest.raises(ValueError, match="delimiters"):
        to(ris.port, facility="A|B")


def test_silence_and_an_outage_are_named(message):
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        to(silent.getsockname()[1], timeout_seconds=0.5) as peer,
        pytest.raises(PeerError, match="did not answer in time"),
    ):
        peer.store(message)
    with pytest.raises(PeerError, match="Connection refused"), to(free_port()):
        pass


def test_tls(message, keys):
    with reporting_system(tls=ServerTls(certificate=keys / "pacs.crt", key=keys / "pacs.key")) as ris:
        with to(ris.port, tls={"ca": keys / "pacs.crt"}) as peer:
            assert peer.store(message) == Answer()
        with pytest.raises(PeerError, match="not trusted"), to(ris.port, tls={"ca": keys / "other.crt"}):
            pass
