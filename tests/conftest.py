import os
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from scolionode.store.opening import open_store
from tests.needs import program
from tests.nodes import archive
from tests.service.parts import configured, receiving
from tests.stores import postgresql


@pytest.fixture
def store(tmp_path):
    with closing(open_store(configured(tmp_path))) as opened:
        yield opened


@pytest.fixture(scope="session")
def postgres():
    with postgresql() as server:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    from tests.s3 import s3_server  # boto3 is slow to load.

    with s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def either_store(request, tmp_path):
    """The keys that choose an empty store. The test runs once on each kind."""
    return {} if request.param == "sqlite" else request.getfixturevalue("postgres").settings(tmp_path)


@pytest.fixture
def make_rig():
    from tests.service.rig import rigs  # It loads all that a worker does.

    with rigs() as make:
        yield make


@pytest.fixture
def rig(make_rig, tmp_path, either_store):
    return make_rig(tmp_path, **either_store)


@pytest.fixture
def door(tmp_path):
    with receiving(tmp_path) as opened:
        yield opened


@pytest.fixture
def pacs():
    with archive() as running:
        yield running


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """A folder with NAME.crt and NAME.key for node, pacs and other. Each certificate is its own authority."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("node", "pacs", "other"):
        options = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.crt".split()
        names = f"subjectAltName=DNS:{name}.test" + (",IP:127.0.0.1" if name != "other" else "")
        subprocess.run([program("openssl"), *options, "-addext", names], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def poison(monkeypatch):
    """Workers that start from now on crash or hang on a film that says so."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "service" / "poison"), prepend=os.pathsep)
