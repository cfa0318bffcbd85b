"""`measure` on the films that are not whole frontal ones, in a ZIP file."""

import json
import zipfile
from types import SimpleNamespace

import pytest

import scolio
from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from tests.cli.calls import call, lines, measure
from tests.films import dx, phantom
from tests.image.encodings import saved
from tests.research.cohorts import rows


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root, study = tmp_path_factory.mktemp("any"), {"StudyInstanceUID": "2.25.1"}
    top = round(phantom().spine.corners[3, :, 1].min())
    films = {
        "bending": dx(SeriesDescription="AP bending left", **study),
        "lateral": dx(draw_lateral_phantom().pixels, PatientOrientation=["A", "F"], **study),
        "partial": dx(phantom().pixels[top:], **study),
    }
    with zipfile.ZipFile(root / "export.zip", "w") as archive:
        for name, film in films.items():
            archive.writestr(name, saved(film).getvalue())
    result = measure(root / "export.zip", "--json", "--out", root / "out", "--coco", root / "coco")
    return SimpleNamespace(root=root, films=films, found=dict(zip(films, lines(result), strict=True)))


def test_each_is_measured_as_a_study_of_its_own(run):
    bending, lateral, partial = run.found.values()
    assert {line["status"] for line in run.found.values()} == {"measured"}
    assert (bending["posture"], bending["severity"]) == ("bending", None)
    assert (lateral["view"], lateral["max_cobb"]) == ("lateral", None)
    assert partial["vertebrae"][0]["level"] not in ("C7", "T1") and partial["max_cobb"] > 25
    assert [row["view"] for row in rows(run.root / "out" / "measurements.csv")] == ["frontal", "lateral", "frontal"]
    assert all((run.root / "out" / "export" / f"{name}.sr.dcm").exists() for name in run.films)


def test_a_line_is_the_films_entry_of_the_report_and_what_python_gives(run):
    line = run.found["lateral"]
    (report,) = lines(call("report", line["source"], "--json"))
    assert line == report["films"][0] | {"comparison": None, "report_version": report["report_version"]}
    assert scolio.measure(run.films["lateral"]).to_dict() == line | {"source": None}


def test_coco_labels_only_a_whole_frontal_spine_since_its_levels_are_counted_from_l5(run):
    coco = json.loads((run.root / "coco" / "annotations" / "person_keypoints_default.json").read_text())
    assert len(coco["images"]) == 3 and {each["image_id"] for each in coco["annotations"]} == {1}
