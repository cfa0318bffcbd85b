"""What the trials of all deployments share."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

import requests
from pynetdicom import AE

from scolionode.setup.sample import phantom_study
from tests.servers import wait_for

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
MODALITIES = ["OT", "OT", "OT", "PR", "PR", "SR"]
"""Of a study in the PACS: two films, the picture, a presentation state for each film, and the report."""
SECONDS = 600
"""Only ends a trial that would hang."""


def run(*command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": SECONDS} | options
    done = subprocess.run(list(map(str, command)), **options)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return (done.stdout or "").strip()


def eventually(condition):
    """The first true value of a condition that raises while something is starting."""

    def attempt():
        with suppress(AssertionError, OSError):
            return condition()

    with suppress(AssertionError):
        return wait_for(attempt, SECONDS)
    value = condition()
    assert value
    return value


def browser(certificate=True):
    session = requests.Session()
    session.trust_env, session.verify = False, certificate
    return session


def wait_until_ready(url):
    eventually(lambda: browser().get(f"{url}/readyz", timeout=10).ok)


def study(accession):
    """A frontal and a lateral film."""
    films, _ = phantom_study()
    for film in films:
        film.AccessionNumber = film.PatientID = accession
    return films


def store(host, port, film, calling="PACS", called="SCOLIO"):
    """The status of a C-STORE."""
    sender = AE(calling)
    sender.add_requested_context(film.SOPClassUID, film.file_meta.TransferSyntaxUID)
    association = sender.associate(host, port, ae_title=called)
    assert association.is_established
    try:
        return association.send_c_store(film).get("Status")
    finally:
        association.release()


def assert_measured(report):
    """The SR has a measurement of the frontal film and one of the lateral film."""
    names = " ".join(each.value for each in report.iterall() if each.keyword == "CodeMeaning")
    assert "Cobb angle" in names
    assert re.search("kyphosis", names, re.IGNORECASE)
