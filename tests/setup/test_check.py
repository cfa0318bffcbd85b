"""`scolionode check`: each fault is named, with its cure."""

import json
import socket
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest
from click.testing import CliRunner
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pydicom.uid import ComprehensiveSRStorage

from scolio.report.model import Model
from scolio.runtime import machine
from scolionode.cli import main
from scolionode.config.schema import Config
from scolionode.setup import local_checks
from scolionode.setup.access_checks import check_access
from scolionode.store.opening import open_store
from tests.nodes import archive, destination, settings
from tests.servers import free_port, orthanc
from tests.service.parts import configured
from tests.transport.archives import choosy_archive
from tests.transport.ris import reporting_system

_load_once = cache(Model)


@pytest.fixture(scope="module")
def pacs():
    with archive() as running:
        yield running


@pytest.fixture
def check(tmp_path, pacs, monkeypatch):
    """Runs the command on a working configuration with some keys replaced. Gives the lines that are not ok, and all."""
    monkeypatch.setattr(local_checks, "Model", _load_once)

    def run(**keys):
        (tmp_path / "node.yaml").write_text(json.dumps(settings(tmp_path, pacs.port, **keys)))
        result = CliRunner().invoke(main, ["check", "--config", str(tmp_path / "node.yaml")], catch_exceptions=False)
        faults = [line for line in result.output.splitlines() if line.startswith(("FAIL", "warn", "Error"))]
        assert result.exit_code == any(not line.startswith("warn") for line in faults)
        return faults, result.output

    return run


def says(faults, *phrases):
    assert len(faults) == 1 and all(phrase in faults[0] for phrase in phrases), faults


def certificate(path, first_day, last_day):
    """A self-signed certificate and its key in one file. Days count from now."""
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.now(UTC),
    )
    start, end = now + timedelta(first_day), now + timedelta(last_day)
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, start, end).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + secret)
    return str(path)


def test_a_working_node_passes_and_nothing_is_made_or_stored(check, pacs, tmp_path):
    faults, output = check()
    assert faults == []
    for words in ("model: ", "is free", "answers C-ECHO", "accepts sr", "accepts capture", "accepts gsps"):
        assert words in output
    assert (pacs.received, [path.name for path in tmp_path.iterdir()]) == ([], ["node.yaml"])


def test_a_folder_that_is_no_spool_yet_is_left_as_it_is(check, tmp_path):
    (tmp_path / "spool" / "lost+found").mkdir(parents=True)
    assert check()[0] == []
    assert [path.name for path in (tmp_path / "spool").iterdir()] == ["lost+found"]


def test_a_mistake_in_the_file(check):
    says(check(listen={"prot": 104})[0], "node.yaml", "listen.prot", "did you mean port?")


def test_a_model_that_is_not_there(check, tmp_path):
    says(check(model="elsewhere")[0], "FAIL  model", str(tmp_path / "elsewhere"))


@pytest.mark.parametrize("key", ["listen", "monitoring"])
def test_a_port_that_is_taken(check, key):
    with socket.create_server(("127.0.0.1", 0)) as other:
        faults, _ = check(**{key: {"port": other.getsockname()[1]}})
    says(faults, f"FAIL  {key}", "in use", f"change {key}.port")


def test_one_port_given_twice(check):
    port = {"port": free_port()}
    says(check(listen=port, monitoring=port)[0], "FAIL  monitoring", "also listen.port")


def test_the_port_of_a_running_node_is_no_fault(check, tmp_path):
    with (
        closing(open_store(configured(tmp_path))) as store,
        store.served(),
        socket.create_server(("127.0.0.1", 0)) as own,
    ):
        faults, output = check(listen={"port": own.getsockname()[1]})
    assert (faults, "a node runs on it" in output) == ([], True)


def test_a_node_on_loopback_with_its_pacs_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr(local_checks, "Model", _load_once)
    config = Config.model_validate(settings(tmp_path, destinations=[destination(104, host="pacs.example")]))
    faults = [str(line) for line in local_checks.check_machine(config) if line.verdict != "ok"]
    says(faults, "warn  listen", "set listen.host to 0.0.0.0")


