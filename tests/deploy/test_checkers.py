"""Each file of deploy/ before its real checker. None of them starts anything."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.needs import program, require

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def check(name, *arguments):
    folders = [ROOT / ".cache/deploy-checkers/bin", Path(sys.executable).parent, os.environ["PATH"]]
    path = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    require(path, f"{name}, from the dev extra or .ci/tools/deploy-checkers")
    result = subprocess.run([path, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_dockerfile():
    assert check("hadolint", "--failure-threshold", "style", DEPLOY / "Dockerfile").stdout == ""


def test_compose():
    result = check("docker-compose", "--file", DEPLOY / "compose/compose.yaml", "config", "--format", "json")
    assert result.stderr == ""
    services = json.loads(result.stdout)["services"]
    build = services["scolionode"]["build"]
    assert f" AS {build['target']}\n" in Path(build["context"], build["dockerfile"]).read_text()
    for service in services.values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert all(Path(volume["source"]).is_file() for volume in service["volumes"] if volume["type"] == "bind")


def test_systemd_unit(tmp_path):
    unit = tmp_path / "scolionode.service"
    text = (DEPLOY / "systemd" / unit.name).read_text()
    unit.write_text(text.replace("/opt/scolionode/bin/scolionode", program("true")))
    assert unit.name not in check("systemd-analyze", "verify", unit).stderr
    # An exposure of 2.0 at most, on a scale where a unit with no hardening has 9.6.
    check("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_kubernetes():
    result = check("kubernetes-validate", "--strict", DEPLOY / "kubernetes/scolionode.yaml")
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["INFO"] * 4


def test_alert_rules():
    assert "rules found" in check("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yaml").stdout
    assert "SUCCESS" in check("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yaml")).stdout
