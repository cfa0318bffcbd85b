"""Audit lines into a real rsyslog."""

import json
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from scolionode.config.monitoring import SyslogSettings
from scolionode.service.metrics import Metrics
from scolionode.service.syslog_sender import SyslogSender
from scolionode.setup.store_checks import check_store
from scolionode.store import audit_feed
from scolionode.store.opening import open_store
from tests.needs import program, require
from tests.nodes import running_node, send
from tests.servers import free_port, listening, wait_for
from tests.service.parts import configured, scrap

CONFIGURATION = """
global(DefaultNetstreamDriverCAFile="{keys}/node.crt" DefaultNetstreamDriverCertFile="{keys}/pacs.crt"
       DefaultNetstreamDriverKeyFile="{keys}/pacs.key" maxMessageSize="64k")
module(load="imudp")
module(load="imtcp" {driver})
input(type="imudp" address="127.0.0.1" port="{port}")
input(type="imtcp" address="127.0.0.1" port="{port}")
template(name="parts" type="string" string="%app-name% %syslogfacility%.%syslogseverity-text% %msgid% %msg%\\n")
if $app-name == "scolionode" then action(type="omfile" file="{folder}/messages" template="parts")
"""
TLS = 'StreamDriver.Name="ossl" StreamDriver.Mode="1" StreamDriver.AuthMode="x509/certvalid"'


@contextmanager
def rsyslog(folder, keys, port, tls=False):
    """Gives a function that reads the messages so far, each as its three fields and its audit line."""
    require(not tls or any(Path("/usr/lib").glob("*/rsyslog/lmnsd_ossl.so")), "the package rsyslog-openssl")
    (folder / "rsyslog.conf").write_text(CONFIGURATION.format(keys=keys, port=port, folder=folder, driver=TLS * tls))
    (folder / "messages").touch()
    with subprocess.Popen([program("rsyslogd"), "-n", "-f", folder / "rsyslog.conf", "-i", "NONE"]) as server:
        try:
            wait_for(lambda: listening(port))
            yield lambda: [line.split(" ", 3) for line in (folder / "messages").read_text().split("\n")[:-1]]
        finally:
            server.terminate()


def sender(store, port, **keys):
    return SyslogSender(SyslogSettings(host="127.0.0.1", port=port, **keys), store, Metrics(()))


@pytest.mark.parametrize("way", ["tcp", "udp", "tls"])
def test_a_line_arrives_as_it_stands_in_the_files(store, tmp_path, keys, way):
    tls = {"ca": keys / "pacs.crt", "certificate": keys / "node.crt", "key": keys / "node.key"}
    with rsyslog(tmp_path, keys, port := free_port(), way == "tls") as messages:
        store.audit("sign-in", user="Zoë\n<13>1 - forged")
        store.audit("listed", studies=list(range(100_000, 100_200)))
        sender(store, port, **({"tls": tls} if way == "tls" else {"protocol": way})).work()
        wait_for(lambda: len(messages()) == 2)
    lines = next(store.spool.glob("audit/*.jsonl")).read_text().splitlines()
    assert messages() == [["scolionode", "13.info", json.loads(line)["event"], line] for line in lines]
    assert audit_feed.waiting(store) == 0


def test_lines_wait_out_an_outage_and_two_nodes_send_each_once_in_order(tmp_path, keys, either_store, caplog):
    config, port = configured(tmp_path, **either_store), free_port()
    with closing(open_store(config, "first")) as first, closing(open_store(config, "second")) as second:
        senders = [sender(first, port), sender(second, port)]
        for job in range(250):
            (first, second)[job % 2].audit("rerun", job=job)
        senders[0].work(), senders[0].work()
        assert caplog.messages == ["Audit lines wait for the syslog server: Connection refused"]
        assert audit_feed.waiting(second) == 250
        with rsyslog(tmp_path, keys, port) as messages:
            for each in senders:
                each.thread.start()
            wait_for(lambda: not audit_feed.waiting(first) and len(messages()) >= 250)
            for each in senders:
                each.stop(0), each.thread.join()
    assert [json.loads(line)["job"] for *_, line in messages()] == list(range(250))


def test_a_server_that_refuses_the_node_loses_no_line(store, tmp_path, keys):
    store.audit("sign-out")
    with rsyslog(tmp_path, keys, port := free_port(), tls=True):
        for tls in (None, {"ca": keys / "other.crt"}, {"ca": keys / "pacs.crt"}):
            sender(store, port, tls=tls).work()
            assert audit_feed.waiting(store) == 1, tls


def test_a_node_sends_its_lines_and_check_tries_the_server(tmp_path, keys):
    syslog = {"host": "127.0.0.1", "port": free_port()}
    assert [line.verdict for line in check_store(configured(tmp_path, syslog=syslog))] == ["FAIL"]
    with rsyslog(tmp_path, keys, syslog["port"]) as messages, running_node(tmp_path, syslog=syslog) as node:
        assert [line.verdict for line in check_store(node.config)] == ["ok"]
        assert send(node.port, scrap()).Status == 0
        wait_for(lambda: "reported" in [event for _, _, event, _ in messages()])
    assert "TEST" not in str(messages())