def test_a_spool_that_cannot_be_written(check):
    # Under a file, since no permission stops root.
    says(check(spool="node.yaml/spool")[0], "FAIL  spool", "is not writable by the user", "set spool to another folder")


def test_a_full_disk(check):
    says(check(limits={"free_megabytes": 1e12})[0], "FAIL  spool", "make room")


def test_a_damaged_spool(check, tmp_path):
    (tmp_path / "spool").mkdir()
    (tmp_path / "spool" / "spool.sqlite").write_text("This is no database. " * 10)
    says(check()[0], "FAIL  spool", "spool.sqlite")


@pytest.mark.parametrize(
    ("days", "phrases"),
    [
        ((-400, -2), ["FAIL  listen.tls", "expired on", "renew it"]),
        ((2, 400), ["FAIL  listen.tls", "not valid until", "check the clock"]),
        ((-2, 10), ["warn  listen.tls", "expires on"]),
    ],
)
def test_a_certificate_out_of_its_time(check, tmp_path, days, phrases):
    says(check(listen={"port": 0, "tls": {"certificate": certificate(tmp_path / "a.pem", *days)}})[0], *phrases)


def test_a_certificate_with_the_wrong_key(check, tmp_path):
    tls = {"certificate": certificate(tmp_path / "a.pem", -1, 99), "key": certificate(tmp_path / "b.pem", -1, 99)}
    says(check(listen={"port": 0, "tls": tls})[0], "FAIL  listen.tls", "key that matches it")


def test_a_destinations_certificates(check, tmp_path, pacs):
    expired, good = certificate(tmp_path / "a.pem", -9, -2), certificate(tmp_path / "b.pem", -1, 99)
    says(check(destinations=[destination(pacs.port, tls={"ca": expired})])[0], "FAIL  destination PACS", "expired on")
    faults, output = check(destinations=[destination(pacs.port, tls={"ca": good}, timeout_seconds=1)])
    says(faults, "FAIL  destination PACS", "check ")
    assert "is valid until" in output


def test_a_destination_that_is_down_hides_no_other(check, pacs):
    faults, output = check(destinations=[destination(free_port(), name="down"), destination(pacs.port, name="up")])
    says(faults, "FAIL  destination down", "Connection refused", "check its address and port")
    assert "ok    destination up: accepts sr" in output


def test_a_destination_that_lacks_a_result_class(check):
    with archive(kinds=["capture", "gsps"]) as old:
        says(check(destinations=[destination(old.port)])[0], "does not accept sr", "leave sr out of its results")
        assert check(destinations=[destination(old.port, results=["capture"])])[0] == []


def test_a_pdf_that_the_pacs_does_not_take(check, pacs):
    says(check(destinations=[destination(pacs.port, results=["sr", "pdf"])])[0], "allow Encapsulated PDF Storage")


def test_an_hl7_destination_is_connected_to_and_sent_nothing(check):
    with reporting_system() as ris:
        hl7 = {"name": "ris", "protocol": "hl7", "host": "127.0.0.1", "port": ris.port}
        faults, output = check(destinations=[hl7], follow_up={"enabled": True})
    assert (faults, ris.received, f"ris: 127.0.0.1:{ris.port} takes a connection" in output) == ([], [], True)
    says(check(destinations=[hl7])[0], "FAIL  destination ris", "Connection refused", "check its address and port")


def test_a_sites_template_and_font(check, tmp_path):
    template = tmp_path / "impression.txt"
    template.write_text("Befund:\n{% if %}")
    says(check(impression_template=template.name)[0], "FAIL  impression_template", "line 2")
    template.write_text("Befund")
    faults, output = check(impression_template=template.name, pdf={"font": template.name})
    says(faults, "FAIL  pdf.font", "cannot be read as a TrueType")
    assert "ok    impression_template" in output


