"""Results by STOW-RS: to Orthanc, and to a server that answers as told."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydicom import dcmread

from scolionode.network import outgoing
from scolionode.network.peers import PeerError
from tests.servers import free_port, orthanc
from tests.service.parts import add_results, configured, outbox, states

LOGIN = {"username": "node", "password": "sesame"}


def stow(folder, url, **keys):
    return configured(folder, destinations=[{"name": "PACS", "url": url} | keys])


@pytest.fixture(scope="module")
def secure(tmp_path_factory, keys):
    folder = tmp_path_factory.mktemp("orthanc")
    (folder / "pacs.pem").write_bytes((keys / "pacs.key").read_bytes() + (keys / "pacs.crt").read_bytes())
    tls = {"SslEnabled": True, "SslCertificate": str(folder / "pacs.pem")}
    with orthanc(folder, dicomweb=True, AuthenticationEnabled=True, RegisteredUsers={"node": "sesame"}, **tls) as pacs:
        yield f"https://127.0.0.1:{pacs.http_port}/dicom-web"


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


@pytest.mark.parametrize(
    ("ca", "login", "error"),
    [
        ("pacs", LOGIN, None),
        ("pacs", LOGIN | {"password": "wrong"}, "check the login"),
        ("other", LOGIN, "not trusted"),
    ],
)
def test_orthanc_with_tls_and_a_login(tmp_path, spool, secure, keys, ca, login, error):
    job, config = add_results(spool), stow(tmp_path, secure, tls={"ca": keys / f"{ca}.crt"}, **login)
    outbox(config, spool).work()
    assert set(states(spool, job).values()) == {"pending" if error else "delivered"}
    if error:
        assert error in spool.backlogs()["PACS"].last_error
        with pytest.raises(PeerError, match=error):
            outgoing.echo(config, config.destinations[0])


def test_an_outage_is_no_try_against_any_result(tmp_path, spool):
    job = add_results(spool)
    assert outbox(stow(tmp_path, f"http://127.0.0.1:{free_port()}"), spool).work() is not None
    assert [(each.state, each.tries) for each in spool.job(job).deliveries] == [("pending", 0)] * 3
    assert spool.backlogs()["PACS"].last_error == "Connection refused"


def failure(reason):
    return json.dumps({"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [reason]}}]}})


@pytest.mark.parametrize(
    ("status", "kind", "body", "state"),
    [
        (200, "application/dicom+json", "{}", "delivered"),
        (200, "text/plain", "", "delivered"),
        (200, "application/dicom+xml", "<NativeDicomModel/>", "delivered"),
        (202, "application/dicom+json", failure(0x0122), "rejected"),
        (409, "application/dicom+json", failure(0xA700), "pending"),
        (409, "application/dicom+json", failure(0x0111), "delivered"),
        (415, "text/plain", "", "rejected"),
        (503, "text/html", "<p>Down", "pending"),
        (200, "text/html", "<p>Sign in", "pending"),
        (307, "text/plain", "", "pending"),
    ],
)
def test_what_an_answer_means(tmp_path, spool, status, kind, body, state):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            requests.append((self.path, self.headers["Authorization"]))
            self.send_response(status)
            for name, value in {"Content-Type": kind, "Content-Length": len(body), "Location": "/elsewhere"}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    job = add_results(spool, kinds=["sr"])
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            outbox(stow(tmp_path, f"http://127.0.0.1:{server.server_port}/dw", token="sesame"), spool).work()
        finally:
            server.shutdown()
    assert states(spool, job) == {"sr": state}
    assert set(requests) == {("/dw/studies", "Bearer sesame")}
