import html
import re
import tarfile
from contextlib import closing
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from pydicom import dcmread

from scolionode.config.peers import Source
from scolionode.monitoring.health import Echo, Health
from scolionode.monitoring.turned_away import TurnedAway
from scolionode.store import Backlog
from scolionode.web import pages
from scolionode.web.app import page_app
from tests.films import dx
from tests.nodes import finished, running_node, send
from tests.servers import wait_for
from tests.web.sites import AWAY, PASSWORD, pixels, web


def listed(answer):
    assert answer.ok
    return [int(number) for number in re.findall(r'href="/jobs/(\d+)"', answer.text)]


def test_each_state_shows_its_reason(site, admin):
    for state in ("skipped", "refused", "failed"):
        job = site.jobs[state]
        words = re.split("['\"<>&]", job.reason)[0]
        assert words in admin.get("/", params={"state": state}).text
        assert words in admin.get(f"/jobs/{job.id}").text
    assert site.audited("viewed")[-1]["job"] == job.id


@pytest.mark.parametrize(
    ("query", "states"),
    [
        ({"accession": " test-r "}, ["refused"]),
        ({"accession": "TEST-S2", "state": "skipped"}, ["skipped"]),
        ({"accession": "TEST-S2", "state": "failed"}, []),
        ({"accession": "TEST-A", "state": "undelivered"}, ["measured"]),
        ({"accession": "%"}, []),
        ({"accession": "' OR 1=1 --\0"}, []),
        ({"before": "2"}, ["measured"]),
        ({"before": "-" + "9" * 30}, []),
    ],
)
def test_search(site, admin, query, states):
    assert listed(admin.get("/", params=query)) == [site.jobs[state].id for state in states]


