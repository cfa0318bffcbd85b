"""The shipped model through `scolio.measure`."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import scolio
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.measurements.curves import find_curves
from scolio.model import Model
from scolio.phantom import draw_phantom
from scoliotrain.data.labels import load_films
from scoliotrain.evaluate.metrics import summarise
from scoliotrain.evaluate.running import score_films
from scoliotrain.evaluate.validation_films import validation_films
from tests.films import dx, phantom
from tests.measurements.spines import tilts_through
from tests.needs import data_folder


def test_the_phantom_is_measured_as_drawn():
    result = scolio.measure(dx())
    major = next(curve for curve in result.curves if curve.major)
    assert (major.upper_end, major.lower_end, major.convexity) == ("T5", "T11", "right")
    assert major.cobb == pytest.approx(find_curves(phantom().spine)[1], abs=2)
    assert 0 < major.uncertainty < 10
    assert np.array([vertebra.corners for vertebra in result.vertebrae]) == pytest.approx(
        phantom().spine.corners, abs=9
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
        (lambda pixels: pixels[::-1], {"not-upright"}),
        (np.rot90, {"not-upright", "no-spine"}),
        (lambda pixels: 255 - pixels, {"inverted"}),
        (lambda pixels: 0 * pixels, {"blank"}),
        (lambda pixels: pixels[::10, ::10], {"too-small"}),
        (lambda pixels: np.random.default_rng(0).integers(0, 256, pixels.shape), {"no-spine"}),
    ],
    ids=["top", "bottom", "upside-down", "sideways", "inverted", "blank", "small", "noise"],
)
def test_no_whole_upright_spine_gets_no_angle(change, codes):
    result = scolio.measure(dx(np.ascontiguousarray(change(phantom().pixels))))
    assert (result.status, result.max_cobb, result.curves, result.vertebrae) == ("refused", None, (), ())
    assert result.reason_code in codes


def test_a_real_film_upside_down_is_named_as_that():
    pixels = np.asarray(Image.open(data_folder("full-length") / "film28.jpg").convert("L"))
    assert scolio.measure(dx(np.rot90(pixels, 2).copy())).reason_code == "not-upright"


def test_a_lateral_film_is_refused_by_its_header():
    assert scolio.measure(dx(ViewPosition="LL")).reason_code == "lateral"


def test_every_chest_film_that_training_left_out_is_refused():
    unseen = sorted(data_folder("chest").iterdir())[1::2]
    assert [scolio.measure(path).status for path in unseen] == ["refused"] * 18


@pytest.mark.parametrize(("name", "limit"), [("cropped", 3.5), ("full-length", 2.2)])
def test_accuracy_on_the_validation_films(name, limit):
    model, folder = Model(), data_folder(name)
    films = validation_films(model, [folder])
    assert len(films) == sum(film.split == "val" for film in load_films(folder))
    metrics = summarise([result.score for result in score_films(model, films)], [film.case for film in films])
    assert metrics["major_mae"].value <= limit
    assert metrics["measured"].value >= 97


def test_the_model_folder_is_small_and_calibrated():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 25e6
    assert Manifest.load(SHIPPED).thresholds.interval_scale


def test_measuring_imports_neither_pytorch_nor_the_node(tmp_path):
    dx().save_as(tmp_path / "film", enforce_file_format=True)
    script = "import sys, scolio; print(scolio.measure('film').status, *sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert words[0] == "measured"
    assert not {"torch", "scolionode", "scoliotrain", "pynetdicom"} & set(words)
