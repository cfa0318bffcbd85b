"""Results by STOW-RS: to Orthanc, and to a server that answers as told."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydicom import dcmread

from scolionode.config.tls import ServerTls
from scolionode.transport import outgoing
from scolionode.transport.peers import PeerError
from tests.servers import free_port, orthanc
from tests.service.parts import add_results, configured, outbox, states


def stow(folder, url, **keys):
    return configured(folder, destinations=[{"name": "PACS", "url": url} | keys])


@contextmanager
def answering(status, kind, body, tls=None):
    """The port of a server with one answer, and the path and login of each request that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            requests.append((self.path, self.headers["Authorization"]))
            self.send_response(status)
            for name, value in {"Content-Type": kind, "Content-Length": len(body), "Location": "/elsewhere"}.items():
                if value is not None:
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.context().wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_port, requests
        finally:
            server.shutdown()


def test_orthanc_gets_the_results_and_no_proxy_is_used(tmp_path, spool, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    job = add_results(spool)
    with orthanc(tmp_path / "orthanc", dicomweb=True) as pacs:
        config = stow(tmp_path, f"{pacs.url}/dicom-web")
        outgoing.echo(config, config.destinations[0])
        assert outbox(config, spool).work() is None
        stored = {each.SOPInstanceUID: each for each in pacs.instances()}
    assert stored == {each.sop_instance_uid: dcmread(each.path) for each in spool.job(job).results}


def test_results_wait_for_the_right_password(tmp_path, spool):
    job = add_results(spool)
    with orthanc(
        tmp_path / "pacs", dicomweb=True, AuthenticationEnabled=True, RegisteredUsers={"node": "right"}
    ) as pacs:
        wrong, right = (
            stow(tmp_path, f"{pacs.url}/dicom-web", username="node", password=p) for p in ("wrong", "right")
        )
        with pytest.raises(PeerError, match="check the login"):
            outgoing.echo(wrong, wrong.destinations[0])
        outbox(wrong, spool).work()
        assert spool.backlogs()["PACS"].pending == 3
        outbox(right, spool).work()
    assert set(states(spool, job).values()) == {"delivered"}


@pytest.mark.parametrize(
    ("server", "ca", "name", "error"),
    [
        ("pacs", "pacs", None, None),
        ("other", "other", "other.test", None),
        ("other", "other", None, "IP address mismatch"),
        ("pacs", "other", None, "not trusted"),
    ],
)
def test_https_with_a_client_certificate(tmp_path, spool, keys, server, ca, name, error):
    """Not against Orthanc: Debian's 1.10.1 crashes on any HTTPS request."""
    job = add_results(spool, kinds=["sr"])
    theirs = ServerTls(certificate=keys / f"{server}.crt", key=keys / f"{server}.key", ca=keys / "node.crt")
    ours = {"certificate": keys / "node.crt", "key": keys / "node.key", "ca": keys / f"{ca}.crt", "server_name": name}
    with answering(200, "application/dicom+json", "{}", theirs) as (port, requests):
        outbox(stow(tmp_path, f"https://127.0.0.1:{port}", tls=ours), spool).work()
    assert (states(spool, job)["sr"], len(requests)) == (("pending", 0) if error else ("delivered", 1))
    assert not error or error in spool.backlogs()["PACS"].last_error


def test_an_outage_is_no_try_against_any_result(tmp_path, spool):
    job = add_results(spool)
    assert outbox(stow(tmp_path, f"http://127.0.0.1:{free_port()}"), spool).work() is not None
    assert [(each.state, each.tries) for each in spool.job(job).deliveries] == [("pending", 0)] * 3
    assert spool.backlogs()["PACS"].last_error == "Connection refused"


STORED = json.dumps({"00081199": {"vr": "SQ", "Value": [{"00081196": {"vr": "US", "Value": [0xB000]}}]}})
XML_FAILURE = (
    '<NativeDicomModel><DicomAttribute keyword="FailedSOPSequence" vr="SQ"><Item>'
    '<DicomAttribute keyword="FailureReason" vr="US"><Value>290</Value></DicomAttribute>'
    "</Item></DicomAttribute></NativeDicomModel>"
)


def failure(reason, sequence="00081198"):
    return json.dumps({sequence: {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [reason]}}]}})


@pytest.mark.parametrize(
    ("status", "kind", "body", "state"),
    [
        (200, "application/dicom+json", "{}", "delivered"),
        (200, "text/plain", "", "delivered"),
        (200, "application/dicom+xml", "<NativeDicomModel/>", "delivered"),
        (202, "application/dicom+json", failure(0x0122), "rejected"),
        (409, "application/dicom+json", failure(0xA700), "pending"),
        (409, "application/dicom+json", failure(0x0111), "delivered"),
        (409, "application/dicom+json", failure(0xB00F), "rejected"),
        (409, "application/dicom+json", failure(0), "rejected"),
        (202, "application/dicom+json", failure(0xA900, "0008119A"), "rejected"),
        (202, "application/dicom+json", STORED, "delivered"),
        (202, "application/dicom+json", "{}", "pending"),
        (202, "application/dicom+xml", XML_FAILURE, "rejected"),
        (200, "application/dicom+json", f"[{STORED}]", "delivered"),
        (200, "application/dicom+json", f"[{failure(0x0122)}]", "rejected"),
        (200, "application/dicom+json", '{"00081198": {"vr": "SQ", "Value": [{}]}}', "pending"),
        (200, None, STORED, "delivered"),
        (200, "application/dicom+xml", "cut sho", "delivered"),
        (415, "text/plain", "", "rejected"),
        (503, "text/html", "<p>Down", "pending"),
        (200, "text/html", "<p>Sign in", "pending"),
        (307, "text/plain", "", "pending"),
    ],
)
def test_what_an_answer_means(tmp_path, spool, status, kind, body, state):
    job = add_results(spool, kinds=["sr"])
    with answering(status, kind, body) as (port, requests):
        outbox(stow(tmp_path, f"http://127.0.0.1:{port}/dw", token="sesame"), spool).work()
    assert states(spool, job) == {"sr": state}
    assert set(requests) == {("/dw/studies", "Bearer sesame")}
