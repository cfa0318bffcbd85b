import shutil

import numpy as np
import pytest

from scolio.landmarks.manifest import SHIPPED, Manifest
from scolionode.research.batch.inputs import gather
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


def test_folders_that_link_to_each_other_list_each_file_once(tmp_path):
    names = "abcdef"
    for name in names:
        (tmp_path / "films" / name).mkdir(parents=True)
        for other in names:
            (tmp_path / "films" / name / other).symlink_to(tmp_path / "films" / other)
        (tmp_path / "films" / name / "outside").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere").mkdir()
    for path in ("films/f/IM1", "elsewhere/IM2"):
        (tmp_path / path).touch()
    assert [str(each.name) for each in gather([str(tmp_path / "films")], [])] == ["a/outside/IM2", "f/IM1"]
