"""HL7 messages to a reporting system."""

import math
import random
import socket
import threading
from contextlib import contextmanager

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
        ("AR", "AR (application reject)", 240),
        (lambda _: acknowledgement("AR", ""), "AR (application reject)", 240),
        (lambda _: acknowledgement("AA", "41"), "not an acknowledgement of this message", math.inf),
        (lambda _: acknowledgement("AA", "4\\X2\\"), "not an acknowledgement of this message", math.inf),
        (lambda _: acknowledgement("AA", "\\.sp x\\"), "not an acknowledgement of this message", math.inf),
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


@pytest.mark.parametrize(
    ("reply", "words"),
    [("", "without an acknowledgement"), ("MSA|AA|42\x1c\r", "not framed"), ("x" * 70_000, "not framed")],
    ids=["none", "bare", "endless"],
)
def test_a_broken_reply_is_no_delivery(message, reply, words):
    with reporting_system(lambda _: reply) as ris, to(ris.port) as peer, pytest.raises(PeerError, match=words):
        peer.store(message)


@contextmanager
def replying(reply):
    """The port of a system that sends these bytes and stays connected, and the messages that it got."""
    received = []

    def serve():
        with server.accept()[0] as connection:
            received.append(connection.recv(2**16))
            connection.sendall(reply)
            connection.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()[1], received


def answer_to(message, reply, **keys):
    with replying(reply) as (port, _), to(port, **keys) as peer:
        return peer.store(message)


HEADER = b"MSH|^~\\&|RIS|FAKE|scolionode|SCOLIO|20260101||ACK^R01|9|P|2.5.1"


@pytest.mark.parametrize(
    "reply",
    [
        b"\x0b%b\r\nMSA|AA|42\r\n\x1c\r",
        b"\x0b%b\nMSA|AA|42\x1c\n",
        b"\x0b%b\r\rMSA|AA|42\r\r\x1c\r",
        b"\x0b\r\n%b\rMSA|AA|42\r\x1c\r",
        b"\r\n\x0b%b\rMSA|AA|42\r\x1c\r",
        b"\x0b\x1c\r\x0b%b\rMSA|AA|42\r\x1c",
        b"\x0b\xef\xbb\xbf%b\r MSA|aa| 42 |Gepr\xfcft \\X\\\r\0\x1c\r",
    ],
)
def test_a_good_acknowledgement_in_any_layout(message, reply):
    assert answer_to(message, reply % HEADER) == Answer()
    assert answer_to(message, (reply % HEADER).replace(b"|", b"#")) == Answer()


def test_no_reply_raises_an_error_or_counts_without_its_control_id(message):
    pieces = [b"MSH", b"MSA", b"ERR", b"AA", b"AE", b"|", b"|", b"^", b"\\", b"\\X", b"\r", b"\n", b"\xff", HEADER]
    choose = random.Random(0).choices
    assert all(answer_to(message, b"\x0b.%b\x1c\r" % b"".join(choose(pieces, k=12))).error for _ in range(40))


def test_the_systems_own_words_are_kept_apart(message):
    error = b"ERR||OBR^1^3|204^Unknown key identifier^HL70357|E||||No order for TEST\\S\\SECRET"
    answer = answer_to(message, b"\x0b%b\rMSA|AE|42|Not filed\r%b\r\x1c\r" % (HEADER, error))
    assert answer.peer_words == "Not filed; OBR 1 3; 204 Unknown key identifier HL70357; E; No order for TEST^SECRET"
    assert answer.error == "it answered AE (application error)"


def test_a_destinations_character_set(message):
    message.write_bytes(message.read_bytes() + "OBX|1|TX|||≥ 40° ± 5°\r".encode())
    with replying(b"\x0b%b\rMSA|AA|42\x1c" % HEADER) as (port, received), to(port, character_set="8859/1") as peer:
        assert peer.store(message) == Answer()
    text = received[0].decode("latin-1")
    assert all(words in text for words in ("|2.5.1||||||8859/1\r", "Müller", ">= 40° ± 5°"))
    assert "character_set" in answer_to(message, b"", character_set="ascii").error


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
