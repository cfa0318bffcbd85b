"""The shipped model through `scolio.measure` and `scolio.report`."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

import scolio
from scolio.image.reading import read
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.landmarks.spine import C7_TO_L5, C7_TO_S1
from scolio.measurements.curves import find_curves
from scolio.report.model import Model
from scolio.synthetic.phantom import draw_phantom
from scoliotrain.data.labels import load_films
from scoliotrain.evaluate.calibration import observe
from scoliotrain.evaluate.lateral import ANGLES, score_laterals
from scoliotrain.evaluate.metrics import summarise
from scoliotrain.evaluate.points import score_points
from scoliotrain.evaluate.running import score_films
from scoliotrain.evaluate.validation_films import validation_films
from tests import needs
from tests.films import dx, phantom
from tests.measurements.spines import tilts_through
from tests.needs import data_folder


def test_the_phantom_is_measured_as_drawn():
    result = scolio.measure(dx())
    major = next(curve for curve in result.curves if curve.major)
    # The upper endplates of T5 and T6 are drawn only 1.3 degrees apart.
    assert major.upper_end in ("T5", "T6")
    assert (major.lower_end, major.convexity) == ("T11", "right")
    assert major.cobb == pytest.approx(find_curves(phantom().spine)[1], abs=2)
    assert 0 < major.uncertainty < 10
    assert np.array([vertebra.corners for vertebra in result.vertebrae]) == pytest.approx(
        phantom().landmarks.spine.corners, abs=9
    )
    assert result.warnings == ()


def test_a_straight_spine_has_no_curve():
    result = scolio.measure(dx(draw_phantom([0] * 17, seed=101).pixels))
    assert (result.status, result.curves) == ("measured", ())


def test_a_severe_curve_is_not_under_read():
    drawn = draw_phantom(tilts_through(T1=-12, T5=36, T11=-40, L4=18), seed=102)
    assert scolio.measure(dx(drawn.pixels)).max_cobb == pytest.approx(find_curves(drawn.spine)[1], abs=4)


@pytest.mark.parametrize(
    ("change", "codes"),
    [
        (lambda pixels: pixels[:900], {"partial-spine", "no-spine"}),
        (lambda pixels: pixels[950:], {"partial-spine", "no-spine"}),
        (lambda pixels: 0 * pixels, {"blank"}),
        (lambda pixels: pixels[::10, ::10], {"too-small"}),
        (lambda pixels: np.random.default_rng(0).integers(0, 256, pixels.shape), {"no-spine"}),
    ],
    ids=["top", "bottom", "blank", "small", "noise"],
)
def test_no_whole_spine_gets_no_angle(change, codes):
    result = scolio.measure(dx(np.ascontiguousarray(change(phantom().pixels))))
    assert (result.status, result.max_cobb, result.curves, result.vertebrae) == ("refused", None, (), ())
    assert result.reason_code in codes


@pytest.mark.parametrize("seed", range(20, 26))
def test_a_sheet_of_text_is_no_part_of_a_spine(seed):
    rng, (rows, columns) = np.random.default_rng(seed), [(512, 512), (1024, 768), (768, 1024), (1400, 600)][seed % 4]
    sheet, step = np.zeros((rows, columns), np.uint8), int(rng.integers(18, 60))
    for y in range(40, int(rows * rng.uniform(0.3, 1)), step):
        line = f"{y // step} KNEE AP {rng.integers(50, 90)} kV {rng.random() * 9:.1f} mAs DAP {rng.random():.3f} dGycm2"
        cv2.putText(sheet, line[: rng.integers(12, 50)], (columns // 20, y), 0, step / 55, 255, 1 + seed % 2)
    assert scolio.measure(dx(sheet if seed % 3 else 255 - sheet)).reason_code == "no-spine"


def real(folder, name):
    return np.asarray(Image.open(data_folder(folder) / name).convert("L"))


def reported(pixels, **header):
    return scolio.report([dx(np.ascontiguousarray(pixels), **header)]).films[0]


def codes(film):
    return [warning.code for warning in film.warnings]


@pytest.fixture(scope="module")
def whole():
    pixels = real("full-length", "film28.jpg")[::3, ::3]
    return pixels, reported(pixels)


@pytest.mark.parametrize(("turns", "negative"), [(1, False), (2, False), (3, False), (0, True), (2, True)])
def test_a_film_that_is_stored_wrongly_is_put_right_with_a_warning(whole, turns, negative):
    pixels, plain = whole
    film = reported(np.rot90(255 - pixels if negative else pixels, turns))
    assert codes(film) == ["turned"] * bool(turns) + ["negative"] * negative
    # A negative's greys come back with another last digit, which is enough to change the INT8 networks' rounding.
    assert film.max_cobb == pytest.approx(plain.max_cobb, abs=1 if negative else 0.5)
    assert all(curve.convexity.startswith("image-") == bool(turns) for curve in film.curves)
    # The corners are in the stored pixels, so a mark drawn there turns back onto the plain film's.
    mark = np.zeros(np.rot90(pixels, turns).shape)
    mark[tuple(np.round(film.vertebrae[8].corners[0][::-1]).astype(int))] = 1
    assert np.argwhere(np.rot90(mark, -turns))[0][::-1] == pytest.approx(plain.vertebrae[8].corners[0], abs=2)


def test_c7_and_s1_are_reported_where_they_show(whole):
    _, film = whole
    assert (film.vertebrae[0].level, film.points.keys() >= {"s1-left", "s1-right"}) == ("C7", True)
    assert film.measurement("coronal-balance")


def test_a_partial_film_is_measured(whole):
    pixels, plain = whole
    heights = {vertebra.level: np.array(vertebra.corners)[:, 1] for vertebra in plain.vertebrae}
    part = pixels[int(heights["T3"].min()) - 6 : int(heights["L3"].max()) + 6]
    film = reported(part)
    assert ([vertebra.level for vertebra in film.vertebrae], film.points) == (list(C7_TO_L5[3:16]), {})
    assert "levels-uncertain" in codes(film)


def test_a_mirrored_film_under_the_same_header_has_its_side_doubted(whole):
    pixels, plain = whole
    assert (codes(plain), codes(reported(pixels[:, ::-1]))) == ([], ["side-doubtful"])
    assert codes(reported(pixels[:, ::-1], PatientOrientation=["R", "F"])) == []


@pytest.mark.parametrize("mirrored", [False, True])
def test_no_lateral_film_gets_a_cobb_angle_whichever_way_it_faces(mirrored):
    for path, _ in needs.validation_films("lateral"):
        pixels = real("lateral", path.name)[::2, :: -2 if mirrored else 2]
        film = reported(pixels, PatientOrientation=None)
        assert (film.view, film.front, film.max_cobb) == ("lateral", "left" if mirrored else "right", None)
        assert film.measurement("lordosis-l1-s1").value > 0


@pytest.mark.parametrize(
    ("folder", "name", "metal"),
    [
        ("cropped", "case021-01.jpg", True),
        ("cropped", "case140-02.jpg", True),
        ("lateral", "lateral16.jpg", True),
        ("full-length", "film28.jpg", False),
    ],
)
def test_rods_get_a_warning_in_either_view(folder, name, metal):
    assert name in [path.name for path, _ in needs.validation_films(folder)]
    assert ("metal" in codes(reported(real(folder, name), PatientOrientation=None))) == metal


def test_words_in_a_description_do_not_make_a_frontal_film_lateral():
    film = reported(phantom().pixels, SeriesDescription="Spine lateral curvature")
    assert (film.status, film.view) == ("measured", "frontal")


def test_a_lateral_film_is_refused_by_its_header():
    assert scolio.measure(dx(ViewPosition="LL")).reason_code == "lateral"


def test_every_chest_film_that_training_left_out_is_refused():
    unseen = sorted(data_folder("chest").iterdir())[1::2]
    assert [scolio.report([path]).films[0].status for path in unseen] == ["refused"] * 18


@pytest.mark.parametrize(
    ("name", "major", "reported"), [("cropped", 3.5, 3.8), ("full-length", 2.2, 1.8), ("tight", 3, 3)]
)
def test_accuracy_on_the_validation_films(name, major, reported):
    """The challenge's major angle, and the angle that a radiologist reads."""
    model, folder = Model(), data_folder(name)
    films = validation_films(model, [folder])
    assert len(films) == sum(film.split == "val" for film in load_films(folder))
    scores = [result.score for result in score_films(model, films)]
    metrics = summarise(scores, [film.case for film in films])
    assert metrics["major_mae"].value <= major
    assert metrics["mmae"].value <= reported
    without_angle = [score.warnings for score in scores if score.found is None]
    assert len(without_angle) <= 2 and all({"metal", "needs-reviewer"} <= set(codes) for codes in without_angle)
    assert metrics["silent_misses"].value == 0


