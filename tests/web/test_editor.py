"""The editor in Chromium. The phantoms' own landmarks stand in for the networks'."""

import errno
import json
from unittest.mock import patch

import numpy as np
import pytest
from playwright.sync_api import expect

from scolionode.review.marks import Marks
from scolionode.store import drafts, publishing, reading, worklist
from tests.films import dx
from tests.nodes import send
from tests.web.browsing import look, sign_in, signed_in
from tests.web.reviewing import LEVELS_UNCERTAIN, Hands, blank, frontal, lateral_film, quick_clinic
from tests.web.sites import Client

ANGLE_LABELS = """() => Konva.stages[0].find(".angle").map((label) => label.getClientRect())
  .map(({ x, width }) => [x, Konva.stages[0].width() - x - width])"""
PRESS_AGAIN_WHEN_SHOWN = """() => void (window.told = new Promise((done) => new MutationObserver((_, observer) => {
  observer.disconnect();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true }));
  done(document.getElementById("hint").textContent);
}).observe(document.body, { subtree: true, attributeFilter: ["data-loaded"] })))"""
WOULD_WARN = """() => !dispatchEvent(new Event("beforeunload", { cancelable: true }))"""


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    with quick_clinic(tmp_path_factory.mktemp("clinic")) as running:
        yield running


@pytest.fixture(scope="module")
def page(browser, clinic):
    with signed_in(browser, clinic.url, "reviewer") as opened:
        yield opened


@pytest.fixture(scope="module")
def colleague(browser, clinic):
    with signed_in(browser, clinic.url, "admin") as opened:
        yield opened


def look_at_both_widths(page, name):
    look(page, name)
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_timeout(100)
    look(page, f"{name}-phone")
    page.set_viewport_size({"width": 1440, "height": 900})


def test_two_reviewers_work_is_joined(page, colleague, clinic):
    study = clinic.study()
    mine = Hands(page, study)
    mine.drag("lever-0-0", by=(0, 15))
    mine.wait()
    theirs = Hands(colleague, study)
    theirs.sees("others", "Also being corrected by Test Reviewer.")
    theirs.drag("lever-2-1", by=(0, 15))
    theirs.choose("Risser grade", "3")
    theirs.field("Comment").fill("Theirs")
    theirs.keys("Enter")
    both = [*mine.angles()[:2], theirs.angles()[2]]
    theirs.approve()
    mine.press_approve()
    mine.sees("conflict", "Test Admin has corrected this study since you began")
    look(page, "editor-conflict")

    page.context.clear_cookies()
    mine.choose("Posture", "Supine")
    sign_in(page, "reviewer")
    mine.wait()
    mine.reopen("Go on with mine")
    assert mine.angles() == both
    mine.approve()
    report = clinic.report(study)
    assert (report.revision, report.risser, report.comment, report.films[0].posture) == (3, 3, "Theirs", "supine")
    assert [curve.cobb for curve in report.films[0].curves] == pytest.approx(both, abs=0.051)


def test_a_second_window_neither_overwrites_nor_signs_away_a_newer_draft(page, clinic):
    study = clinic.study()
    first = Hands(page, study)
    first.choose("Risser grade", "2")
    first.choose("Pairs of ribs", "13")
    first.wait()
    with page.context.new_page() as other:
        second = Hands(other, study)
        second.choose("Risser grade", "4")
        second.wait()
    newer = drafts.of(clinic.node.store, study.id)
    first.press_approve()
    first.sees("conflict", "another window")
    first.choose("Posture", "Sitting")
    first.sees("conflict", "joins the changes")
    assert (drafts.of(clinic.node.store, study.id), clinic.report(study).review) == (newer, None)
    first.reopen("Go on with mine")
    names = "Risser grade", "Posture", "Pairs of ribs"
    assert [first.field(name).input_value() for name in names] == ["4", "sitting", "13"]


def test_an_edit_is_sent_again_when_the_node_is_back(page, clinic):
    study = clinic.study()
    hands = Hands(page, study)
    page.route("**/draft", lambda route: route.abort())
    hands.choose("Risser grade", "1")
    hands.sees("problem", "The node does not answer")
    assert page.evaluate(WOULD_WARN)
    page.unroute("**/draft")
    hands.sees("saved", "Draft saved")
    assert not page.evaluate(WOULD_WARN)
    assert '"risser":1' in drafts.of(clinic.node.store, study.id)["reviewer"]

    hands.button("Discard")
    hands.wait()
    assert (drafts.of(clinic.node.store, study.id), hands.field("Risser grade").input_value()) == ({}, "")
    hands.keys("z")
    hands.wait()
    assert hands.field("Risser grade").input_value() == "1"


