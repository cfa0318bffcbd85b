"""Real servers for tests."""

import json
import socket
import subprocess
import time
import urllib.request
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import pydicom

from tests.isolation import require_loopback_only
from tests.needs import program, require

_DICOMWEB = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
_RECENT_PORTS = deque(maxlen=100)


def free_port():
    """None of the last ones again, since their servers may not have started yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            if (port := probe.getsockname()[1]) not in _RECENT_PORTS:
                _RECENT_PORTS.append(port)
                return port


def wait_for(condition, seconds=120):
    """The first true value of `condition`. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.1)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass(frozen=True)
class Orthanc:
    """Its AE title is PACS."""

    dicom_port: int
    http_port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.http_port}"

    def request(self, path, data=None, method=None):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(self.url + path, data, method=method), timeout=120) as response:
            return response.read()

    def store(self, dataset):
        file = BytesIO()
        dataset.save_as(file, enforce_file_format=True)
        return json.loads(self.request("/instances", file.getvalue()))

    def instances(self):
        names = json.loads(self.request("/instances"))
        return [pydicom.dcmread(BytesIO(self.request(f"/instances/{name}/file"))) for name in names]


@contextmanager
def orthanc(folder, *, dicomweb=False, **settings):
    """A running Orthanc that stores in `folder`. `settings` go into its configuration."""
    require_loopback_only()
    require(_DICOMWEB.exists() or not dicomweb, "the package orthanc-dicomweb")
    settings = {
        "DicomAet": "PACS",
        "DicomPort": free_port(),
        "HttpPort": free_port(),
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "Plugins": [str(_DICOMWEB)] if dicomweb else [],
    } | settings
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "orthanc.json").write_text(json.dumps(settings))
    with (folder / "orthanc.log").open("ab") as log:
        process = subprocess.Popen([program("Orthanc"), folder / "orthanc.json"], stdout=log, stderr=log)
    try:
        wait_for(lambda: listening(settings["HttpPort"]))
        yield Orthanc(settings["DicomPort"], settings["HttpPort"])
    finally:
        process.kill()
        process.wait()