def test_lumbar_films_are_refused_as_partial_spines():
    """Seen at full height, the first three look like no spine, and the last like a whole one upside down."""
    for name in ("lumbar04.jpg", "lumbar20.jpg", "lumbar65.jpg", "lumbar56.jpg"):
        film = reported(real("lumbar", name), PatientOrientation=None)
        assert (film.reason_code, film.frame.turns) == ("partial-spine", 0)


def test_the_pelvic_points_hold_up_and_are_reported():
    model = Model()
    scores = score_points(model, validation_films(model, [data_folder("full-length")]))
    shipped = [each for each in scores if each.names[0] in model.manifest.points]
    assert [(each.title, each.near, each.steady) for each in shipped] == [("iliac-crest", 8, 8), ("femoral-head", 8, 8)]
    assert [len(each.misses) for each in shipped] == [8, 8]
    film = reported(real("full-length", "film24.jpg")[::3, ::3])
    assert film.measurement("pelvic-obliquity") and "clavicle-left" not in film.points


@pytest.mark.parametrize(
    ("folder", "name", "levels"),
    [("cropped", "case021-01.jpg", ("T8", "L5")), ("lateral", "lateral16.jpg", ("T6", "L4"))],
)
def test_the_instrumented_levels_are_named_to_within_one(folder, name, levels):
    found = reported(real(folder, name), PatientOrientation=None).instrumented
    assert [C7_TO_S1.index(found.upper), C7_TO_S1.index(found.lower)] == pytest.approx(
        list(map(C7_TO_S1.index, levels)), abs=1
    )


def test_a_film_whose_angle_the_intervals_withhold_still_calibrates_them():
    model = Model()
    (film,) = (each for each in load_films(data_folder("cropped")) if each.path.name == "case140-02.jpg")
    assert model.report_film(read(film.path)).max_cobb is None
    assert [0 < seen.miss < 10 for seen in observe(model, [film])] == [True]


def test_accuracy_on_the_lateral_validation_films():
    model = Model()
    scores = score_laterals(model, validation_films(model, [data_folder("lateral")]))
    assert [(each.measured, each.levels_off) for each in scores] == [(True, False)] * 6
    errors = [np.mean([abs(each.miss(name)) for each in scores]) for name in ANGLES]
    assert (np.array(errors) <= (3.3, 5.4, 4.7)).all(), errors


def test_the_model_folder_is_small_and_calibrated():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 25e6
    assert Manifest.load(SHIPPED).thresholds.interval_scale


def test_measuring_imports_neither_pytorch_nor_the_node(tmp_path):
    dx().save_as(tmp_path / "film", enforce_file_format=True)
    script = "import sys, scolio; print(scolio.measure('film').status, *sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert words[0] == "measured"
    assert not {"torch", "scolionode", "scoliotrain", "pynetdicom"} & set(words)