def test_a_draft_of_the_last_release_opens_on_what_was_signed_since(page, colleague, clinic):
    study = clinic.study()
    theirs = Hands(colleague, study)
    theirs.choose("Risser grade", "3")
    theirs.approve()
    film = clinic.report(study).films[0]
    later = {"rejected", "instrumented", "below_s1", "points"}
    marks = Marks.of(film).changed(posture="supine").model_dump(exclude=later) | {"heads": []}
    old = {"version": 1, "based_on": 1, "author": "Test Reviewer", "films": {film.uid: marks}, "risser": None}
    drafts.save(clinic.node.store, study.id, 1, json.dumps(old | {"comment": "Old"}), replacing=None, user="reviewer")
    hands = Hands(page, study)
    hands.sees("news", "Test Admin has approved this study since you began")
    hands.approve()
    report = clinic.report(study)
    assert (report.risser, report.comment, report.films[0].posture) == (3, "Old", "supine")


def test_renaming_levels_loses_no_endplate(page, clinic):
    study = clinic.study()
    hands, before = Hands(page, study), Marks.of(clinic.report(study).films[0])
    ends = hands.ends()
    hands.keys("]", "]")
    assert hands.ends()[0] == f"T{int(ends[0][1:]) + 2}"
    hands.keys("[", "[")
    hands.wait()
    assert (hands.ends()[:4], hands.screen("s1-0").tolist()) == (ends[:4], pytest.approx(hands.screen(before.s1[0])))
    hands.keys("[")
    hands.sees("hint", "What was S1 is now L5")
    hands.keys("]")
    hands.approve()
    after = Marks.of(clinic.report(study).films[0])
    assert (after.vertebrae, after.s1) == (before.vertebrae, before.s1)


def test_levels_curves_and_what_the_header_said(page, clinic):
    study = clinic.study()
    automated, hands = clinic.report(study).films[0], Hands(page, study)
    hands.click("plate-8-0-0")
    hands.keys("u")
    assert hands.ends()[2] == "T8"
    hands.keys("z")
    hands.choose("Pairs of ribs", "13")
    hands.keys("i")
    hands.click("plate-18-1-1")
    hands.keys("Delete", "z")
    page.get_by_role("button", name="Remove this curve").first.click()
    assert len(hands.angles()) == len(automated.curves) - 1
    hands.keys("c")
    assert len(hands.angles()) == len(automated.curves)
    page.get_by_role("button", name="Remove this curve").first.click()
    hands.choose("Patient's left is on", "Image left")
    hands.choose("Posture", "Supine")
    page.get_by_label("Never use as a prior").check()

    hands.drag("plate-6-1-0", by=(0, -40))
    hands.sees("problem", "The lower endplate of T6 crosses its upper one")
    hands.press_approve()
    expect(page.locator("#approve")).to_be_enabled()
    assert clinic.report(study).review is None
    hands.keys("z")
    hands.approve()

    film = clinic.report(study).films[0]
    assert (len(film.vertebrae), film.vertebrae[-6].level) == (len(automated.vertebrae) + 1, "T13")
    assert [curve.cobb for curve in film.curves] == pytest.approx([c.cobb for c in automated.curves[1:]], abs=0.02)
    assert {film.curves[0].convexity, automated.curves[1].convexity} == {"left", "right"}
    assert (film.posture, film.never_prior) == ("supine", True)


def test_refused_films_are_measured_by_hand_in_their_own_view(page, clinic):
    study = clinic.study(blank(4000, 1600), lateral_film(np.full((900, 400), 90, np.uint8)))
    films = clinic.report(study).films
    large, side = sorted(range(2), key=lambda index: -films[index].frame.shape[0])
    hands, half = Hands(page, study), films[large].frame.shape[0] / 2
    hands.keys(str(large + 1), "m")
    hands.sees("hint", "Set the film's view first")
    hands.choose("View", "Frontal")
    hands.keys("m")
    hands.drag((100, half), (700, half - 600 * np.tan(np.radians(10))), film=large)
    hands.press_approve()
    hands.sees("hint", "Finish this first")
    hands.click((700, half + 400 + 600 * np.tan(np.radians(20))), film=large)
    hands.click((100, half + 400), film=large)
    with page.expect_response("**&full") as full:
        hands.keys(*"++++")
    assert full.value.headers["x-columns"] == "1600"

    hands.keys(str(side + 1), "m")
    hands.sees("hint", "needs a frontal film")
    assert hands.field("View").input_value() == "lateral"
    hands.button("Draw a vertebra")
    hands.drag((150, 500), (250, 500), film=side)
    hands.drag((250, 555), (150, 555), film=side)
    hands.keys("i", "i", "i", "i")
    hands.sees("problem", f"Film {side + 1}")
    hands.choose("Patient faces", "Image right")
    hands.keys("s")
    hands.drag((150, 570), (240, 660), film=side)
    hands.button("Femoral heads")
    hands.click((175, 800), film=side)
    hands.click((215, 800), film=side)
    slope = page.locator("#numbers tr", has_text="Sacral slope")
    expect(slope).to_contain_text("45°")
    hands.drag("s1-1", by=(0, -30), film=side, release=False)
    expect(slope).not_to_contain_text("45°")
    page.mouse.up()
    hands.keys("z", "0")
    look(page, "editor-by-hand")
    hands.approve()

    films = clinic.report(study).films
    assert films[large].max_cobb == pytest.approx(30, abs=0.6)
    assert films[side].measurement("pelvic-incidence").value == pytest.approx(45, abs=1)


