import re
from contextlib import closing
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from scolionode.config.peers import Source
from scolionode.store import jobs, sending
from scolionode.web.app import page_app
from tests.films import dx
from tests.nodes import finished, running_node, send
from tests.released.files import FIRST, SECOND, unpacked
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
        ({"search": " test-r "}, ["refused"]),
        ({"search": "TEST-S2", "state": "skipped"}, ["skipped"]),
        ({"search": "TEST-S2", "state": "failed"}, []),
        ({"search": "TEST-A", "state": "undelivered"}, ["measured"]),
        ({"search": "%"}, []),
        ({"search": "' OR 1=1 --\0"}, []),
        ({"search": "phantom</i> 0001"}, ["measured"]),
        ({"search": "cut"}, ["failed"]),
    ],
)
def test_search(site, admin, query, states):
    assert listed(admin.get("/", params=query)) == [site.jobs[state].id for state in states]


def test_the_picture_is_the_one_that_the_pacs_gets(site, admin):
    job = site.jobs["measured"]
    (capture,) = (result for result in job.results if result.kind == "capture")
    shown = Image.open(BytesIO(admin.get(f"/studies/{job.study}/picture.png").content))
    assert np.array_equal(shown, dcmread(site.node.store.path(capture.file)).pixel_array)


@pytest.mark.parametrize("path", ["/jobs/999", "/jobs/" + "9" * 30, "/studies/1/picture.png?revision=9", "/nowhere"])
def test_what_is_not_there(admin, path):
    answer = admin.get(path)
    assert (answer.status_code, "Back to the status page" in answer.text) == (404, True)


def test_a_rejected_result_is_shown_and_retried_in_the_users_name(site, admin):
    site.pacs.status = 0xA900
    job = finished(site.node, dx(np.zeros((300, 100), np.uint8), AccessionNumber="TEST-J5"))
    wait_for(lambda: sending.backlogs(site.node.store)["PACS"].rejected == 2)
    assert "PACS has rejected results" in admin.get("/").text
    page = admin.get(f"/jobs/{job.id}").text
    assert page.index("PACS rejected 2 results") < page.index('class="columns"')
    assert 'scolionode_rejected_results{destination="PACS"} 2' in admin.get("/metrics").text
    site.pacs.status = 0
    assert "2 results were queued again" in admin.press(f"/jobs/{job.id}/retry").text
    wait_for(lambda: all(each.state == "delivered" for each in jobs.job(site.node.store, job.id).deliveries))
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
    assert send(site.node.port, dx(pixels(), BodyPartExamined="CHEST", AccessionNumber="TEST-C8")).Status == 0
    assert "Have the sender call" not in admin.get("/").text


def test_measuring_again(site, admin):
    job = site.jobs["refused"]
    assert "was queued again" in admin.press(f"/jobs/{job.id}/rerun").text
    wait_for(lambda: (jobs.job(site.node.store, job.id).finished or 0) > job.finished)
    wait_for(lambda: not sending.backlogs(site.node.store)["PACS"].pending)
    assert site.audited("rerun")[-1].items() >= {"user": "admin", "job": job.id}.items()


def test_only_configured_destinations_can_be_echoed(admin):
    assert "did not answer" in admin.press("/destinations/echo", params={"name": AWAY}).text
    assert admin.press("/destinations/echo", params={"name": "127.0.0.1"}).status_code == 404


def test_a_dropped_dicom_file_is_neither_sent_nor_kept(site, admin):
    film, file = dx(pixels()), BytesIO()
    film.save_as(file, enforce_file_format=True)
    before = jobs.counts(site.node.store)
    answer = admin.press("/measure", files={"film": ("../<b>IM1", file.getvalue())})
    assert "<h1>../&lt;b&gt;IM1</h1>" in answer.text
    assert 'aria-label="Angle matrix"' in answer.text
    assert (jobs.counts(site.node.store), site.pacs.of(film)) == (before, [])
    assert not list((site.node.store.spool / "incoming").iterdir())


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
    wait_for(lambda: not sending.backlogs(site.node.store)["PACS"].pending)
    film.PatientID = "TEST-0002"
    finished(site.node, film)
    wait_for(lambda: not sending.backlogs(site.node.store)["PACS"].pending)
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


@pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda path: path.name)
def test_every_page_opens_on_the_spool_of_each_release(tmp_path, release):
    unpacked(release / "spool", tmp_path)
    node = running_node(tmp_path, web=web())
    with closing(node.store):
        client, known = page_app(node, node.config.web).test_client(), jobs.listed(node.store)
        client.post("/login", data={"user": "admin", "password": PASSWORD})
        reported = [job for job in known if job.report]
        assert reported
        paths = ["/", "/worklist?all", *(f"/jobs/{job.id}" for job in known)]
        paths += [f"/studies/{job.study}{page}" for job in reported for page in ("", "/visits")]
        assert {client.get(path).status_code for path in paths} == {200}
