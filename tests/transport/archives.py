"""Archives on loopback that take only some classes, or answer as told."""

import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO

from pydicom import dcmread
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, build_context, evt
from pynetdicom.sop_class import Verification

from tests.needs import program


@dataclass
class Archive:
    port: int = 0
    received: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    """The path and the login of each HTTP request."""


@contextmanager
def choosy_archive(sop_classes, answer=lambda _: 0, syntaxes=(ExplicitVRLittleEndian, ImplicitVRLittleEndian)):
    """`answer` gives the status for an instance."""
    entity, archive = AE("PACS"), Archive()
    entity.supported_contexts = [build_context(each, [*syntaxes]) for each in (Verification, *sop_classes)]

    def store(event):
        archive.received.append(dcmread(BytesIO(event.encoded_dataset())))
        return answer(archive.received[-1])

    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    archive.port = server.server_address[1]
    try:
        yield archive
    finally:
        entity.shutdown()


@contextmanager
def stow_service(answer, tls=None):
    """`answer` gives the status, the headers and the body for an instance."""
    archive = Archive()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted = self.rfile.read(int(self.headers["Content-Length"]))
            (part,) = message_from_bytes(
                f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + posted
            ).get_payload()
            archive.received.append(dcmread(BytesIO(part.get_payload(decode=True))))
            archive.requests.append((self.path, self.headers["Authorization"]))
            status, headers, body = answer(archive.received[-1])
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body.encode())}).items():
                if value is not None:
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.context().wrap_socket(server.socket, server_side=True)
        archive.port = server.server_port
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield archive
        finally:
            server.shutdown()


def errors_of(instance, folder):
    """What dciodvfy finds wrong."""
    instance.save_as(folder / "received", enforce_file_format=True)
    said = subprocess.run([program("dciodvfy"), "-new", folder / "received"], capture_output=True).stderr
    return [line for line in said.decode("latin-1").splitlines() if line.startswith("Error")]