def test_a_cpu_without_avx2(check, monkeypatch, tmp_path):
    (tmp_path / "cpuinfo").write_text("flags : sse2 avx\n")
    monkeypatch.setattr(machine, "_CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(machine.platform, "machine", lambda: "x86_64")
    says(check()[0], "FAIL  CPU", "AVX2")


def test_a_driver_that_is_too_old_matters_unless_the_cpu_is_chosen(check, monkeypatch):
    monkeypatch.setattr(local_checks, "driver_problem", lambda: "update the driver")
    says(check(runtime="tensorrt")[0], "FAIL  GPU: update the driver")
    says(check(runtime="auto")[0], "warn  GPU")
    assert check()[0] == []


def test_follow_up_with_a_pacs_that_only_stores(check):
    says(check(follow_up={"enabled": True})[0], "FAIL  destination PACS: follow-up", "let the node query")


def test_against_a_strict_orthanc(check, tmp_path):
    known = {"DicomModalities": {"scolio": ["SCOLIO", "127.0.0.1", free_port()]}, "DicomCheckCalledAet": True}
    strict = {"DicomAlwaysAllowEcho": False, "DicomAlwaysAllowStore": False}
    with orthanc(tmp_path / "orthanc", dicomweb=True, **known, **strict) as pacs:
        dicom, web = destination(pacs.dicom_port), {"url": f"{pacs.url}/dicom-web"}
        for retrieve in ("move", "get"):
            faults, output = check(destinations=[dicom, web], follow_up={"enabled": True, "retrieve": retrieve})
            assert (faults, f"offers C-{retrieve.upper()}" in output, "answers HTTP" in output) == ([], True, True)
        routed = {"sources": [{"ae_title": "ROUTER"}], "follow_up": {"enabled": True}}
        says(check(destinations=[dicom], **routed)[0], "warn", "PACS is not among the sources")
        says(check(destinations=[dicom | {"ae_title": "ORTHANC"}])[0], "its AE title is not ORTHANC; correct ae_title")
        says(check(destinations=[dicom], listen={"ae_title": "OTHER", "port": 0})[0], "OTHER", "register")
        says(check(destinations=[{"url": f"{pacs.url}/wrong"}])[0], "404; check the url")
        assert pacs.instances() == []


def user(role=None, full_name=""):
    return {"name": f"{role}{full_name}", "role": role, "full_name": full_name, "password": "long-enough"}


@pytest.mark.parametrize(
    ("users", "words"),
    [
        ([user()], "nobody is an admin"),
        ([user("admin")], "admin cannot sign"),
        ([user("admin", "Test Admin"), user("reviewer")], "reviewer cannot sign"),
        ([user("admin"), user("reviewer", "Test Reader"), user()], ""),
    ],
)
def test_who_can_manage_and_sign(check, users, words):
    faults, _ = check(web={"port": 0, "users": users})
    assert [words in each and each.startswith("warn  web") for each in faults] == [True] * bool(words)


def test_a_source_that_any_machine_can_pose_as(tmp_path):
    sources = [{"ae_title": "PACS"}, {"ae_title": "EOS", "addresses": "192.0.2.7"}]
    config = Config.model_validate(settings(tmp_path, listen={"host": "0.0.0.0"}, sources=sources))
    says([*map(str, check_access(config))], "warn  sources", "calls itself PACS")


def test_a_pacs_whose_address_may_not_send(check):
    says(check(sources=[{"ae_title": "PACS", "addresses": "192.0.2.7"}])[0], "warn", "127.0.0.1, is not among")


def test_an_archive_with_plain_reports_and_no_rejection_notes_passes(check):
    with choosy_archive([ComprehensiveSRStorage]) as old:
        faults, output = check(destinations=[destination(old.port, results=["sr", "rejection-note"])])
    assert (faults, "takes no rejection notes" in output) == ([], True)
    assert "accepts sr (Comprehensive SR Storage)" in output
