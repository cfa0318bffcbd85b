import multiprocessing
import shutil

import numpy as np
import pytest

from scolio.errors import UnreadableError
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolionode.cli.batch.decoder import Decoder
from tests.cli.calls import lines, measure, write
from tests.films import dx


@pytest.fixture
def blank(tmp_path):
    return write(tmp_path / "films" / "blank.dcm", dx(np.zeros((300, 100), np.uint8)))


def test_a_folder_gives_text_and_a_csv_and_overwrites_nothing(blank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "films" / "spine\x1b[2J.dcm", dx())
    (tmp_path / "measurements.csv").write_text("mine")
    result = measure("films")
    assert result.exit_code == 0 and "films/blank.dcm: refused: The image is blank." in result.stdout
    assert "°, moderate" in result.stdout and "VWI" in result.stdout and "spine\\x1b[2J.dcm" in result.stdout
    assert "Not a certified medical device" in result.stderr and "measurements-2.csv" in result.stderr
    assert (tmp_path / "measurements.csv").read_text() == "mine"
    assert len((tmp_path / "measurements-2.csv").read_text().splitlines()) == 3


def test_another_model_and_a_second_run_into_the_same_folder(blank, tmp_path):
    model = shutil.copytree(SHIPPED, tmp_path / "model")
    Manifest.load(model).model_copy(update={"version": "our-own"}).save(model)
    (earlier := blank.with_name("blank.dcm.json")).write_text("mine")
    result = measure(blank, tmp_path / "absent", "--json", "--model", model, "--runtime", "cpu", "--out", blank.parent)
    refused, absent = lines(result)
    assert (refused["model_version"], refused["runtime"], result.exit_code) == ("our-own", "cpu", 1)
    assert "No such file" in absent["reason"]
    assert earlier.read_text() == "mine" and blank.with_name("blank.dcm-2.json").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "Missing argument"),
        ("films --runtime gpu", "'gpu' is not one of"),
        ("films --model absent", "does not exist"),
        ("films --model films", "manifest.json"),
        ("films --csv films/blank.dcm", "the file exists"),
        ("films --prior films/blank.dcm", "not a structured report"),
        ("films --coco corrected", "already holds annotations"),
        ("corrected", "Found no DICOM, PNG or JPEG"),
    ],
)
def test_a_wrong_call(arguments, words, blank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corrected" / "annotations").mkdir(parents=True)
    before = set(tmp_path.rglob("*"))
    result = measure(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "") and words in result.stderr
    assert set(tmp_path.rglob("*")) == before


def test_a_crash_of_the_decoder_costs_one_film(blank):
    others = set(multiprocessing.active_children())
    with Decoder([str(blank)] * 2, True) as decoder:
        (process,) = set(multiprocessing.active_children()) - others
        process.kill()
        first, (_, second) = decoder
    assert isinstance(first, UnreadableError) and second.stored_shape == (300, 100)
