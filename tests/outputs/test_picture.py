"""The picture: nothing hidden, and the sides true."""

from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest

from scolio.image.radiograph import Radiograph
from scolio.image.reading import read
from scolio.landmarks.landmarks import Landmarks
from scolio.landmarks.spine import C7_TO_L5, Spine
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from scolio.report.assembly import assemble
from scolio.report.study import Author
from scolionode.outputs import drawing
from scolionode.outputs.picture import canvas
from scolionode.outputs.picture import film as view
from scolionode.outputs.picture.crests import crest_pixels
from scolionode.outputs.picture.sheet import film_views
from scolionode.outputs.results import EarlierFilm, FilmImage, draw_report
from scolionode.outputs.typefaces import NO_FONT
from tests.needs import validation_films
from tests.outputs.cases import (
    COMPARISON,
    DOUBLE_CURVE,
    REFUSAL,
    REVIEWER,
    SEVERE,
    STORAGE,
    STRAIGHT,
    WARNINGS,
    Case,
    case,
    drawn,
    four_films,
    lateral,
)
from tests.report.studies import changed, double
from tests.report.studies import report as derived


def planned(pixels, corners):
    radiograph = Radiograph(pixels, np.eye(3), pixels.shape)
    film = measure_film(Landmarks("frontal", Spine(C7_TO_L5[1:], corners)), Frame.of(radiograph))
    return film_views(assemble([film], "test"), [FilmImage(None, radiograph)])[0]


def assert_nothing_is_hidden(plan):
    ink = np.zeros((view.ROWS, plan.columns), np.uint8)
    for corners in plan.spine.corners:
        cv2.fillPoly(ink, [np.round(corners[[0, 1, 3, 2]]).astype(np.int32)], 1)
    cv2.polylines(ink, [np.round(line).astype(np.int32) for line, _ in plan.lines], False, 1, 3)
    boxes = [label.box for label in plan.labels]
    assert len(boxes) == len(plan.spine.levels) + len(plan.drawing.marks)
    for label, box in zip(plan.labels, boxes, strict=True):
        assert min(box.left, box.top, plan.columns - box.right, view.ROWS - box.bottom) >= 0
        assert all(font.width(text) <= box.right - box.left for text, font in label.rows)
        assert not ink[box.top : box.bottom, box.left : box.right].any(), label.rows
    for a, b in combinations(boxes, 2):
        assert a.right <= b.left or b.right <= a.left or a.bottom <= b.top or b.bottom <= a.top
    assert ((plan.endplates > -1) & (plan.endplates < (plan.columns, view.ROWS))).all()


class Texts(dict):
    whole = ""


def written(monkeypatch, film, report=None, earlier=None, **options):
    """Each piece of text on the picture with the x of its anchor. None may run off, or into another."""
    found, areas, draw = Texts(), [], canvas.Canvas.text

    def note(self, x, y, text, font, colour=canvas.WHITE, align=0):
        left = x - round(align * font.width(text))
        area = self.pixels[y : y + font.height, left : left + font.width(text)]
        assert area.shape[:2] == (font.height, font.width(text)), text
        assert not any(np.shares_memory(area, other) for other in areas), text
        areas.append(area)
        found[text], found.whole = x, f"{found.whole} {text}"
        draw(self, x, y, text, font, colour, align)

    with monkeypatch.context() as patch:
        patch.setattr(canvas.Canvas, "text", note)
        draw_report(report or film.report(**options), film.sources, earlier=earlier)
    return found


@pytest.mark.parametrize("folder", ["cropped", "full-length"])
def test_no_label_hides_anything_on_real_spines(folder):
    for path, labels in validation_films(folder):
        film = cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_4)
        corners = np.reshape(labels["corners"], (17, 4, 2)) / 4
        assert_nothing_is_hidden(planned(film.astype(np.float32) / 255, corners))


