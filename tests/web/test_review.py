"""A reviewer in Chromium, against one node and Orthanc."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from pydicom import dcmread
from pydicom.uid import Comprehensive3DSRStorage, KeyObjectSelectionDocumentStorage

from scolio.image.reading import read
from scolionode.cli import main
from scolionode.dicom.private_block import read_study
from scolionode.review.marks import Marks
from scolionode.store.worklist import Worklist
from scoliotrain.data.check import checked
from scoliotrain.data.labels import load_films
from tests.films import dx
from tests.nodes import send, settings
from tests.web.browsing import look, sign_in, signed_in
from tests.web.reviewing import Hands, frontal, running_clinic
from tests.web.sites import MARKUP, Client


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    with running_clinic(tmp_path_factory.mktemp("clinic")) as running:
        yield running


@pytest.fixture(scope="module")
def page(browser, clinic):
    with signed_in(browser, clinic.url, "reviewer") as opened:
        yield opened


def blank(rows=900, columns=400):
    return dx(np.full((rows, columns), 90, np.uint8))


def reports_among(instances):
    found = [each for each in instances if each.SOPClassUID == Comprehensive3DSRStorage]
    return sorted(found, key=lambda each: read_study(each).revision)


def test_the_worklist_leads_through_its_studies_with_one_key_each(page, clinic):
    plain = clinic.study(SpecificCharacterSet="ISO_IR 192", PatientName="TEST^ZOË ŁÅNG", StationName="TEST ROOM")
    refused = clinic.study(blank(), PatientName=f"TEST^{MARKUP[:40]}", StationName="TEST ROOM")
    order = [each.id for each in Worklist(clinic.node.spool).waiting(99)]
    assert (plain.urgent, order.index(refused.id) < order.index(plain.id)) == (False, True)
    page.goto("/worklist")
    look(page, "worklist")
    for words in ("zoe lang", "ÅN", plain.accession[3:].lower(), f"{plain.patient_id[-6:]} ZOË"):
        page.get_by_role("searchbox").fill(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator("tr[data-link] a")).to_have_text(["TEST, ZOË ŁÅNG"])
    page.goto(f"/link?study={plain.study_uid}")
    automated, following = clinic.report(plain), Worklist(clinic.node.spool).after(plain, "reviewer")
    assert [each for each in clinic.pacs.received if each.StudyInstanceUID == plain.study_uid] == []
    Hands(page).approve()
    assert page.url.endswith(f"/studies/{following}/review")

    signed = clinic.report(plain)
    assert (signed.revision, signed.review.verdict, signed.author.name) == (2, "approved", "Test Reviewer")
    assert signed.films[0].curves == automated.films[0].curves
    assert clinic.node.spool.report(plain.id, 1) == automated
    archived = clinic.archived(plain)
    first, second = reports_among(archived)
    assert second.VerificationFlag == "VERIFIED"
    assert "Reviewer" in str(second.VerifyingObserverSequence[0].VerifyingObserverName)
    assert first.SOPInstanceUID in str(second.PredecessorDocumentsSequence[0])
    (note,) = (each for each in archived if each.SOPClassUID == KeyObjectSelectionDocumentStorage)
    assert first.SOPInstanceUID in str(note)
    assert [each.SOPInstanceUID for each in clinic.pacs.of(second)] == [second.SOPInstanceUID]
    assert clinic.audited("reviewed")[-1].items() >= {"user": "reviewer", "study": plain.id, "revision": 2}.items()

    hands = Hands(page, refused)
    hands.keys("x")
    page.get_by_label("Reason").fill("Not a spine")
    with page.expect_navigation():
        hands.keys("Enter")
    assert "Not a spine" in read_study(reports_among(clinic.archived(refused))[-1]).impression
    page.goto("/quality")
    expect(page.locator("tr", has_text="TEST ROOM").locator("td.number")).to_have_text(
        ["2", "50%", "0%", "50%", "\u2013"]
    )
    look(page, "quality")
    with Client(clinic.url) as prober:
        assert 'months_ago="0",unit="TEST ROOM",verdict="rejected"} 1.0' in prober.get("/metrics").text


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
    clinic.node.rerun(clinic.node.spool.films(study.id)[0].id, "admin")
    assert clinic.node.wait_idle(120)
    assert clinic.report(study).films[0].curves == signed.films[0].curves

    later = clinic.study(PatientID=study.patient_id, StudyDate="20250301")
    comparison = clinic.report(later).comparison
    assert comparison.curves[1].prior_cobb == pytest.approx(dragged[1], abs=0.1)
    page.goto(f"/studies/{later.id}")
    expect(page.locator("section", has=page.get_by_role("heading", name="Comparison"))).to_contain_text(
        comparison.summary
    )
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == clinic.report(later).impression
    with page.expect_download() as download:
        page.get_by_role("link", name="Download PDF").click()
    assert Path(download.value.path()).read_bytes().startswith(b"%PDF")
    look(page, "study")
    page.get_by_role("link", name="Visits").click()
    expect(page.get_by_label("Trend").locator("circle")).to_have_count(2)
    look(page, "visits")


def test_levels_curves_and_what_the_header_said(page, clinic):
    study = clinic.study()
    automated, hands = clinic.report(study).films[0], Hands(page, study)
    count, ends = len(automated.vertebrae), hands.ends()
    hands.click("T8-upper-0")
    hands.keys("u")
    assert hands.ends()[2] == "T8"
    hands.keys("z", "]")
    assert hands.ends()[2] == f"T{int(ends[2][1:]) + 1}"
    hands.keys("z")
    hands.choose("Pairs of ribs", "13")
    hands.keys("Escape", "i")
    hands.click("L5-lower-1")
    hands.keys("Delete", "z")
    page.get_by_role("button", name="Remove this curve").first.click()
    assert len(hands.angles()) == len(automated.curves) - 1
    hands.keys("c")
    assert len(hands.angles()) == len(automated.curves)
    page.get_by_role("button", name="Remove this curve").first.click()
    hands.choose("Patient's left is on", "Image left")
    hands.choose("Posture", "Supine")
    page.get_by_label("Never use as a prior").check()
    hands.button("Calibrate")
    hands.drag((20, 100), (20, 500))
    page.keyboard.type("200")
    hands.keys("Escape")

    hands.drag("T7-lower-0", by=(0, -40))
    expect(page.locator("#problem")).to_contain_text("The lower endplate of T7 crosses its upper one")
    with page.expect_response("**/approve") as refusal:
        hands.keys("a")
    assert refusal.value.status == 422
    expect(page.locator("#approve")).to_be_enabled()
    hands.keys("z")
    hands.approve()

    film = clinic.report(study).films[0]
    assert (len(film.vertebrae), film.vertebrae[-6].level) == (count + 1, "T13")
    assert [curve.cobb for curve in film.curves] == pytest.approx([c.cobb for c in automated.curves[1:]], abs=0.02)
    assert {film.curves[0].convexity, automated.curves[1].convexity} == {"left", "right"}
    assert (film.posture, film.never_prior) == ("supine", True)
    assert film.frame.patient_spacing == pytest.approx(0.5, rel=0.01)
    assert read_study(reports_among(clinic.archived(study))[-1]).films[0].vertebrae == film.vertebrae


def test_refused_films_are_measured_by_hand(page, clinic):
    study = clinic.study(blank(4000, 1600), blank())
    hands, half = Hands(page, study), clinic.report(study).films[0].frame.shape[0] / 2
    hands.keys("m")
    hands.drag((100, half), (700, half - 600 * np.tan(np.radians(10))))
    hands.drag((700, half + 400 + 600 * np.tan(np.radians(20))), (100, half + 400))
    with page.expect_response("**&full") as full:
        hands.keys(*"++++")
    assert full.value.headers["x-columns"] == "1600"

    hands.keys("2")
    hands.button("Draw a vertebra")
    hands.drag((150, 500), (250, 500), film=1)
    hands.drag((250, 555), (150, 555), film=1)
    hands.keys("i", "i", "i", "i")
    hands.choose("View", "Lateral")
    expect(page.locator("#problem")).to_contain_text("Film 2")
    hands.choose("Patient faces", "Image right")
    hands.button("Place S1")
    hands.drag((150, 570), (240, 660), film=1)
    hands.button("Femoral heads")
    hands.click((175, 800), film=1)
    hands.click((215, 800), film=1)
    expect(page.locator("#numbers")).to_contain_text("Pelvic incidence")
    hands.keys("0")
    slope = page.locator("#numbers tr", has_text="Sacral slope")
    expect(slope).to_contain_text("45°")
    hands.drag("S1-1", by=(0, -30), film=1, release=False)
    expect(slope).not_to_contain_text("45°")
    page.mouse.up()
    hands.keys("z")
    look(page, "editor-by-hand")
    hands.approve()

    first, second = read_study(reports_among(clinic.archived(study))[-1]).films
    assert first.max_cobb == pytest.approx(30, abs=0.6)
    assert second.measurement("pelvic-incidence").value == pytest.approx(45, abs=1)


def test_the_second_of_two_reviewers_is_told_and_loses_nothing(browser, page, clinic):
    study = clinic.study()
    mine = Hands(page, study)
    mine.drag("lever-0-0", by=(0, 15))
    mine.wait()
    angles = mine.angles()
    with signed_in(browser, clinic.url, "admin") as other:
        theirs = Hands(other, study)
        expect(other.locator("#others")).to_have_text("Also being corrected by Test Reviewer.")
        theirs.approve()
    mine.keys("a")
    expect(page.locator("#conflict")).to_contain_text("admin has approved this study since you began")
    assert clinic.report(study).author.name == "admin"
    look(page, "editor-conflict")

    page.context.clear_cookies()
    mine.drag("lever-1-0", by=(0, 15))
    sign_in(page, "reviewer")
    mine.wait()
    assert [now == then for now, then in zip(mine.angles()[:2], angles, strict=False)] == [True, False]
    with page.expect_navigation():
        mine.button("Go on with mine")
    mine.approve()
    report = clinic.report(study)
    assert (report.revision, report.films[0].curves[0].cobb) == (3, pytest.approx(angles[0], abs=0.051))


def saved_by_ohif(study, film, turn):
    """OHIF's own file, made to be about this film, with the far end of one line moved down by `turn` pixels."""
    report = dcmread(Path(__file__).with_name("saved-by-ohif.dcm"))
    report.StudyInstanceUID, report.PatientID = study.study_uid, study.patient_id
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
    assert hands.angles() == pytest.approx([film.curves[0].cobb, angle, film.curves[2].cobb], abs=0.07)
    hands.approve()
    assert clinic.report(study).films[0].curves[1].cobb == pytest.approx(angle, abs=0.01)
    assert send(clinic.node.port, report).Status == 0
    assert clinic.node.spool.study(study.id).review == "corrected"


