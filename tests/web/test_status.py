"""What the status page tells an admin, and what comes of doing as it says."""

import errno
import html
import re
from io import BytesIO

import pytest

from scolionode.config.loading import load
from scolionode.config.peers import Destination
from scolionode.config.schema import Listen
from scolionode.monitoring.health import Echo, Health
from scolionode.setup.starter import write_starter
from scolionode.store import publishing, reading
from scolionode.store.errors import StoreError
from scolionode.store.records import Backlog
from scolionode.store.storage import Folder
from scolionode.transport.access import identify
from scolionode.transport.peers import Answer, Caller
from tests.nodes import destination
from tests.service.drawn import film
from tests.service.rig import Pacs
from tests.web.desk import visit, words

SITES = """\
sources:
  - ae_title: PACS
    addresses: [10.0.1.5]
    send_to: [north]
    trust_orientation: false
  - {ae_title: ROUTER, addresses: [10.0.2.5], send_to: [south]}
destinations:
  - {name: north, ae_title: NORTH, host: 127.0.0.1, port: 1}
  - {name: south, ae_title: SOUTH, host: 127.0.0.1, port: 1}
"""


@pytest.fixture(autouse=True)
def room(monkeypatch):
    """The free bytes of the spool's disk, whatever this machine has."""
    free = [2**40]
    monkeypatch.setattr(Folder, "free_bytes", lambda _: free[0])
    return free


def state(desk):
    return re.search("<h1>(.*?)</h1>", desk.admin.get("/").text)[1]


def turn_away(desk, calling, address, called="SCOLIO"):
    desk.rig.workers.journal.rejected(identify(desk.rig.config, calling, called, address))


def offered(desk):
    return [html.unescape(each) for each in re.findall("<pre>(.*?)</pre>", desk.admin.get("/").text, re.S)]


def pasted(path, lines):
    changed = path.with_name("changed.yaml")
    changed.write_text(path.read_text().replace("sources:\n", f"sources:\n{lines}"))
    return load(changed)


def peers(config):
    return config.model_dump(include={"sources", "destinations"}, exclude_unset=True)


@pytest.mark.parametrize(
    ("calling", "address"),
    [("ROUTER", "10.0.0.9"), ("PACS", "10.0.0.6"), ('#"<b>: NO', "::ffff:10.0.0.9"), ("0123", "fe80::1%eth0")],
)
def test_the_lines_for_a_sender_fit_the_file_that_init_writes(desk, tmp_path, calling, address):
    path, pacs = tmp_path / "init" / "node.yaml", Destination(ae_title="PACS", host="127.0.0.1", port=1)
    write_starter(path, Listen(), pacs, tmp_path / "spool", senders=["10.0.0.5"])
    desk.restart(**peers(load(path)))
    turn_away(desk, calling, address)
    assert state(desk) == "Needs attention"
    (lines,) = offered(desk)
    desk.restart(**peers(pasted(path, lines)))
    assert isinstance(identify(desk.rig.config, calling, "SCOLIO", address), Caller)
    assert isinstance(identify(desk.rig.config, "PACS", "SCOLIO", "10.0.0.5"), Caller)
    assert desk.rig.config.source(calling, "10.0.0.77") is None
    assert (state(desk), offered(desk)) == ("Healthy", [])


@pytest.mark.parametrize(
    ("calling", "sites"), [("PACS", [(("north",), False)]), ("NEW", [(("north",), False), (("south",), True)])]
)
def test_the_lines_keep_sites_apart(make_desk, tmp_path, calling, sites):
    (path := tmp_path / "node.yaml").write_text(SITES)
    desk = make_desk(**peers(load(path)))
    turn_away(desk, calling, "10.0.1.6")
    added = [pasted(path, lines).source(calling, "10.0.1.6") for lines in offered(desk)]
    assert [(source.send_to, source.trust_orientation) for source in added] == sites
    assert "Only if it is of the site whose results go to north:" in desk.read("/")


@pytest.mark.parametrize("calling", ["", "BACK\\SLASH", "RÖNTGEN"])
def test_no_lines_are_offered_for_an_ae_title_that_the_file_cannot_hold(desk, calling):
    turn_away(desk, calling, "10.0.0.9")
    assert offered(desk) == [] and "Give the sender a valid AE title" in desk.read("/")


def test_a_new_node_is_healthy_and_so_is_one_whose_faults_are_cured(desk, room):
    assert state(desk) == "Healthy" and "None yet Echo tests it" in desk.read("/")
    turn_away(desk, "PACS", "0.0.0.0", called="ELSEWHERE")
    assert state(desk) == "Needs attention" and "Have the sender call SCOLIO." in desk.read("/")
    desk.rig.send(film())
    assert state(desk) == "Healthy"

    room[0] = 1000
    assert desk.rig.intake.submit(film(), desk.rig.config.sources[0]).code == 0xA700
    assert state(desk) == "Not ready"
    room[0] = 2**40
    assert state(desk) == "Healthy" and "have the sender send its films again" in desk.read("/")

    turn_away(desk, "SCANNER", "10.0.0.9")
    assert "Healthy" in desk.press("/senders/dismiss", calling="SCANNER", address="10.0.0.9")
    turn_away(desk, "SCANNER", "10.0.0.9")
    assert state(desk) == "Needs attention"