def test_a_ruler_is_questioned_signed_shown_again_and_removed(page, clinic):
    study = clinic.study()
    hands = Hands(page, study)
    hands.button("Calibrate")
    hands.drag((20, 100), (20, 800))
    page.keyboard.type("2000\n")
    hands.sees("problem", "By the header it is 280 mm")
    page.get_by_label("The header's spacing is wrong").check()
    expect(page.locator("#problem")).to_be_hidden()
    page.get_by_label("Ruler in mm").clear()
    page.keyboard.type("350\n")
    hands.keys("z")
    expect(page.get_by_label("Ruler in mm")).to_have_value("2000")
    hands.keys("y")
    hands.button("Find curves again")
    hands.wait()
    hands.sees("summary", "off by one")
    hands.approve()
    film = clinic.report(study).films[0]
    assert (film.frame.patient_spacing, film.warnings) == (pytest.approx(0.5, rel=0.01), (LEVELS_UNCERTAIN,))

    hands = Hands(page, study)
    assert hands.screen("ruler-1") == pytest.approx(hands.screen((20, 800)), abs=2)
    hands.button("Remove the ruler")
    hands.approve()
    assert clinic.report(study).films[0].frame == clinic.report(study, 1).films[0].frame


def test_a_rejected_film_shows_its_reason_and_stays_rejected_until_that_is_taken_back(page, clinic):
    study = clinic.study()
    Hands(page, study).reject("Wrong levels")
    clinic.study(lateral_film(), StudyInstanceUID=study.filing.study_uid, PatientID=study.patient.id)
    hands, films = Hands(page, study), reading.snapshot(clinic.node.store, study.id).films
    rejected = [film.facts.rejection for film in films].index("Wrong levels")
    hands.keys(str(rejected + 1), "ArrowDown", "ArrowLeft", "]", "0")
    hands.sees("rejected", "Wrong levels")
    hands.sees("outdated", "A film has come since it was signed")
    assert (hands.angles(), page.evaluate(ANGLE_LABELS)) == ([], [])
    look_at_both_widths(page, "editor-rejected")
    hands.approve()
    assert (clinic.report(study).films[rejected].reason, clinic.report(study).main_film) == ("Wrong levels", None)

    hands = Hands(page, study)
    hands.keys(str(rejected + 1))
    hands.button("Take the rejection back")
    hands.approve()
    assert clinic.report(study).films[rejected].curves[0].cobb == clinic.report(study, 1).films[0].curves[0].cobb


def test_a_study_that_moved_to_another_patient_is_signed_with_one_key(page, clinic):
    film = dx(frontal().pixels)
    hands = Hands(page, clinic.study(film))
    hands.drag("lever-1-0", by=(0, 15))
    hands.keys("r", "2")
    angles = hands.angles()
    hands.approve()
    film.PatientID = "TEST-MOVED"
    assert send(clinic.node.port, film).Status == 0
    assert clinic.node.wait_idle(120)
    (moved,) = worklist.search(clinic.node.store, "TEST-MOVED", 9)
    hands = Hands(page, moved)
    hands.sees("moved", "signed under another patient")
    hands.approve()
    report = clinic.report(moved)
    assert ([curve.cobb for curve in report.films[0].curves], report.risser) == (pytest.approx(angles, abs=0.051), 2)


