"""A reviewer in Chromium, against one node with the shipped model and Orthanc."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from pydicom import dcmread
from pydicom.uid import (
    Comprehensive3DSRStorage,
    KeyObjectSelectionDocumentStorage,
    SecondaryCaptureImageStorage,
    generate_uid,
)

from scolio.image.reading import read
from scolionode.cli import main
from scolionode.dicom.private_block import read_study
from scolionode.review.marks import Marks
from scolionode.store import jobs, reading, retention
from scoliotrain.data.check import checked
from scoliotrain.data.labels import load_films
from tests.films import dx
from tests.nodes import send, settings
from tests.web.browsing import look, signed_in
from tests.web.reviewing import Hands, blank, frontal, running_clinic
from tests.web.sites import MARKUP, Client


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    with running_clinic(tmp_path_factory.mktemp("clinic")) as running:
        yield running


@pytest.fixture(scope="module")
def page(browser, clinic):
    with signed_in(browser, clinic.url, "reviewer") as opened:
        yield opened


def reports_among(instances):
    found = [each for each in instances if each.SOPClassUID == Comprehensive3DSRStorage]
    return sorted(found, key=lambda each: read_study(each).revision)


def test_a_signed_report_replaces_the_automated_one_in_the_pacs(page, clinic):
    plain, refused = clinic.study(), clinic.study(blank(), PatientName=f"TEST^{MARKUP[:40]}")
    page.goto(f"/link?study={plain.filing.study_uid}")
    automated = clinic.report(plain)
    assert clinic.pacs.received == []
    Hands(page).approve()
    assert page.url.endswith(f"/studies/{refused.id}/review")

    signed = clinic.report(plain)
    assert (signed.revision, signed.review.verdict, signed.author.name) == (2, "approved", "Test Reviewer")
    assert signed.films[0].curves == automated.films[0].curves
    assert clinic.report(plain, 1) == automated
    archived = clinic.archived(plain)
    first, second = reports_among(archived)
    assert second.VerificationFlag == "VERIFIED"
    assert "Reviewer" in str(second.VerifyingObserverSequence[0].VerifyingObserverName)
    assert first.SOPInstanceUID in str(second.PredecessorDocumentsSequence[0])
    (note,) = (each for each in archived if each.SOPClassUID == KeyObjectSelectionDocumentStorage)
    assert first.SOPInstanceUID in str(note)
    assert [each.SOPInstanceUID for each in clinic.pacs.of(second)] == [second.SOPInstanceUID]
    assert clinic.audited("reviewed")[-1].items() >= {"user": "reviewer", "study": plain.id, "revision": 2}.items()

    Hands(page).reject("Not a spine")
    assert page.url.endswith("/worklist")
    assert "Not a spine" in read_study(reports_among(clinic.archived(refused))[-1]).impression


def test_a_dragged_endplate_is_saved_as_shown_and_becomes_next_years_prior(page, clinic):
    film = dx(frontal().pixels)
    study = clinic.study(film)
    hands = Hands(page, study)
    before = hands.angles()
    assert before == pytest.approx([curve.cobb for curve in clinic.report(study).films[0].curves], abs=0.07)
    hands.drag("lever-1-0", by=(0, -6), release=False)
    assert hands.angles()[1] != before[1]
    page.mouse.up()
    dragged = hands.angles()
    hands.keys("ArrowLeft", "ArrowLeft")
    assert abs(hands.angles()[1] - dragged[1]) == pytest.approx(1, abs=0.11)
    hands.keys("z", "Control+z")
    assert hands.angles() == dragged
    hands.button("Reset")
    assert hands.angles() == before
    hands.keys("z")
    hands.choose("Risser grade", "2")
    page.get_by_label("Comment").fill("Checked by a test")
    hands.wait()
    page.reload()
    hands.wait()
    assert hands.angles() == dragged
    look(page, "editor")
    hands.approve()

    signed = read_study(reports_among(clinic.archived(study))[-1])
    assert [curve.cobb for curve in signed.films[0].curves] == pytest.approx(dragged, abs=0.051)
    assert (signed.review.verdict, signed.review.risser, signed.review.comment) == ("corrected", 2, "Checked by a test")
    assert send(clinic.node.port, film).Status == 0
    assert clinic.node.wait_idle(120)
    jobs.rerun(clinic.node.store, reading.snapshot(clinic.node.store, study.id).films[0].job, user="admin")
    assert clinic.node.wait_idle(120)
    assert clinic.report(study).films[0].curves == signed.films[0].curves

    later = clinic.study(PatientID=study.patient.id, StudyDate="20250301")
    comparison = clinic.report(later).comparison
    assert comparison.curves[1].prior_cobb == pytest.approx(dragged[1], abs=0.1)


def saved_by_ohif(study, film, turn):
    """OHIF's own file, made to be about this film, with the far end of one line moved down by `turn` pixels."""
    report = dcmread(Path(__file__).with_name("saved-by-ohif.dcm"))
    report.StudyInstanceUID, report.PatientID = study.filing.study_uid, study.patient.id
    lines = [np.array(each.lines) + 0.5 for each in film.measurements if each.name == "cobb"]
    lines[1][0, 1, 1] += turn
    points = iter(lines)
    for element in report.iterall():
        if element.keyword == "GraphicData":
            element.value = next(points).ravel().tolist()
        elif element.keyword == "ReferencedSOPInstanceUID":
            element.value = film.uid
    upper, lower = (complex(*np.diff(line, axis=0)[0]) for line in lines[1])
    return report, abs(np.angle(upper / lower, deg=True))


