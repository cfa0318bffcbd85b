import os
import subprocess

import pytest

from deploy.trial.steps import run


@pytest.fixture(autouse=True)
def no_containers():
    """The images stay for the next trial, and nothing else does."""
    if "TRIAL_CACHE" not in os.environ:
        pytest.exit("Start this with `make deployments`, which keeps it apart from the machine's own containers.")
    run("podman", "rm", "--all", "--force", "--time", "0")
    run("podman", "volume", "rm", "--all")
    yield
    for name in run("podman", "ps", "--all", "--format", "{{.Names}}").split():
        print(f"The log of {name}:", flush=True)
        subprocess.run(["podman", "logs", "--tail", "40", name])
    run("podman", "rm", "--all", "--force", "--time", "0")
