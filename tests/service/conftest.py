import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.nodes import settings
from tests.servers import free_port, orthanc


@dataclass(frozen=True)
class Site:
    """An Orthanc that knows the node's port."""

    pacs: object
    node_port: int

    def settings(self, folder: Path, **keys):
        return settings(folder, self.pacs.dicom_port, listen={"port": self.node_port}, **keys)

    def configure(self, folder: Path, **keys):
        (folder / "node.yaml").write_text(json.dumps(self.settings(folder, **keys)))
        return folder / "node.yaml"


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    port = free_port()
    known = {"scolio": ["SCOLIO", "127.0.0.1", port]}
    with orthanc(tmp_path_factory.mktemp("orthanc"), DicomModalities=known, DefaultEncoding="Utf8") as pacs:
        yield Site(pacs, port)