def test_pages_reach_every_job_once(site, admin, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_SIZE", 2)
    seen, link = [], [None, "/"]
    while link:
        answer = admin.get(link[1])
        seen += listed(answer)
        link = re.search(r'href="(.+?)">Older', answer.text)
    assert seen == [job.id for job in site.node.spool.jobs()]


def test_the_overlay_is_the_capture_that_the_pacs_gets(site, admin):
    job = site.jobs["measured"]
    (capture,) = (result for result in job.results if result.kind == "capture")
    shown = Image.open(BytesIO(admin.get(f"/jobs/{job.id}/overlay.png").content))
    assert np.array_equal(shown, dcmread(capture.path).pixel_array)


@pytest.mark.parametrize("path", ["/jobs/999", "/jobs/" + "9" * 30, "/jobs/2/overlay.png", "/nowhere"])
def test_what_is_not_there(admin, path):
    answer = admin.get(path)
    assert (answer.status_code, "Back to the status page" in answer.text) == (404, True)


def test_a_rejected_result_is_shown_and_retried_in_the_users_name(site, admin):
    site.pacs.status = 0xA900
    job = finished(site.node, dx(np.zeros((300, 100), np.uint8), AccessionNumber="TEST-J5"))
    wait_for(lambda: site.node.spool.backlogs()["PACS"].rejected == 2)
    assert "PACS has rejected results" in admin.get("/").text
    page = admin.get(f"/jobs/{job.id}").text
    assert page.index("PACS rejected 2 results") < page.index('class="film"')
    assert 'scolionode_rejected_results{destination="PACS"} 2' in admin.get("/metrics").text
    site.pacs.status = 0
    assert "2 results were queued again" in admin.press(f"/jobs/{job.id}/retry").text
    wait_for(lambda: all(each.state == "delivered" for each in site.node.spool.job(job.id).deliveries))
    assert "queued again" not in admin.get("/").text
    assert site.audited("retry")[-1].items() >= {"user": "admin", "job": job.id}.items()


def test_a_sender_that_is_turned_away_is_named_with_the_cause(site, admin):
    assert send(site.node.port, dx(pixels()), calling="<b>ROUTER") is None
    assert send(site.node.port, dx(pixels()), calling="<b>ROUTER") is None
    assert send(site.node.port, dx(pixels()), called="ELSEWHERE") is None
    page = admin.get("/").text
    assert "&lt;b&gt;ROUTER at 127.0.0.1 was turned away: its AE title is not among" in page
    assert 'data-label="Times">2<' in page
    assert "Have the sender call SCOLIO." in page

    (added,) = yaml.safe_load(html.unescape(re.search("<pre>(.*?)</pre>", page, re.S)[1]))
    config = site.node.config
    cured = config.model_copy(update={"sources": (*config.sources, Source(**added))})
    assert [sender.cause for sender in TurnedAway(site.node.audit.folder).senders(cured)] == ["called-ae"]


@pytest.mark.parametrize(
    ("delivered", "echo", "concerns"),
    [
        (None, None, ["PACS has not been reached yet. Echo tests it."]),
        (None, Echo(2, None), []),
        (1, Echo(2, "refused"), ["PACS did not answer the last Echo: refused."]),
        (3, Echo(2, "refused"), []),
    ],
)
def test_healthy_means_that_each_destination_answered_when_last_tried(delivered, echo, concerns):
    health = Health([], 0, None, {"PACS": Backlog(last_delivered_at=delivered)}, 2**40)
    assert health.concerns({"PACS": echo} if echo else {}, []) == concerns


def test_measuring_again(site, admin):
    job = site.jobs["refused"]
    assert "was queued again" in admin.press(f"/jobs/{job.id}/rerun").text
    wait_for(lambda: (site.node.spool.job(job.id).finished or 0) > job.finished)
    wait_for(lambda: not site.node.spool.next_delivery("PACS"))
    assert site.audited("rerun")[-1].items() >= {"user": "admin", "job": job.id}.items()


def test_only_configured_destinations_can_be_echoed(admin):
    assert "did not answer" in admin.press("/destinations/echo", params={"name": AWAY}).text
    assert admin.press("/destinations/echo", params={"name": "127.0.0.1"}).status_code == 404


def test_a_dropped_dicom_file_is_neither_sent_nor_kept(site, admin):
    film, file = dx(pixels()), BytesIO()
    film.save_as(file, enforce_file_format=True)
    before = site.node.spool.counts()
    answer = admin.press("/measure", files={"film": ("../<b>IM1", file.getvalue())})
    assert "<h1>../&lt;b&gt;IM1</h1>" in answer.text
    assert 'aria-label="Angle matrix"' in answer.text
    assert (site.node.spool.counts(), site.pacs.of(film)) == (before, [])
    assert not list((site.node.spool.folder / "incoming").iterdir())


@pytest.mark.parametrize(
    ("files", "status", "message"),
    [
        ({"film": ("notes.txt", b"no picture")}, 422, "notes.txt was not measured. "),
        ({"film": ("empty.dcm", b"")}, 422, "empty.dcm was not measured. "),
        ({"film": ("", b"")}, 400, "Choose a file."),
    ],
)
def test_a_bad_upload_gets_one_line(admin, files, status, message):
    answer = admin.press("/measure", files=files)
    assert (answer.status_code, message in answer.text) == (status, True)


def test_an_upload_after_the_session_has_ended_leads_to_the_login(stranger):
    assert stranger.post("/measure", files={"film": ("film", bytes(2**21))}).url.endswith("/login")


def test_results_under_a_wrong_patient_are_shown_until_an_admin_has_removed_them(site, admin):
    film = dx(np.zeros((300, 100), np.uint8), AccessionNumber="TEST-W7")
    wrong = finished(site.node, film)
    wait_for(lambda: not site.node.spool.next_delivery("PACS"))
    film.PatientID = "TEST-0002"
    finished(site.node, film)
    wait_for(lambda: not site.node.spool.next_delivery("PACS"))
    assert f"The film of job {wrong.id} came again" in admin.get("/").text
    assert "scolionode_misfiled_studies 1" in admin.get("/metrics").text
    assert "Do not use this report" in admin.get(f"/studies/{wrong.study}").text
    assert admin.get(f"/studies/{wrong.study}/review").status_code == 410
    assert "came again under" not in admin.press(f"/studies/{wrong.study}/dismiss").text


def test_a_dropped_file_gets_no_side_when_a_source_is_not_trusted(site, admin, monkeypatch):
    doubting = site.node.config.model_copy(update={"sources": (Source(ae_title="PACS", trust_orientation=False),)})
    monkeypatch.setattr(site.node, "config", doubting)
    file = BytesIO()
    dx(pixels()).save_as(file, enforce_file_format=True)
    assert "convex to image left" in admin.press("/measure", files={"film": ("IM1", file.getvalue())}).text


def test_every_page_opens_on_a_spool_of_the_first_release(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "released" / "spool.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    node = running_node(tmp_path, web=web())
    with closing(node.spool):
        client, jobs = page_app(node, node.config.web).test_client(), node.spool.jobs()
        client.post("/login", data={"user": "admin", "password": PASSWORD})
        reported = [job for job in jobs if job.report]
        assert reported
        paths = ["/", "/worklist?all", *(f"/jobs/{job.id}" for job in jobs)]
        paths += [f"/studies/{job.study}{page}" for job in reported for page in ("", "/visits")]
        assert {client.get(path).status_code for path in paths} == {200}
        assert "An earlier version" in client.get(f"/studies/{reported[0].study}/review").text