def test_no_label_hides_anything_on_real_lateral_films():
    for path, labels in validation_films("lateral"):
        film = cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_4)
        radiograph = Radiograph(film.astype(np.float32) / 255, np.eye(3), film.shape, spacing=1.2)
        back, front = np.array(labels["s1_upper"]) / 4
        points = {"s1-left": back, "s1-right": front, "hip-axis": (back + front) / 2 + (22, 75)}
        spine = Spine(C7_TO_L5, np.array(labels["corners"][-18:]) / 4)
        report = assemble([measure_film(Landmarks("lateral", spine, points, "right"), Frame.of(radiograph))], "test")
        assert_nothing_is_hidden(film_views(report, [FilmImage(None, radiograph)])[0])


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
    plan = film_views(film.report(), film.sources)[0]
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
    long = (FilmWarning("long", "A long warning that goes on. " * 12 + "x" * 90),)
    film = case(PatientOrientation=None).having(warnings=WARNINGS + long, posture="in-brace")
    texts = written(monkeypatch, film, comparison=COMPARISON)
    expected = {
        "Automated measurement, for review",
        "Frontal, in brace",
        "Caution: check before use",
        "32°",
        "Thoracic, convex to image left",
        "T5 to T11, apex T8 · major",
        "Possible progression since 2023-03-01",
        "Thoracic 24° to 32°",
        "Not a certified medical device.",
    }
    assert expected | set(C7_TO_L5[1:]) <= set(texts)
    assert all(sentence in texts.whole for sentence in (COMPARISON.summary, WARNINGS[1].message))
    assert "TEST" not in texts.whole


def test_a_refusal_shows_its_reason(monkeypatch):
    film = case().refused()
    assert f"Not measured. {REFUSAL}" in written(monkeypatch, film).whole


def test_a_study_shows_its_films_side_by_side_with_one_table(monkeypatch):
    study = four_films()
    study = Case(study.sources[::-1], study.films[::-1])
    report = study.report()
    views = film_views(report, study.sources)
    titles = ["Frontal, standing", "Lateral, standing", "Bending to the left", "Bending to the right"]
    assert [each.drawing.title for each in views] == titles
    for each in views:
        assert_nothing_is_hidden(each)
    assert {mark.measurement for each in views[2:] for mark in each.drawing.marks} == {
        each.basis for each in report.measurements
    }
    texts = written(monkeypatch, study)
    short = [each for index in (2, 3) for each in report.films[index].measurements if each.brief]
    for each in (*short, *report.measurements, report.findings[0]):
        assert {each.label, each.text} <= set(texts)


def test_films_of_one_kind_are_told_apart(monkeypatch):
    assert {"Lateral (1)", "LATERAL (1)", "Lateral (2)", "LATERAL (2)"} <= set(
        written(monkeypatch, lateral() + lateral())
    )


def test_it_says_what_is_cut_off_or_skipped(monkeypatch):
    skipped = FilmReport(status="skipped", reason="It is a part.", reason_code="part-of-whole")
    parts = Case((FilmImage(case().source),) * 2, (skipped,) * 2)
    texts = written(monkeypatch, case(levels=slice(6, None)) + lateral(hips=False) + parts)
    assert any(text.startswith("at least ") and text.endswith("°") for text in texts)
    assert "2 films were skipped. It is a part." in texts


def test_a_reviewed_picture_says_so_and_a_withdrawn_one_has_no_number(monkeypatch):
    film = case()
    reviewed = written(monkeypatch, film, verdict="approved", comment="Agreed.")
    assert f"Reviewed and approved on 2024-03-02 by {REVIEWER.name}" in reviewed.whole
    assert "Agreed." in reviewed and "for review" not in reviewed.whole
    withdrawn = written(monkeypatch, film, verdict="rejected", comment="Wrong levels.", comparison=COMPARISON)
    assert "The automated result is withdrawn: Wrong levels." in withdrawn.whole
    assert "°" not in withdrawn.whole and "T5" not in withdrawn.whole
    assert NO_FONT in written(monkeypatch, film, verdict="approved", author=Author("person", "試験")).whole


def test_lines_are_never_drawn_on_pixels_that_they_do_not_belong_to(monkeypatch):
    film = case()
    for radiograph in (None, case(turns=2).radiograph):
        texts = written(monkeypatch, replace(film, sources=(FilmImage(film.source, radiograph),)))
        assert {"outline only", "32°"} <= set(texts)


