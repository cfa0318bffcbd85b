"""One call on a folder as untidy as a real export, with every output switched on."""

import csv
import json
import os
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid

from tests.cli.calls import lines, measure, write
from tests.films import dx, phantom
from tests.image.encodings import saved

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FORMULA = '=HYPERLINK("x");@SUM(A1)'
NAME = "TEST^山田"
SMALL = np.zeros((300, 100), np.uint8)
STATUSES = {
    "a/IM1": ("measured", None),
    "b/IM1": ("refused", "lateral"),
    "bare": ("measured", None),
    "blank\\xff.dcm": ("refused", "blank"),
    "cut.dcm": ("failed", "truncated"),
    "dead link.dcm": ("failed", "unreadable"),
    "empty.dcm": ("failed", "not-an-image"),
    "picture.txt": ("measured", None),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("measure")
    films = root / "films"
    odd = {"SOPInstanceUID": "2.25.0123.007", "SpecificCharacterSet": ["", "ISO 2022 IR 87"], "PatientName": NAME}
    write(films / "a" / "IM1", dx(SeriesDescription=FORMULA, PatientID="-1+1", **odd))
    write(films / "b" / "IM1", dx(SMALL, ViewPosition="LL"))
    write(films / os.fsdecode(b"blank\xff.dcm"), dx(SMALL))
    bare = dx(phantom().pixels[:, ::-1], PatientOrientation="R\\F")
    del bare.file_meta, bare.preamble
    bare.save_as(films / "bare", implicit_vr=True, little_endian=True)
    Image.fromarray(phantom().pixels).save(films / "picture.txt", "PNG", compress_level=1)
    (films / "cut.dcm").write_bytes(saved(dx(SMALL)).getvalue()[:-1000])
    (films / "empty.dcm").touch()
    (films / "dead link.dcm").symlink_to("absent")
    (films / "a" / "loop").symlink_to(films)
    (films / "notes.txt").write_text("not a film")
    (films / "._IM1").write_text("a Mac's")
    report = dx(SMALL, SOPClassUID=uid.XRayRadiationDoseSRStorage)
    del report.Rows, report.Columns, report.PixelData
    write(films / "dose.dcm", report)
    result = measure(films, "--json", "--out", root / "out", "--coco", root / "coco")
    found = {line["source"].removeprefix(f"{films}/"): line for line in lines(result)}
    return SimpleNamespace(result=result, found=found, out=root / "out", coco=root / "coco")


def test_every_film_gets_a_line_whatever_happens_to_the_others(run):
    assert {name: (line["status"], line["reason_code"]) for name, line in run.found.items()} == STATUSES
    assert list(run.found) == list(STATUSES) and run.result.exit_code == 1


def test_progress_and_what_was_skipped_go_to_standard_error(run):
    for words in ("8/8", "notes.txt: skipped", "dose.dcm: skipped", "3 measured", "3 failed", "2 refused"):
        assert words in run.result.stderr


def test_a_measured_line(run):
    line = run.found["a/IM1"]
    assert (line["report_version"], line["reason"], line["runtime"] in ("cpu", "tensorrt")) == (1, None, True)
    assert line["model_version"] and all(set(warning) >= {"code", "message"} for warning in line["warnings"])
    vertebrae = {vertebra["level"]: vertebra for vertebra in line["vertebrae"]}
    assert list(vertebrae)[-17:] == [f"T{n}" for n in range(1, 13)] + [f"L{n}" for n in range(1, 6)]
    for vertebra in vertebrae.values():
        x, y = np.diff(np.reshape(vertebra["corners"], (2, 2, 2)), axis=1)[:, 0].T
        angles = [vertebra["upper_angle"], vertebra["lower_angle"]]
        assert np.degrees(np.arctan2(y, x)) == pytest.approx(angles, abs=0.01) and 0 <= vertebra["confidence"] <= 1
    for curve in line["curves"]:
        assert set(curve) >= {"upper_end", "lower_end", "apex", "region", "cobb", "convexity", "vwi", "major"}
        between = vertebrae[curve["upper_end"]]["upper_angle"] - vertebrae[curve["lower_end"]]["lower_angle"]
        assert curve["cobb"] == pytest.approx(abs(between), abs=0.01)
    assert [curve["cobb"] for curve in line["curves"] if curve["major"]] == [line["max_cobb"]]
    assert line["severity"] == "moderate"


def test_a_line_that_is_not_measured_has_the_same_keys_and_no_numbers(run):
    for line in (line for line in run.found.values() if line["status"] != "measured"):
        assert set(line) == set(run.found["a/IM1"]) and line["reason"] and line["model_version"]
        assert [line[key] for key in ("warnings", "vertebrae", "curves")] == [[], [], []]
        assert line["max_cobb"] is line["severity"] is None


def test_the_side_is_the_patients_or_else_the_images(run):
    majors = [next(c for c in run.found[name]["curves"] if c["major"]) for name in ("a/IM1", "bare", "picture.txt")]
    assert [curve["convexity"] for curve in majors] == ["right", "right", "image-left"]
    assert np.ptp([curve["cobb"] for curve in majors]) < 1.5


def test_the_csv_is_safe_to_open_in_a_spreadsheet(run):
    text = (run.out / "measurements.csv").read_text("utf-8")
    rows = list(csv.DictReader(text.removeprefix("\ufeff").splitlines()))
    assert text.startswith("\ufeff") and [row["status"] for row in rows] == [each[0] for each in STATUSES.values()]
    assert (rows[0]["series_description"], rows[0]["patient_id"]) == ("'=HYPERLINK(\"x\");'@SUM(A1)", "'-1+1")
    assert float(rows[0]["max_cobb"]) == float(rows[0]["curve1_cobb"]) == run.found["a/IM1"]["max_cobb"]
    assert rows[1]["max_cobb"] == rows[1]["curves"] == ""


def test_out_keeps_films_of_one_name_apart(run):
    for name in ("a/IM1", "b/IM1"):
        assert json.loads((run.out / f"{name}.json").read_text()) == run.found[name]
        Image.open(run.out / f"{name}.overlay.png").verify()
    for kind in ("sr", "capture", "gsps"):
        path = run.out / f"a/IM1.{kind}.dcm"
        assert dcmread(path).PatientName == NAME and b"2.25.0123.007" in path.read_bytes()
    assert sorted(path.name for path in run.out.glob("picture*")) == ["picture.txt.json", "picture.txt.overlay.png"]


def test_coco_holds_each_readable_film_and_the_measured_corners(run):
    coco = json.loads((run.coco / "annotations" / "person_keypoints_default.json").read_text())
    assert len(coco["images"]) == 5
    assert all((run.coco / "images" / "default" / image["file_name"]).exists() for image in coco["images"])
    points = [each["keypoints"] for each in coco["annotations"] if each["image_id"] == coco["images"][0]["id"]]
    corners = [vertebra["corners"] for vertebra in run.found["a/IM1"]["vertebrae"]]
    assert np.allclose(np.reshape(points, (-1, 4, 3))[..., :2] - 0.5, corners, atol=0.01)


def test_a_report_from_out_serves_as_a_prior_of_that_patient_alone(run, tmp_path):
    later = {"StudyDate": "20250301", "SpecificCharacterSet": "ISO_IR 192", "PatientName": NAME}
    own = write(tmp_path / "own", dx(PatientID="-1+1", **later))
    other = write(tmp_path / "other", dx(PatientID="TEST-0002", **later))
    result = measure(own, other, run.out / "a/IM1.capture.dcm", "--json", "--prior", run.out / "a/IM1.sr.dcm")
    compared, stranger, capture = lines(result)
    assert compared["comparison"]["interval_days"] == 365 and not compared["comparison"]["possible_progression"]
    assert (stranger["status"], stranger["comparison"], result.exit_code) == ("measured", None, 2)
    assert "the Patient IDs differ" in result.stderr and capture["reason_code"] == "own-result"