def test_a_deleted_film_is_fetched_again_and_exported_without_its_patient(page, clinic, tmp_path):
    study = clinic.study()
    assert clinic.node.wait_idle(120)
    for held in (False, True):
        while clinic.node.spool.delete_files(np.inf, held=held):
            pass
    assert not clinic.node.spool.films(study.id)[0].has_film
    hands = Hands(page, study)
    assert clinic.audited("refetched")[-1]["study"] == study.id
    assert clinic.node.wait_idle(120)
    hands.drag("lever-1-0", by=(0, 15))
    hands.approve()

    (tmp_path / "node.yaml").write_text(json.dumps(settings(clinic.node.spool.folder.parent)))
    command = ["export-reviewed", "--config", str(tmp_path / "node.yaml"), str(tmp_path / "out")]
    for _ in range(2):
        assert "holds 1 reviewed film." in CliRunner().invoke(main, command, catch_exceptions=False).output
    text = (tmp_path / "out/labels.json").read_text()
    ((name, labels),) = json.loads(text).items()
    assert study.patient_id not in text
    assert np.allclose(labels["corners"], Marks.of(clinic.report(study).films[0]).vertebrae)
    assert (labels["view"], labels["heart"], labels["levels"][-1]) == ("frontal", "right", "L5")
    assert np.corrcoef(read(tmp_path / "out" / name).pixels.ravel(), frontal().pixels.ravel())[0, 1] > 0.99
    # A random alias decides the film's split, so it is read here and not through `train --check`.
    ((film, _),) = checked(load_films(tmp_path / "out"), "Checking")
    assert list(film.levels) == labels["levels"]


def test_links_and_drafts_that_make_no_sense_get_a_sentence(clinic):
    first, second = (clinic.study(blank(), AccessionNumber="TEST-TWICE") for _ in range(2))
    with Client(clinic.url) as client:
        client.sign_in(user="viewer")
        assert client.get(f"/link?study={first.study_uid}").url.endswith(f"/studies/{first.id}")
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
