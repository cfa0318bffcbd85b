"""The unit, in a Debian that systemd has booted, set up with the manual's commands and with the image's /opt."""

import subprocess

import psutil
import pytest

from deploy.trial.steps import DEPLOY, assert_measured, browser, eventually, run, store, study, wait_until_ready
from tests.nodes import archive

SET_UP = """
useradd --system --home-dir /var/lib/scolionode --shell /usr/sbin/nologin scolionode
install -d -o scolionode -g scolionode -m 700 /etc/scolionode /var/lib/scolionode
runuser -u scolionode -- /opt/scolionode/bin/scolionode init --config /etc/scolionode/node.yaml \
    --spool /var/lib/scolionode/spool --pacs-port 4242
cp /deploy/systemd/scolionode.service /etc/systemd/system/
systemctl enable --now scolionode
"""


@pytest.fixture
def shell():
    """Runs commands as root in the booted system, which shares the trial's network."""
    system = run("podman", "mount", run("podman", "create", "trial-peers", "true"))
    program = run("podman", "mount", run("podman", "create", "scolionode"))
    command = ["systemd-nspawn", "--directory", system, "--machine", "trial", "--boot", "--quiet"]
    command += ["--register=no", "--keep-unit", "--link-journal=no", "--console=passive"]
    command += [f"--bind-ro={program}/opt/scolionode:/opt/scolionode", f"--bind-ro={DEPLOY}:/deploy"]
    with subprocess.Popen(command) as machine:
        children = psutil.Process(machine.pid).children
        (init,) = eventually(lambda: [each.pid for each in children() if each.name() == "systemd"])

        def inside(script):
            return run(
                "nsenter", "--target", init, "--all", "env", "-i", "PATH=/usr/sbin:/usr/bin", "sh", "-ec", script
            )

        eventually(lambda: inside("systemctl is-active multi-user.target"))
        yield inside
        print(inside("journalctl --unit scolionode --lines 40"))
        machine.terminate()


def test_a_study_goes_through_the_unit_which_comes_back_after_a_kill(shell):
    def shown(name):
        return shell(f"systemctl show --value --property {name} scolionode")

    shell(SET_UP)
    wait_until_ready("http://127.0.0.1:8080")
    status = shell(f"cat /proc/{shown('MainPID')}/status")
    assert all(line in status for line in ("Seccomp:\t2", "NoNewPrivs:\t1", "CapBnd:\t0000000000000000"))

    films = study("TRIAL-SYSTEMD")
    with archive(4242) as pacs:
        assert [store("127.0.0.1", 11112, film) for film in films] == [0, 0]
        shell("systemctl kill --kill-whom main --signal KILL scolionode")
        eventually(lambda: len(pacs.received) == 4)
    assert_measured(pacs.results(films[0])["sr"])
    assert shown("NRestarts") == "1"

    login = {"user": "admin", "password": shell("cat /etc/scolionode/admin-password")}
    assert "TRIAL-SYSTEMD" in browser().post("http://127.0.0.1:8080/login", login).text
    shell("systemctl stop scolionode")
    assert shown("Result") == "success"
