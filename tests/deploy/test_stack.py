"""The Compose stack's own files and health check, run as plain processes: a real Orthanc feeds a real node."""

import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
import yaml

from scolionode.config.loading import load
from tests.films import dx
from tests.nodes import send, serve
from tests.servers import orthanc, wait_for
from tests.web.sites import Client, pixels

DEPLOY = Path(__file__).parents[2] / "deploy"


def is_healthy():
    """By the Dockerfile's health check."""
    _, *arguments = json.loads(re.search(r"HEALTHCHECK.*\n\s*CMD (.*)", (DEPLOY / "Dockerfile").read_text())[1])
    return subprocess.run([sys.executable, *arguments], capture_output=True).returncode == 0


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Host names become loopback, and mounts become their sources. The ports are the stack's own."""
    folder = tmp_path_factory.mktemp("stack")
    subprocess.run([shutil.copy(DEPLOY / "compose/make-secrets.sh", folder)], check=True, capture_output=True)
    compose = yaml.safe_load((DEPLOY / "compose/compose.yaml").read_text())
    secrets = {name: folder / secret["file"] for name, secret in compose["secrets"].items()}

    pacs = json.loads((DEPLOY / "compose/orthanc.json").read_text()) | json.loads(secrets["orthanc-users"].read_text())
    pacs |= dict.fromkeys(("StorageDirectory", "IndexDirectory"), str(folder / "orthanc"))
    pacs["DicomModalities"]["scolio"][1] = "127.0.0.1"
    pacs["LuaScripts"] = [str(DEPLOY / "orthanc" / Path(script).name) for script in pacs["LuaScripts"]]

    text = (DEPLOY / "compose/node.yaml").read_text().replace("host: orthanc", "host: 127.0.0.1")
    for name in compose["services"]["scolionode"]["secrets"]:
        text = text.replace(f"/run/secrets/{name}", str(secrets[name]))
    settings = yaml.safe_load(text) | {"spool": "spool", "threads": 1, "studies": {"quiet_seconds": 0}}

    with orthanc(folder / "orthanc", **pacs) as archive:
        assert not is_healthy()
        with serve(folder, settings) as node:
            try:
                wait_for(lambda: node.poll() is not None or "Ready" in (folder / "node.log").read_text())
                assert node.poll() is None, (folder / "node.log").read_text()
                password = secrets["web-password"].read_text().strip()
                yield SimpleNamespace(pacs=archive, password=password, certificate=str(secrets["web-certificate"]))
            finally:
                node.terminate()


@pytest.fixture
def browser(stack):
    with Client("https://127.0.0.1:8080") as client:
        client.verify = stack.certificate
        yield client


def test_the_health_check_passes(stack):
    assert is_healthy()


def test_a_film_stored_in_orthanc_gains_results_and_shows_on_the_page(stack, browser):
    assert send(stack.pacs.dicom_port, dx(pixels()), calling="XRAY", called="PACS").Status == 0
    with Client(stack.pacs.url) as pacs:
        assert pacs.get("/studies").status_code == 401
        pacs.auth = ("admin", stack.password)
        wait_for(lambda: len(pacs.get("/instances").json()) == 4)
        assert (len(pacs.get("/studies").json()), len(pacs.get("/series").json())) == (1, 4)
    page = browser.sign_in(password=stack.password).text
    assert "TEST-A1" in page
    assert re.findall(r'class="pill \w+">(\w+)', page) == ["Measured"]
    assert all(cookie.secure for cookie in browser.cookies)


def test_the_page_speaks_tls_alone_and_a_silent_client_holds_nobody_up(browser):
    with socket.create_connection(("127.0.0.1", 8080)), Client("http://127.0.0.1:8080") as plain:
        with pytest.raises(requests.ConnectionError):
            plain.get("/login")
        assert browser.get("/login").ok


def test_the_postgresql_configuration_differs_only_in_its_store():
    plain, shared = (yaml.safe_load((DEPLOY / f"compose/node{name}.yaml").read_text()) for name in ("", ".postgresql"))
    assert shared == plain | {key: shared[key] for key in ("database", "storage")}


def test_the_kubernetes_replicas_share_a_store_and_have_the_pods_ports(tmp_path, keys):
    objects = {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "kubernetes/scolionode.yaml").read_text())}
    for name in ("web-password", "database-url", "s3-access-key", "s3-secret-key"):
        (tmp_path / name).write_text("postgresql://not-a-real-secret")
    text = objects["ConfigMap"]["data"]["node.yaml"].replace("/run/secrets/scolionode", str(tmp_path))
    (tmp_path / "node.yaml").write_text(text.replace("/run/secrets/tls/tls", str(keys / "node")))
    config = load(tmp_path / "node.yaml")
    assert config.database and config.bucket and "sessionAffinity" not in objects["Service"]["spec"]
    (container,) = objects["Deployment"]["spec"]["template"]["spec"]["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == {"dicom": config.listen.port, "https": config.web.port, "monitoring": config.monitoring.port}
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert config.spool.is_relative_to(mounts["spool"])
