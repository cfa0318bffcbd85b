"""The image by itself, started as the manual says."""

import json

from deploy.trial.steps import assert_measured, eventually, run, store, study, wait_until_ready
from tests.nodes import archive, destination


def test_a_study_goes_through_the_image_and_a_restart_loses_nothing(tmp_path):
    settings = {
        "sources": [{"ae_title": "PACS"}],
        "destinations": [destination(4242)],
        "spool": "/var/lib/scolionode/spool",
        "monitoring": {"port": 9464},
    }
    (tmp_path / "node.yaml").write_text(json.dumps(settings))
    mounts = ("--volume", f"{tmp_path}/node.yaml:/etc/scolionode/node.yaml:ro", "--volume", "spool:/var/lib/scolionode")
    limits = ("--read-only", "--cap-drop", "ALL", "--network", "host")
    run("podman", "run", "--detach", "--name", "node", *mounts, *limits, "scolionode")
    wait_until_ready("http://127.0.0.1:9464")
    run("podman", "healthcheck", "run", "node")
    assert run("podman", "exec", "node", "id", "-u") == "10001"

    films = study("TRIAL-IMAGE")
    assert [store("127.0.0.1", 11112, film) for film in films] == [0, 0]
    run("podman", "stop", "--time", "90", "node")
    assert run("podman", "inspect", "--format", "{{.State.ExitCode}}", "node") == "0"
    run("podman", "rm", "node")

    with archive(4242) as pacs:
        run("podman", "run", "--detach", "--name", "node", *mounts, *limits, "scolionode")
        eventually(lambda: len(pacs.received) == 4)
        assert_measured(pacs.results(films[0])["sr"])
        check = ("scolionode", "check", "--config", "/etc/scolionode/node.yaml")
        assert "Every check passed" in run("podman", "exec", "node", *check)