def test_a_film_that_was_put_right_is_shown_so():
    film = case()
    wrong = replace(film.radiograph, pixels=1 - np.rot90(film.radiograph.pixels, 2))
    frame = Frame.of(wrong.corrected(2, True), 2, True)
    mended = Case((FilmImage(None, wrong),), (measure_film(film.film.landmarks(), frame),))
    shown, expected = (film_views(each.report(), each.sources)[0].grey for each in (mended, film))
    assert np.abs(shown.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("colour", [drawing.AMBER, drawing.BLUE, *drawing.OTHERS, canvas.MUTED, canvas.WHITE])
def test_text_stays_clear_in_grey_even_over_white_bone(colour):
    plate = canvas.Canvas(np.full((1, 1, 3), 255, np.uint8))
    plate.darken(canvas.Box(0, 0, 1, 1))
    text, ground = (np.dot(rgb, (0.299, 0.587, 0.114)) / 255 for rgb in (colour, plate.pixels[0, 0]))
    assert (text**2.2 + 0.05) / (ground**2.2 + 0.05) > 4.5


def test_the_earlier_film_stands_beside_todays_under_a_banner_with_or_without_its_pixels(monkeypatch):
    then, now = case(tuple(0.75 * tilt for tilt in DOUBLE_CURVE)), case()
    report = derived(then.film, then.film, now.film)
    smaller = FilmImage(then.source, read(then.source, longest=450))
    for image, pixels in ((smaller, True), (FilmImage(), False)):
        earlier = EarlierFilm(then.film, image)
        views = film_views(report, now.sources, earlier)
        assert [(each.drawing.title, each.grey is not None) for each in views] == [
            ("Frontal", True),
            ("Earlier: 2025-01-01", pixels),
        ]
        assert_nothing_is_hidden(views[1])
        assert [mark.value for mark in views[1].drawing.marks if mark.pen == drawing.MAJOR] == ["24°"]
        texts = written(monkeypatch, now, report, earlier)
        assert {"Female, 13 years", "VISITS", "2024-01-01", "2026-01-01", "Right thoracic", "24°"} <= set(texts)
    banner = np.asarray(draw_report(report, now.sources))[:100]
    assert (banner == canvas.RED).all(axis=-1).mean() > 0.7
    assert not (np.asarray(draw_report(derived(now.film, now.film), now.sources)) == canvas.RED).all(axis=-1).any()


def test_many_visits_with_a_brace_and_surgery_fit_the_table_and_the_plot(monkeypatch):
    visits = [double(angle, 20) for angle in range(20, 56, 4)]
    visits[3:4] = [double(22, 14, posture="in-brace")]
    report = derived(*visits, changed(double(20, 12), rods=("T4", "L1")))
    texts = written(monkeypatch, Case((FilmImage(),), report.films), report)
    assert {"Brace", "Surgery", "2017-01-01", "2026-01-01 after surgery", "T4 to L1"} <= set(texts)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"age": 17.9}, "Risser has not been graded."), ({"age": 12, "risser": 2}, "Risser 2."), ({"age": 18}, None)],
)
def test_a_child_gets_the_iliac_crests(monkeypatch, options, words):
    texts = written(monkeypatch, case(), **options)
    assert f"ILIAC CRESTS {words}" in texts.whole if words else "Risser" not in texts.whole


def test_the_crests_are_cut_around_their_points_and_not_where_the_film_ends():
    marks, pixels = case().film.landmarks(), np.full((1000, 900), 0.2, np.float32)
    points = {"iliac-crest-left": np.array([150.0, 800]), "iliac-crest-right": np.array([750.0, 820])}
    pixels[798:803, 148:153] = 1
    frame = Frame.of(Radiograph(pixels, np.eye(3), pixels.shape))
    film = measure_film(replace(marks, points=points), frame)
    left, right = crest_pixels(film, pixels, 400)
    assert left.max() > 200 > right.max() and (left > 128).sum() > 4 * 25
    assert crest_pixels(replace(film, frame=replace(frame, shape=(790, 900))), pixels[:790], 400) == []


@pytest.mark.parametrize("columns", [0, 60])
def test_no_label_is_cut_where_the_spine_touches_the_films_edge(columns):
    corners = drawn(SEVERE).spine.corners
    corners = corners - corners.min(axis=(0, 1)) + (columns, 0)
    plan = planned(np.zeros(np.ceil(corners.max(axis=(0, 1))[::-1]).astype(int), np.float32), corners)
    for label in plan.labels:
        box = label.box
        assert min(box.left, box.top, plan.columns - box.right, view.ROWS - box.bottom) >= 0
        assert all(font.width(text) <= box.right - box.left for text, font in label.rows)