def test_the_keyboard_alone_does_everything(page, clinic):
    study = clinic.study(dx(frontal().pixels), lateral_film())
    hands, main = Hands(page, study), clinic.report(study).main_film
    fitted = hands.screen("s1-0", main)
    hands.choose("Risser grade", "3")
    hands.keys(str(main + 1), "ArrowUp", "0")
    assert (hands.field("Risser grade").input_value(), page.locator("#chosen").text_content()) == ("3", "S1")
    hands.keys("r")
    assert np.ptp([hands.screen((x, 0), main)[0] for x in (0, 100)]) > 200
    look(page, "editor-crests")
    hands.keys("5", "z", "y", "t", *"Seen", "Enter")
    assert hands.screen("s1-0", main) == pytest.approx(fitted)

    hands.keys("d", "k", "Control+ArrowLeft")
    assert hands.screen("s1-0", main) - fitted == pytest.approx((60, 0))
    hands.keys("0")
    assert [float(hands.field(name).input_value()) for name in ("Brightness", "Contrast")] == [0.47, 0.2]
    hands.keys("w")
    assert hands.field("Brightness").input_value() == "0.5"

    hands.keys("ArrowLeft", "p", "p", *["ArrowLeft"] * 9, "Enter", *["ArrowRight"] * 18, "ArrowUp", "Enter")
    hands.keys("ArrowUp", "Shift+ArrowUp")
    hands.field("Lumbar vertebrae").focus()
    hands.keys("Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "Tab", "ArrowUp", "Escape")
    hands.approve()
    report = clinic.report(study)
    film, points = report.films[main], report.films[main].points
    assert (report.risser, report.comment, film.instrumented.upper, film.instrumented.lower) == (5, "Seen", "T3", "L4")
    across, up = np.subtract(points["iliac-crest-right"], points["iliac-crest-left"])
    assert up / across == pytest.approx(-12 / 180, abs=0.001)


def test_the_earlier_film_shows_the_same_vertebra_at_any_zoom(page, clinic):
    before = clinic.study(dx(frontal(700).pixels), StudyDate="20230301")
    study = clinic.study(dx(frontal().pixels), lateral_film(), PatientID=before.patient.id)
    hands, main = Hands(page, study), clinic.report(study).main_film
    look_at_both_widths(page, "editor-earlier")

    def apart():
        return [(hands.screen(at, main) - hands.screen(at, "frontal"))[1] for at in ("plate-5-0-0", "plate-12-1-1")]

    assert apart() == pytest.approx([0, 0], abs=2)
    page.mouse.move(*(start := hands.screen("plate-8-0-0", "frontal")))
    for _ in range(6):
        page.mouse.wheel(0, -100)
    hands.drag("plate-8-0-0", by=(0, 100), film="frontal")
    assert hands.screen("plate-8-0-0", main)[1] == pytest.approx(start[1] + 100, abs=5)
    assert apart() == pytest.approx([0, 0], abs=5)
    look(page, "editor-earlier-zoomed")
    hands.keys("e")
    expect(page.locator("#earlier")).to_be_hidden()

    hands.keys("0")
    for _ in range(12):
        hands.keys("Control+ArrowRight")
        hands.screen("s1-0", main)
        assert all(min(margins) >= 0 or min(margins) < -50 for margins in page.evaluate(ANGLE_LABELS))


def test_the_next_study_is_fetched_ahead_and_a_failed_signature_is_told(page, clinic):
    study, _ = clinic.study(PatientName="TEST^UNSIGNED"), clinic.study()
    page.goto("/quality")
    with page.expect_response(lambda each: "/pixels" in each.url and f"/studies/{study.id}/" not in each.url) as ahead:
        hands = Hands(page, study)
    following = ahead.value.url.partition("/films/")[0]
    with patch.object(publishing, "sign", side_effect=OSError(errno.ENOSPC, "No space left on device")):
        hands.press_approve()
        hands.sees("outcomes", "The study of TEST, UNSIGNED may not have been signed")
    hands.sees("outcomes", "space")
    assert (page.url, clinic.report(study).review) == (f"{following}/review", None)
    views = [each for each in clinic.audited("viewed") if following.endswith(f"/{each['study']}")]
    assert any(each.get("ahead") for each in views)
    look(page, "editor-unsigned")
    page.get_by_role("link", name="Go back and sign it again").click()

    hands.wait()
    page.evaluate(PRESS_AGAIN_WHEN_SHOWN)
    hands.approve()
    assert page.evaluate("told").startswith("This study has only just opened")
    assert (page.url, clinic.audited("reviewed")[-1]["study"]) == (f"{following}/review", study.id)
    hands.keys("n")
    expect(page).not_to_have_url(f"{following}/review")


def test_a_user_without_a_name_keeps_drafts_and_cannot_sign(browser, clinic):
    study = clinic.study(blank())
    with signed_in(browser, clinic.url, "nameless") as page:
        hands = Hands(page, study)
        hands.choose("Risser grade", "0")
        hands.sees("saved", "Draft saved")
        expect(page.get_by_text("Signing needs your name")).to_be_visible()
        expect(page.locator("#approve")).to_be_disabled()
    with Client(clinic.url) as client:
        client.sign_in(user="nameless")
        for action in ("approve", "reject"):
            body = {"based_on": 1, "comment": "Why"}
            answer = client.post(f"/studies/{study.id}/{action}", json=body, headers={"X-Token": client.token()})
            assert (answer.status_code, "needs your name" in answer.json()["error"]) == (403, True)
