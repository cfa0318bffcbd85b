"""The capture: nothing hidden, and the sides true."""

from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest

from scolio.image.radiograph import Radiograph
from scolio.landmarks.spine import C7_TO_L5, Spine
from scolio.measurements.assessment import Doubt
from scolio.measurements.frontal import assess_spine
from scolionode.outputs.picture import canvas
from scolionode.outputs.picture import film as view
from scolionode.outputs.picture.capture import capture_pixels
from tests.needs import validation_films
from tests.outputs.cases import COMPARISON, SEVERE, STORAGE, STRAIGHT, WARNINGS, case, drawn


def planned(pixels, corners):
    radiograph = Radiograph(pixels, np.eye(3), pixels.shape)
    return view.plan_view(radiograph, assess_spine(Spine(C7_TO_L5[1:], corners), radiograph, "test"))


def assert_nothing_is_hidden(plan):
    drawing = np.zeros((view.ROWS, plan.columns), np.uint8)
    for corners in plan.spine.corners:
        cv2.fillPoly(drawing, [np.round(corners[[0, 1, 3, 2]]).astype(np.int32)], 1)
    for _, pair in plan.lines:
        cv2.polylines(drawing, np.round(pair).astype(np.int32), False, 1, 3)
    boxes = [label.box for label in plan.labels]
    assert len(boxes) == 17 + len(plan.lines)
    for label, box in zip(plan.labels, boxes, strict=True):
        assert min(box.left, box.top, plan.columns - box.right, view.ROWS - box.bottom) >= 0
        assert all(font.width(text) <= box.right - box.left for text, font in label.rows)
        assert not drawing[box.top : box.bottom, box.left : box.right].any(), label.rows
    for a, b in combinations(boxes, 2):
        assert a.right <= b.left or b.right <= a.left or a.bottom <= b.top or b.bottom <= a.top
    assert ((plan.spine.corners > -1) & (plan.spine.corners < (plan.columns, view.ROWS))).all()


def written(monkeypatch, film, comparison=None):
    """Each piece of text on the capture with the x of its anchor. None may run off, or into another."""
    found, areas, draw = {}, [], canvas.Canvas.text

    def note(self, x, y, text, font, colour=canvas.WHITE, align=0):
        left = x - round(align * font.width(text))
        area = self.pixels[y : y + font.height, left : left + font.width(text)]
        assert area.shape[:2] == (font.height, font.width(text)), text
        assert not any(np.shares_memory(area, other) for other in areas), text
        areas.append(area)
        found[text] = x
        draw(self, x, y, text, font, colour, align)

    monkeypatch.setattr(canvas.Canvas, "text", note)
    capture_pixels(film.radiograph, film.assessment, comparison)
    return found


@pytest.mark.parametrize("folder", ["cropped", "full-length"])
def test_no_label_hides_anything_on_real_spines(folder):
    for path, labels in validation_films(folder):
        film = cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_4)
        corners = np.reshape(labels["corners"], (17, 4, 2)) / 4
        assert_nothing_is_hidden(planned(film.astype(np.float32) / 255, corners))


@pytest.mark.parametrize("margins", [((0, 0), (0, 0)), ((300, 1500), (0, 0)), ((0, 0), (1500, 200))])
@pytest.mark.parametrize("tilts", [STRAIGHT, SEVERE], ids=["straight", "severe"])
def test_the_spine_is_large_and_clear_on_films_of_any_shape(tilts, margins):
    film = np.pad(drawn(tilts).pixels.astype(np.float32) / 255, margins)
    plan = planned(film, drawn(tilts).spine.corners + np.array([margins[1][0], margins[0][0]]))
    assert_nothing_is_hidden(plan)
    assert np.ptp(plan.spine.corners[..., 1]) > 0.4 * view.ROWS
    assert plan.cropped == (np.sum(margins) > 0)


def test_an_angle_keeps_off_a_lead_marker():
    film, corners = np.full((1400, 700), 0.2, np.float32), drawn().spine.corners * 14 / 9
    first = planned(film, corners).labels[-1].box
    x, y = (first.left + first.right) // 2 - planned(film, corners).film.left, (first.top + first.bottom) // 2
    film[y - 12 : y + 12, x - 8 : x + 8] = 1
    plan = planned(film, corners)
    box = plan.labels[-1].box
    assert plan.grey[box.top : box.bottom, box.left : box.right].max() < 128


@pytest.mark.parametrize("stored", STORAGE.values(), ids=STORAGE)
def test_it_is_upright_never_mirrored_and_marks_the_sides(monkeypatch, stored):
    film, mirrored = case(**stored), stored.get("mirrored", False)
    assert list(film.results("capture")["capture"].PatientOrientation) == ["R" if mirrored else "L", "F"]
    plan = view.plan_view(film.radiograph, film.assessment)
    shown = cv2.resize(plan.grey[:, plan.film.left : plan.film.right], (60, 150), interpolation=cv2.INTER_AREA)
    expected = cv2.resize(drawn().pixels, (60, 150), interpolation=cv2.INTER_AREA)[:, :: -1 if mirrored else 1]
    assert np.corrcoef(shown.ravel(), expected.ravel())[0, 1] > 0.98
    texts = written(monkeypatch, film)
    assert (texts["R"] > texts["L"]) == mirrored


@pytest.mark.parametrize("doubt", ["no orientation", "not-upright"])
def test_a_side_that_is_in_doubt_is_not_marked(monkeypatch, doubt):
    film = case(PatientOrientation=None) if doubt == "no orientation" else case().refused(doubt)
    assert not film.results("capture")["capture"].PatientOrientation
    assert {"side unknown", "R", "L"} & set(written(monkeypatch, film)) == {"side unknown"}


def test_the_panel_grows_to_say_everything_and_names_no_patient(monkeypatch):
    long = (Doubt("long", "A long warning that goes on. " * 12 + "x" * 90),)
    film = case(PatientOrientation=None).having(warnings=WARNINGS + long, conditions=("supine", "in-brace"))
    texts = written(monkeypatch, film, replace(COMPARISON, level_shift=1))
    expected = {
        "Automated measurement, for review",
        "Supine, in-brace film",
        WARNINGS[0].message,
        "32°",
        "Convex to image left",
        "T5 to T11, apex T8",
        "24° to 32° (+8°)",
        "2021-09-01",
        "Not a certified medical device.",
    }
    assert expected | set(C7_TO_L5[1:]) <= set(texts)
    assert "Possible progression against the automated measurement of 2023-03-01" in " ".join(texts)
    assert "TEST" not in " ".join(texts)


def test_a_refusal_shows_its_reason(monkeypatch):
    film = case().refused()
    assert f"Not measured {film.assessment.reason}" in " ".join(written(monkeypatch, film))


@pytest.mark.parametrize("colour", [canvas.AMBER, canvas.BLUE, canvas.MUTED, canvas.WHITE])
def test_text_stays_clear_in_grey_even_over_white_bone(colour):
    plate = canvas.Canvas(np.full((1, 1, 3), 255, np.uint8))
    plate.darken(canvas.Box(0, 0, 1, 1))
    text, ground = (np.dot(rgb, (0.299, 0.587, 0.114)) / 255 for rgb in (colour, plate.pixels[0, 0]))
    assert (text**2.2 + 0.05) / (ground**2.2 + 0.05) > 4.5
