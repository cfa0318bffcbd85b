import json
import subprocess
import sys

import pytest

SCRIPT = r"""
import logging, sys, threading, warnings
import pydicom, pynetdicom
from scolionode.config.logs import configure_logging
from scolionode.config.monitoring import LogSettings

configure_logging(LogSettings(format=sys.argv[1], level=sys.argv[2]))
log = logging.getLogger("scolionode.example")
name = "SECRET" + "^NAME"
log.debug("Detail")
log.info("Rejected %s", "A\n2030-01-01 ERROR forged\r\x1b[2J\u2028\x85\u202e")
pydicom.Dataset().PatientID = name * 10
pydicom.Dataset().PatientBirthDate = name
logging.getLogger("pynetdicom.service_class").error("Cannot decode %s", name)
logging.getLogger("pynetdicom.transport").error("Connection refused")
warnings.warn(name)
try:
    try:
        float(name)
    except ValueError:
        open("/" + name)
except OSError:
    log.exception("Job 7 failed")
thread = threading.Thread(target=lambda: {}[name])
thread.start()
thread.join()
int(name)
"""


def logged(format, level):
    return subprocess.run([sys.executable, "-c", SCRIPT, format, level], capture_output=True, text=True).stderr


@pytest.fixture(scope="module")
def text():
    return logged("text", "info")


@pytest.fixture(scope="module")
def records():
    return [json.loads(line) for line in logged("json", "debug").splitlines()]


def test_no_library_warning_or_exception_leaks_a_header_value(text, records):
    assert "SECRET" not in text + json.dumps(records)
    assert {"pydicom", "py.warnings", "pynetdicom.service_class"} <= {record["logger"] for record in records}


def test_header_text_cannot_forge_a_line(text):
    assert text.splitlines()[0].endswith(r"INFO    Rejected A\n2030-01-01 ERROR forged\r\x1b[2J\u2028\x85\u202e")


def test_errors_keep_their_type_and_place(text):
    assert "Job 7 failed: FileNotFoundError (No such file or directory) at __main__:21" in text
    assert "Unexpected error: KeyError at __main__:" in text
    assert "Unexpected error: ValueError at __main__:" in text
    assert "pynetdicom.transport: Connection refused" in text


def test_warnings_about_untidy_headers_are_only_for_debugging(text, records):
    assert "Detail" not in text
    assert "WARNING" not in text
    assert records[0] | {"time": ""} == {
        "time": "",
        "level": "debug",
        "logger": "scolionode.example",
        "message": "Detail",
    }
