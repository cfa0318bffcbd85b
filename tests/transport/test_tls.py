"""DICOM TLS in both directions, against DCMTK."""

import subprocess
from contextlib import contextmanager

import pytest

from scolionode.config.fields import ConfigError
from scolionode.store import jobs, sending
from tests.isolation import require_loopback_only
from tests.needs import program
from tests.nodes import destination
from tests.servers import free_port, listening, wait_for
from tests.service.parts import add_results, configured, dcmtk, outbox, receiving, saved, scrap, states


def identity(keys, name="node"):
    return {"certificate": keys / f"{name}.crt", "key": keys / f"{name}.key"}


def as_dcmtk(keys, name):
    mine = ["+tls", keys / f"{name}.key", keys / f"{name}.crt"] if name else ["+tla"]
    return [*mine, "+cf", keys / "node.crt"]


@pytest.mark.parametrize(
    ("ca", "client", "stored"),
    [(None, None, True), ("pacs", "pacs", True), ("pacs", None, False), ("pacs", "other", False)],
)
def test_receiving(tmp_path, keys, caplog, ca, client, stored):
    tls, film = identity(keys) | {"ca": ca and keys / f"{ca}.crt"}, saved(scrap(), tmp_path / "film.dcm")
    with receiving(tmp_path, listen={"port": 0, "tls": tls}) as door:
        assert dcmtk("storescu", *as_dcmtk(keys, client), "127.0.0.1", door.port, film)[0] == stored
        assert len(jobs.listed(door.store)) == stored
        wait_for(lambda: stored or "Rejected an association from 127.0.0.1" in caplog.text)


def test_a_tls_port_takes_nothing_in_the_clear(tmp_path, keys, caplog):
    with receiving(tmp_path, listen={"port": 0, "tls": identity(keys)}) as door:
        assert not dcmtk("echoscu", "127.0.0.1", door.port)[0]
        wait_for(lambda: "check that both ends use TLS" in caplog.text)


def test_a_key_that_does_not_match_is_named(tmp_path, keys):
    config = configured(tmp_path, listen={"tls": identity(keys) | {"key": keys / "other.key"}})
    with pytest.raises(ConfigError, match=r"node\.crt .* key that matches"):
        config.listen.tls.context()


@contextmanager
def storescp(folder, *options):
    require_loopback_only()
    folder.mkdir()
    port = free_port()
    process = subprocess.Popen([program("storescp"), *options, "-od", folder, str(port)], stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: listening(port))
        yield port
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize(
    ("server", "ca", "options", "error"),
    [
        ("pacs", "pacs", {}, None),
        ("other", "other", {"server_name": "other.test"}, None),
        ("other", "other", {}, "IP address mismatch"),
        ("other", "pacs", {}, "its TLS certificate is not trusted"),
        ("pacs", None, {}, "its TLS certificate is not trusted"),
        ("pacs", "pacs", {"certificate": None, "key": None}, ""),
    ],
)
def test_sending(tmp_path, store, keys, server, ca, options, error):
    job, tls = add_results(store), identity(keys) | {"ca": ca and keys / f"{ca}.crt"} | options
    with storescp(tmp_path / "pacs", *as_dcmtk(keys, server)) as port:
        outbox(configured(tmp_path, destinations=[destination(port, tls=tls)]), store).work()
    assert len(list((tmp_path / "pacs").iterdir())) == (3 if error is None else 0)
    assert set(states(store, job).values()) == {"delivered" if error is None else "pending"}
    assert error is None or error in sending.backlogs(store)["PACS"].last_error
