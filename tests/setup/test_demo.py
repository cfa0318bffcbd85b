"""`scolionode demo`, with the shipped model."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from pydicom import dcmread
from pydicom.uid import JPEGLSLossless

import scolio
from scolionode.cli import main
from scolionode.dicom.private_block import read_study
from scolionode.setup.known_curves import beside
from scolionode.setup.sample import phantom_study
from tests.films import dx
from tests.needs import data_folder, validation_films

OUT = Path("demo-output")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    logging.disable(logging.NOTSET)


def demo(*arguments):
    return CliRunner().invoke(main, ["demo", *map(str, arguments)], catch_exceptions=False)


def saved():
    return sorted(path.name for path in OUT.iterdir())


def test_the_phantom_is_labelled_and_its_known_curves_are_found(capfd):
    result = demo()
    assert (result.exit_code, "synthetic" in result.output, capfd.readouterr().err) == (0, True, "")
    drawn, measured = re.search(r"([\d.]+)°  right thoracic, .* ([\d.]+)°  right thoracic", result.output).groups()
    assert float(measured) == pytest.approx(float(drawn), abs=5)
    frontal, lateral = read_study(OUT / "report.dcm").films
    assert frontal.max_cobb == pytest.approx(float(measured), abs=0.06)
    assert ("lordosis" if lateral.status == "measured" else lateral.reason) in result.output
    assert {"capture.dcm", "capture.png", "presentation-state.dcm", "report.dcm"} <= set(saved())
    assert np.array_equal(Image.open(OUT / "capture.png"), dcmread(OUT / "capture.dcm").pixel_array)


def test_a_real_jpeg_measures_as_it_does_directly_and_has_no_side():
    path, _ = max(validation_films("full-length"), key=lambda film: film[1]["angles"][0])
    assert demo(path).exit_code == 0
    (film,) = read_study(OUT / "report.dcm").films
    assert film.max_cobb == pytest.approx(scolio.measure(path).max_cobb, abs=1.5)
    assert {curve.convexity for curve in film.curves} <= {"image-left", "image-right"}


def test_a_dicom_file_goes_as_it_is():
    film = dx(PatientID="TEST-DEMO")
    film.compress(JPEGLSLossless)
    film.save_as("IM0001", enforce_file_format=True)
    assert "Right thoracic" in demo("IM0001", "--out", "a/b").output
    sr = dcmread("a/b/report.dcm")
    assert (sr.PatientID, read_study(sr).films[0].uid) == ("TEST-DEMO", film.SOPInstanceUID)


def test_a_chest_film_is_refused_and_no_earlier_result_stays():
    OUT.mkdir()
    for name in ("presentation-state.dcm", "presentation-state-2.dcm", "notes.txt"):
        (OUT / name).write_text("earlier")
    Image.open(data_folder("chest") / "chest00.jpg").save("chest.png", compress_level=1)
    result = demo("chest.png")
    assert (result.exit_code, "Not measured" in result.output, "°" in result.output) == (0, True, False)
    assert saved() == ["capture.dcm", "capture.png", "notes.txt", "report.dcm"]


def test_a_knee_with_no_file_header_is_skipped():
    film = dx(BodyPartExamined="KNEE")
    del film.file_meta
    film.preamble = None
    film.save_as("bare", implicit_vr=True)
    result = demo("bare")
    assert (result.exit_code, "skipped it" in result.output, "KNEE" in result.output.upper()) == (0, True, True)
    assert saved() == []


@pytest.mark.parametrize(("keep", "words"), [(0, "empty"), (20, "not DICOM"), (50_000, "cut short")])
def test_a_bad_file_is_one_line(keep, words):
    dx().save_as("film.dcm", enforce_file_format=True)
    Path("film.dcm").write_bytes(Path("film.dcm").read_bytes()[:keep])
    result = demo("film.dcm")
    assert (result.exit_code, result.output.count("\n"), words in result.output) == (1, 1, True)


def test_the_input_is_never_replaced():
    Path("capture.png").write_text("mine")
    assert (demo("capture.png", "--out", ".").exit_code, Path("capture.png").read_text()) == (2, "mine")


def test_a_missed_or_extra_curve_gets_its_own_row():
    _, (drawn, _) = phantom_study()
    upper, main_curve, lumbar = drawn.curves
    measured = replace(drawn, curves=(main_curve, replace(lumbar, convexity="right")))
    rows = [row.replace("none of 10° or more", "none").split() for row in beside([drawn], [measured]).splitlines()[1:]]
    assert [(row[0] == "none", row[-1] == "none") for row in rows] == [
        (False, True),
        (False, False),
        (False, True),
        (True, False),
    ]
    assert rows[0][0] == f"{upper.cobb:.1f}°"


def test_a_lateral_film_gets_its_rows_or_its_reason():
    _, drawn = phantom_study()
    assert len(re.findall(r"([\d.]+°  (kyphosis|lordosis|sacral).*?) +\1", beside(drawn, drawn))) == 3
    refused = replace(drawn[1], status="refused", reason="It is too dark.")
    assert beside(drawn, [drawn[0], refused]).endswith("The lateral film was not measured. It is too dark.")
