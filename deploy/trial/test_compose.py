"""Docker Compose starts the stack on Podman's engine, with Debian's Orthanc and PostgreSQL."""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import pytest
from pydicom import dcmread

from deploy.trial.steps import (
    DEPLOY,
    MODALITIES,
    ROOT,
    assert_measured,
    browser,
    eventually,
    run,
    store,
    study,
    wait_until_ready,
)

SOCKET = Path("/run/podman.sock")


@pytest.fixture
def engine():
    """Without systemd, Podman has no timer for health checks, so a thread runs them."""

    def check_health():
        while not stopped.wait(3):
            with suppress(AssertionError):
                for name in run("podman", "ps", "--quiet", "--filter", "health=starting").split():
                    run("podman", "healthcheck", "run", name)

    stopped = threading.Event()
    with subprocess.Popen(["podman", "system", "service", "--time", "0", f"unix://{SOCKET}"]) as service:
        eventually(SOCKET.exists)
        threading.Thread(target=check_health).start()
        yield
        stopped.set()
        service.terminate()


@pytest.mark.parametrize("postgresql", [False, True], ids=["sqlite", "postgresql"])
def test_a_study_stored_in_orthanc_ends_with_one_set_of_results(engine, tmp_path, postgresql):
    folder = shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns("secrets")) / "compose"
    run(folder / "make-secrets.sh")
    images = {name: {"image": f"trial-{name}"} for name in ["orthanc", *["postgres"] * postgresql]}
    (folder / "stand-ins.json").write_text(json.dumps({"services": images}))
    files = ["compose.yaml", *["compose.postgresql.yaml"] * postgresql, "stand-ins.json"]

    def compose(*arguments, **options):
        program = ROOT / ".cache/deploy-checkers/bin/docker-compose"
        environment = os.environ | {"DOCKER_HOST": f"unix://{SOCKET}", "COMPOSE_FILE": ":".join(files)}
        return run(program, *arguments, cwd=folder, env=environment, **options)

    compose("up", "--detach", "--no-build", "--pull", "never")
    wait_until_ready("http://127.0.0.1:9464")
    password = (folder / "secrets/password").read_text().strip()
    pacs = browser()
    pacs.auth = ("admin", password)

    def held():
        names = pacs.get("http://127.0.0.1:8042/instances").json()
        answers = [pacs.get(f"http://127.0.0.1:8042/instances/{name}/file") for name in names]
        return [dcmread(BytesIO(answer.content)) for answer in answers if answer.ok]

    frontal, lateral = study("TRIAL-COMPOSE")
    assert store("127.0.0.1", 4242, frontal, calling="XRAY", called="PACS") == 0
    eventually(lambda: len(held()) == 4)
    # The late film makes a second revision, whose rejection note has Orthanc delete the first.
    assert store("127.0.0.1", 4242, lateral, calling="XRAY", called="PACS") == 0
    eventually(lambda: len(now := held()) == 6 and sum("revision 2" in each.SeriesDescription for each in now) == 4)
    assert sorted(each.Modality for each in held()) == MODALITIES
    assert_measured(next(each for each in held() if each.Modality == "SR"))

    page = browser(str(folder / "secrets/certificate.pem"))
    assert "TRIAL-COMPOSE" in page.post("https://127.0.0.1:8080/login", {"user": "admin", "password": password}).text
    compose("down")
    compose("up", "--detach", "--no-build", "--pull", "never")
    wait_until_ready("http://127.0.0.1:9464")
    assert "TRIAL-COMPOSE" in page.get("https://127.0.0.1:8080/").text, "The record or the sign-in was lost."
    inside, configuration = ("exec", "-T", "scolionode", "scolionode"), ("--config", "/etc/scolionode/node.yaml")
    assert ("PostgreSQL" in compose(*inside, "check", *configuration)) == postgresql

    with (tmp_path / "backup.zip").open("wb") as backup:
        compose(*inside, "backup", *configuration, "-", stdout=backup)
    (tmp_path / "node.yaml").write_text("spool: restored")
    assert "Restored 1 study" in run(sys.executable, "-m", "scolionode", "restore", "backup.zip", cwd=tmp_path)