@pytest.mark.parametrize(
    ("delivered", "echo", "concerns"),
    [(None, Echo(2, True), []), (1, Echo(2, False), ["PACS did not answer the last Echo."]), (3, Echo(2, False), [])],
)
def test_healthy_means_that_each_destination_answered_when_last_tried(delivered, echo, concerns):
    health = Health([], 0, None, {"PACS": Backlog(last_delivered_at=delivered)}, 2**40)
    assert health.concerns({"PACS": echo}, []) == concerns


def test_results_for_a_removed_destination_are_not_said_to_be_queued_and_can_be_discarded(desk):
    desk.rig.ris.faults = ["down"] * 9
    desk.rig.receive(film()), desk.rig.work(), desk.rig.deliver()
    desk.restart(destinations=[destination(1)])
    said = desk.press("/jobs/1/retry")
    assert "Nothing can be sent to RIS, which has left the configuration." in said and "queued again" not in said
    assert "Results wait for RIS, which has left the configuration" in desk.read("/")
    assert desk.admin.press("/destinations/discard", params={"name": "PACS"}).status_code == 404
    assert "1 result was discarded. Healthy" in desk.press("/destinations/discard", name="RIS")


def test_an_archive_that_takes_no_rejection_notes_is_named_once_with_no_alarm(make_desk):
    desk = make_desk(peers={"PACS": Pacs(takes_notes=False)}, destinations=[destination(1)])
    for sent in (film(), film(PatientID="TEST-2")):
        study = desk.rig.send(sent)
        desk.rig.approve(sent)
    assert (state(desk), desk.read("/").count("It takes no rejection notes")) == ("Healthy", 1)
    assert desk.listed("/", state="undelivered") == [] and "Retry" not in desk.read("/jobs/2")
    assert "Rejection note Declined It keeps the earlier results" in desk.read(f"/studies/{study.id}")


def test_a_refusal_is_shown_in_the_peers_own_words(desk, monkeypatch):
    monkeypatch.setattr(desk.rig.ris, "take", lambda _: Answer("it answered AE", peer_words="<b>No such order"))
    study = desk.rig.send(film())
    for path in ("/", "/jobs/1", f"/studies/{study.id}"):
        assert "It said: <b>No such order" in desk.read(path)


def test_each_kind_of_alert_leads_to_a_page_that_explains_it(desk):
    rig, moved, earlier, signed = desk.rig, film(PatientID="TEST-2"), visit(2023), visit(2024, 32)
    rig.send(moved), rig.send(moved, PatientID="TEST-3")
    rig.send(earlier), rig.send(signed), rig.approve(signed), rig.reject(earlier)
    rig.receive(film(PatientID="TEST-4")), rig.step()
    lease = publishing.take(rig.store, background=False)
    publishing.fail(rig.store, lease, reading.snapshot(rig.store, lease.subject), for_good=True)
    alerts = reading.alerts(rig.store)
    assert [alert.cause for alert in alerts] == ["misfiled", "withdrawn-fact", "no-results"]
    links = re.findall(r'href="([^"]+)">Open ', desk.admin.get("/").text)
    for link, said in zip(links, ("must not be used", "is out of date", "could not be made"), strict=True):
        assert said in desk.read(link)
    for alert in alerts:
        assert alert.text in desk.read("/")
        assert alert.text not in desk.press(f"/studies/{alert.study}/dismiss")
    assert state(desk) == "Healthy"


def test_an_upload_that_finds_no_room_is_told_of_the_disk(desk, room, monkeypatch):
    def upload():
        answer = desk.admin.press("/measure", files={"film": ("IM1", BytesIO(bytes(20_000)))})
        return answer.status_code, words(answer)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    room[0] = 1000
    assert "disk is nearly full" in desk.read("/measure")
    status, page = upload()
    assert status == 413 and "disk is nearly full" in page and "large" not in page
    room[0] = 2**40
    monkeypatch.setattr("scolionode.store.storage.Incoming.write", full)
    status, page = upload()
    assert status == 503 and "No space left on device" in page


def test_the_pages_open_while_the_storage_is_away_and_say_why_while_the_database_is(desk, monkeypatch):
    def away(*_):
        raise StoreError("Cannot use the database: the disk is full; make room on it")

    study = desk.rig.send(film())
    paths = ["/", "/worklist", "/jobs/1", f"/studies/{study.id}", f"/studies/{study.id}/visits"]
    for method in ("free_bytes", "identity", "path"):
        monkeypatch.setattr(Folder, method, away)
    assert state(desk) == "Not ready" and all(desk.read(path) for path in paths)
    assert "scolionode_queue_films 0" in desk.admin.get("/metrics").text
    monkeypatch.setattr(desk.rig.store.database, "writing", away)
    for answer in map(desk.admin.get, paths):
        assert answer.status_code == 503 and "the disk is full; make room on it" in words(answer)
