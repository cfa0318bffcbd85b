"""Results by STOW-RS: to Orthanc, and to a server that answers as told."""

import json
import math

import numpy as np
import pytest
from pydicom import dcmread
from pydicom.uid import Comprehensive3DSRStorage, ComprehensiveSRStorage

from scolionode.config.peers import Destination
from scolionode.config.tls import ServerTls
from scolionode.transport.peers import Answer, PeerError, Unreachable
from scolionode.transport.stow import stowing
from tests.films import dx
from tests.servers import free_port, orthanc
from tests.transport.archives import stow_service

UID, JSON, XML = "2.25.1", "application/dicom+json", "application/dicom+xml"


@pytest.fixture
def result(tmp_path):
    dx(np.zeros((2, 2), np.uint8), SOPInstanceUID=UID).save_as(tmp_path / "result", enforce_file_format=True)
    return tmp_path / "result"


def to(url, **keys):
    return stowing(Destination(url=url if isinstance(url, str) else f"http://127.0.0.1:{url.port}/dw", **keys))


def listing(sequence, *items):
    return json.dumps({sequence: {"vr": "SQ", "Value": items}})


def stored(uid=UID):
    return listing("00081199", {"00081155": {"vr": "UI", "Value": [uid]}, "00081196": {"vr": "US", "Value": [0xB000]}})


def failure(reason, sequence="00081198"):
    return listing(sequence, {"00081197": {"vr": "US", "Value": [reason]}})


def xml(sequence, keyword, vr, value):
    return (
        f'<NativeDicomModel><DicomAttribute keyword="{sequence}" vr="SQ"><Item>'
        f'<DicomAttribute keyword="{keyword}" vr="{vr}"><Value>{value}</Value></DicomAttribute>'
        "</Item></DicomAttribute></NativeDicomModel>"
    )


def always(status, kind, body, tls=None, **headers):
    return stow_service(lambda _: (status, {"Content-Type": kind, "Location": "/elsewhere"} | headers, body), tls)


def test_orthanc_gets_a_result_with_the_right_password_and_no_proxy_is_used(tmp_path, result, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    users = {"AuthenticationEnabled": True, "RegisteredUsers": {"node": "right"}}
    with orthanc(tmp_path / "pacs", dicomweb=True, **users) as pacs:
        with to(f"{pacs.url}/dicom-web", username="node", password="wrong") as peer:
            for step in (peer.echo, lambda: peer.store(result)):
                with pytest.raises(PeerError, match="check the login"):
                    step()
        with to(f"{pacs.url}/dicom-web", username="node", password="right") as peer:
            peer.echo()
            assert [peer.store(result), peer.store(result)] == [Answer()] * 2


@pytest.mark.parametrize(
    ("server", "ca", "name", "error"),
    [
        ("pacs", "pacs", None, None),
        ("other", "other", "other.test", None),
        ("other", "other", None, "IP address mismatch"),
        ("pacs", "other", None, "not trusted"),
    ],
)
def test_https_with_a_client_certificate(result, keys, server, ca, name, error):
    """Not against Orthanc: Debian's 1.10.1 crashes on any HTTPS request."""
    theirs = ServerTls(certificate=keys / f"{server}.crt", key=keys / f"{server}.key", ca=keys / "node.crt")
    ours = {"certificate": keys / "node.crt", "key": keys / "node.key", "ca": keys / f"{ca}.crt", "server_name": name}
    with always(200, JSON, stored(), theirs) as archive, to(f"https://127.0.0.1:{archive.port}", tls=ours) as peer:
        if error:
            with pytest.raises(Unreachable, match=error):
                peer.store(result)
        else:
            assert peer.store(result) == Answer()
    assert archive.received == ([] if error else [dcmread(result)])


def test_an_outage_is_no_try_against_the_result(result):
    with to(f"http://127.0.0.1:{free_port()}") as peer, pytest.raises(Unreachable, match="Connection refused"):
        peer.store(result)


@pytest.mark.parametrize(
    ("status", "kind", "body", "tries"),
    [
        (200, JSON, stored(), 0),
        (202, JSON, stored(), 0),
        (200, JSON, f"[{stored()}]", 0),
        (200, None, stored(), 0),
        (200, XML, xml("ReferencedSOPSequence", "ReferencedSOPInstanceUID", "UI", UID), 0),
        (409, JSON, failure(0x0111), 0),
        (200, JSON, '{"00081198": {"vr": "SQ", "Value": []}, "00081199": {"vr": "SQ", "Value": []}}', 4),
        (200, JSON, stored("2.25.2"), 4),
        (200, JSON, "{}", 4),
        (200, JSON, "[]", 4),
        (202, JSON, "{}", 4),
        (200, "text/plain", "", 4),
        (204, None, "", 4),
        (200, XML, "<NativeDicomModel/>", 4),
        (200, XML, "cut sho", 4),
        (200, JSON, listing("00081198", {}), 4),
        (409, JSON, failure(0xA700), math.inf),
        (500, "text/plain", "", math.inf),
        (409, JSON, failure(0xA778), 1),
        (409, JSON, failure(0xB00F), 1),
        (409, JSON, failure(0), 1),
        (202, JSON, failure(0xA900, "0008119A"), 1),
        (202, XML, xml("FailedSOPSequence", "FailureReason", "US", 0x0122), 1),
        (200, JSON, f"[{failure(0x0122)}]", 1),
        (415, "text/plain", "", 1),
    ],
)
def test_how_often_a_result_is_sent_that_gets_an_answer(result, status, kind, body, tries):
    """0 stands for delivered."""
    with always(status, kind, body) as archive, to(archive, token="sesame") as peer:
        answer = peer.store(result)
    assert (answer.tries if answer.error else 0, archive.requests) == (tries, [("/dw/studies", "Bearer sesame")])
    assert answer.unsupported == ("290" in body)


@pytest.mark.parametrize(("status", "body"), [(503, "<p>Down"), (200, "<p>Sign in"), (307, "")])
def test_an_answer_that_is_not_about_the_result(result, status, body):
    with always(status, "text/html", body) as archive, to(archive) as peer, pytest.raises(Unreachable):
        peer.store(result)
    assert len(archive.requests) == 1


@pytest.mark.parametrize(
    ("kind", "body", "headers"),
    [
        (JSON, failure(0xA778), {"Warning": '299 archive "TEST^SECRET is another"'}),
        ("text/plain", "TEST^SECRET\r\nis another", {}),
        ("application/json", '{"errorMessage": "TEST^SECRET is another"}', {}),
    ],
)
def test_the_archives_own_words_are_kept_apart(result, kind, body, headers):
    with always(409, kind, body, **headers) as archive, to(archive) as peer:
        answer = peer.store(result)
    assert "TEST^SECRET is another" in answer.peer_words and "SECRET" not in answer.error


def test_a_report_that_is_refused_as_3d_goes_as_comprehensive_sr(tmp_path):
    report = dx(np.zeros((2, 2), np.uint8), SOPInstanceUID=UID, SOPClassUID=Comprehensive3DSRStorage)
    report.save_as(tmp_path / "report", enforce_file_format=True)

    def answer(instance):
        taken = instance.SOPClassUID == ComprehensiveSRStorage
        return 200 if taken else 409, {"Content-Type": JSON}, stored() if taken else failure(0x0122)

    with stow_service(answer) as archive, to(archive) as peer:
        assert peer.store(tmp_path / "report") == Answer()
    assert archive.received[-1].file_meta.MediaStorageSOPClassUID == ComprehensiveSRStorage
