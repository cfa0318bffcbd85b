"""The OHIF viewer that `.ci/tools/ohif` installs, served on one origin with an Orthanc's DICOMweb."""

import json
import threading
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.needs import require

_BUILD = Path(__file__).parents[1] / ".cache" / "ohif"
_SOURCE = {
    "name": "orthanc",
    "qidoRoot": "/dicom-web",
    "wadoRoot": "/dicom-web",
    "imageRendering": "wadors",
    "thumbnailRendering": "wadors",
    "enableStudyLazyLoad": True,
    "omitQuotationForMultipartRequest": True,
}
_CONFIG = {
    "routerBasename": None,
    "extensions": [],
    "modes": [],
    "maxNumberOfWebWorkers": 1,
    "showCPUFallbackMessage": False,
    "showWarningMessageForCrossOrigin": False,
    "investigationalUseDialog": {"option": "never"},
    "defaultDataSourceName": "orthanc",
    "dataSources": [
        {
            "namespace": "@ohif/extension-default.dataSourcesModule.dicomweb",
            "sourceName": "orthanc",
            "configuration": _SOURCE,
        }
    ],
}


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/dicom-web"):
            return self._forward()
        if self.path == "/app-config.js":
            return self._answer(200, "text/javascript", f"window.config = {json.dumps(_CONFIG)};".encode())
        if self.path.startswith("/viewer"):
            self.path = "/index.html"
        return super().do_GET()

    def do_POST(self):
        self._forward(self.rfile.read(int(self.headers["Content-Length"])))

    def log_message(self, *_):
        pass

    def _forward(self, body=None):
        with closing(HTTPConnection("127.0.0.1", self.server.pacs.http_port)) as pacs:
            headers = {name: self.headers[name] for name in ("Accept", "Content-Type", "Host") if name in self.headers}
            pacs.request(self.command, self.path, body, headers)
            response = pacs.getresponse()
            self._answer(response.status, response.headers["Content-Type"], response.read())

    def _answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def ohif(pacs):
    """The viewer's address."""
    require((_BUILD / "index.html").exists(), "the OHIF viewer: run .ci/tools/ohif")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=_BUILD)) as server:
        server.pacs = pacs
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