def test_a_line_moved_in_ohif_becomes_a_draft_once(page, clinic):
    study = clinic.study()
    film = clinic.report(study).films[0]
    report, angle = saved_by_ohif(study, film, 12)
    assert send(clinic.node.port, report).Status == 0
    assert clinic.report(study).revision == 1
    hands = Hands(page, study)
    expect(page.get_by_text("Cobb lines were moved in a viewer")).to_be_visible()
    assert hands.angles() == pytest.approx([film.curves[0].cobb, angle, *(c.cobb for c in film.curves[2:])], abs=0.07)
    hands.approve()
    assert clinic.report(study).films[0].curves[1].cobb == pytest.approx(angle, abs=0.01)
    assert send(clinic.node.port, report).Status == 0
    assert reading.study(clinic.node.store, study.id).review == "corrected"

    again, _ = saved_by_ohif(study, film, -12)
    again.SOPInstanceUID = again.file_meta.MediaStorageSOPInstanceUID = generate_uid()
    assert send(clinic.node.port, again).Status == 0
    hands = Hands(page, study)
    hands.reopen("Discard the viewer's lines")
    assert hands.angles()[1] == pytest.approx(angle, abs=0.07)
    assert reading.study(clinic.node.store, study.id).review == "corrected"


def expire_files(clinic):
    assert clinic.node.wait_idle(120)
    while retention.expire(clinic.node.store, retention.Cutoffs(np.inf, np.inf, 0, 0))[0]:
        pass


def test_a_deleted_film_is_fetched_again_to_be_shown_and_signed(page, clinic):
    study = clinic.study()
    expire_files(clinic)
    assert not reading.snapshot(clinic.node.store, study.id).films[0].file
    hands = Hands(page, study)
    assert study.id in [each["study"] for each in clinic.audited("refetched")]
    hands.drag("lever-1-0", by=(0, 15))
    expire_files(clinic)
    hands.approve()
    pictures = [each for each in clinic.archived(study) if each.SOPClassUID == SecondaryCaptureImageStorage]
    automated, signed = sorted(pictures, key=lambda each: (each.ContentDate, each.ContentTime))
    assert signed.pixel_array.mean() == pytest.approx(automated.pixel_array.mean(), rel=0.2)


def test_a_corrected_film_is_exported_without_its_patient(page, clinic, tmp_path):
    study = clinic.study()
    hands = Hands(page, study)
    hands.drag("lever-1-0", by=(0, 25))
    hands.approve()
    (tmp_path / "node.yaml").write_text(json.dumps(settings(clinic.node.store.spool.parent)))
    command = ["export-reviewed", "--config", str(tmp_path / "node.yaml"), str(tmp_path / "out")]
    first, second = (CliRunner().invoke(main, command, catch_exceptions=False).output for _ in range(2))
    assert first == second
    text = (tmp_path / "out/labels.json").read_text()
    corners = Marks.of(clinic.report(study).films[0]).vertebrae
    ((name, labels),) = (each for each in json.loads(text).items() if np.allclose(each[1]["corners"], corners))
    assert study.patient.id not in text
    assert (labels["view"], labels["heart"], labels["levels"][-1]) == ("frontal", "right", "L5")
    assert np.corrcoef(read(tmp_path / "out" / name).pixels.ravel(), frontal().pixels.ravel())[0, 1] > 0.99
    # A random alias decides the film's split, so it is read here and not through `train --check`.
    (film, _), *_ = checked(load_films(tmp_path / "out"), "Checking")
    assert list(film.levels) == labels["levels"]


def test_links_and_drafts_that_make_no_sense_get_a_sentence(clinic):
    first, second = (clinic.study(blank(), AccessionNumber="TEST-TWICE") for _ in range(2))
    with Client(clinic.url) as client:
        client.sign_in(user="viewer")
        assert client.get(f"/link?study={first.filing.study_uid}").url.endswith(f"/studies/{first.id}")
        assert client.get(f"/studies/{first.id}/review").status_code == 403
        assert "fits 2 reports" in client.get("/link?accession=test-twice").text
        assert "has no report of this study" in client.get("/link?accession=TEST-TWI").text
        for text in ('"', 'a"b" OR *', "%%%", "\0", "NEAR(a b)"):
            assert "No study matches" in client.get("/worklist", params={"search": f"{text} zzz"}).text
        client.sign_in(user="reviewer")
        for action, draft, words in (
            ("approve", {"based_on": 1, "risser": 9}, "(risser): Input should be less than or equal to 5"),
            ("reject", {"based_on": 1, "comment": " "}, "Say why"),
        ):
            answer = client.post(f"/studies/{second.id}/{action}", json=draft, headers={"X-Token": client.token()})
            assert (answer.status_code, words in answer.json()["error"]) == (422, True)
