import json
import shutil

import cv2
import numpy as np
import pytest
from scipy.io import savemat

from scolio.image.reading import read
from scolio.landmarks.coco import Keypoints
from scolio.landmarks.landmarks import Landmarks
from scolio.landmarks.spine import C7_TO_L5
from scolio.measurements.film import Frame
from scolio.measurements.measure_film import measure_film
from scoliotrain.data.check import checked
from scoliotrain.data.labels import load_films
from scoliotrain.data.splits import load_negatives, load_splits
from scoliotrain.errors import TrainingError
from tests.data.labelled import drawn, fails, succeeds, write_folder, write_labels
from tests.films import dx

CORNERS = drawn(0).spine.corners
ROWS, COLUMNS = drawn(0).pixels.shape


def upright_corners(folder):
    return [film.spine(radiograph).corners for film, radiograph in checked(load_films(folder), "")]


def one_film(folder, corners=CORNERS, **keys):
    write_folder(folder, ("train",))
    write_labels(folder, {"film0.png": {"corners": np.asarray(corners).tolist(), "split": "train"} | keys})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_project_labels_as_an_editor_saves_them(tmp_path, encoding):
    write_folder(tmp_path / "2024", ("train",))
    entry = {"corners": CORNERS.tolist(), "split": "Validation ", "ends": ["t11", "T5"], "note": "é"}
    (tmp_path / "labels.json").write_text(json.dumps({"2024\\film0.png": entry}), encoding)
    (film,) = load_films(tmp_path)
    assert (film.path, film.split, film.ends, film.levels[0]) == (tmp_path / "2024/film0.png", "val", (4, 10), "T1")


@pytest.mark.parametrize("form", ["csv", "mat"])
def test_aasce_files(tmp_path, form):
    names = {"training": "test-1th-02-Jan-2017-162 A AP.png", "test": "test-1th-02-Jan-2017-162 B AP.png"}
    for split, name in names.items():
        images, labels = tmp_path / "data" / split, tmp_path / "labels" / split
        images.mkdir(parents=True)
        labels.mkdir(parents=True)
        cv2.imwrite(str(images / name), drawn(0).pixels)
        points = CORNERS.reshape(-1, 2)
        if form == "mat":
            savemat(labels / f"{name}.mat", {"p2": points})
        else:
            shares = ((points + 0.5) / (COLUMNS, ROWS)).T.ravel()
            (labels / "filenames.csv").write_text(f"\ufeff{name}\r\n\r\n")
            (labels / "landmarks.csv").write_text(",".join(map(str, shares)) + ",\r\n")
    films = load_films(tmp_path)
    assert [(film.split, film.case) for film in films] == [(s, "test-1th-02-Jan-2017-162") for s in ("val", "train")]
    np.testing.assert_allclose(upright_corners(tmp_path), [CORNERS] * 2, atol=1e-6)


def exported(tmp_path, films):
    """The data folder, with the DICOM films, and the COCO content that their true spines give."""
    folder, keypoints = tmp_path / "films", Keypoints(tmp_path / "cvat")
    for name, film in films.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        film.save_as(folder / name, enforce_file_format=True)
        radiograph = read(folder / name)
        film = measure_film(Landmarks("frontal", drawn(0).spine), Frame.of(radiograph))
        keypoints.add(name, radiograph, film.landmarks().spine)
    return folder, json.loads(keypoints.save().read_text())


def unpack(folder, content, subset="default"):
    (folder / "annotations").mkdir(exist_ok=True)
    (folder / "annotations" / f"person_keypoints_{subset}.json").write_text(json.dumps(content))


def test_coco_labels_come_back_onto_the_dicom_films(tmp_path):
    pixels = drawn(0).pixels
    films = {
        "a/IM1": dx(pixels, PatientID="TEST-1"),
        "b/IM1": dx(np.rot90(pixels, 2).copy(), PatientID="TEST-1", PatientOrientation=["R", "H"]),
        "c.dcm": dx(pixels, PatientID="TEST-2"),
    }
    folder, content = exported(tmp_path, films)
    np.testing.assert_allclose(upright_corners(tmp_path / "cvat"), [CORNERS] * 3, atol=0.01)
    # As CVAT exports: other folders in the names, the order of drawing, and attributes.
    for image in content["images"]:
        image["file_name"] = f"images/default/{image['file_name']}"
    for index, annotation in enumerate(content["annotations"]):
        annotation["attributes"] = {"occluded": False, "end": index % 17 in (4, 10)}
    content["annotations"].reverse()
    unpack(folder, content)
    shutil.copytree(tmp_path / "cvat" / "images", folder / "images")
    a, b, c = load_films(folder)
    assert [film.path for film in (a, b, c)] == [folder / name for name in films]
    assert a.case == b.case != c.case
    assert "TEST" not in a.case
    assert (a.split, a.ends) == (b.split, (4, 10))
    np.testing.assert_allclose(upright_corners(folder), [CORNERS] * 3, atol=0.01)


def test_coco_with_one_skeleton_for_the_spine_on_a_smaller_picture(tmp_path):
    folder, content = exported(tmp_path, {"a.dcm": dx(drawn(0).pixels)})
    points = np.array([annotation["keypoints"] for annotation in content["annotations"]]).reshape(-1, 3) / (3, 3, 1)
    content["annotations"] = [{"image_id": 1, "category_id": 7, "keypoints": points.ravel().tolist()}]
    content["images"][0] |= {"width": COLUMNS // 3, "height": ROWS // 3}
    unpack(folder, content, "Train")
    assert load_films(folder)[0].split == "train"
    np.testing.assert_allclose(upright_corners(folder), [CORNERS], atol=0.01)


def test_coco_faults(tmp_path, capsys):
    folder, content = exported(tmp_path, {name: dx(drawn(0).pixels) for name in ("a/1", "b/1", "c", "d", "e")})
    content["images"][0]["file_name"] = "1.png"
    content["annotations"][2 * 17]["keypoints"][2] = 0
    content["images"][3]["width"] = ROWS
    del content["annotations"][4 * 17 :]
    unpack(folder, content)
    assert len(upright_corners(folder)) == 1
    warnings = capsys.readouterr().err
    assert all(cause in warnings for cause in ("fits both", "not placed", "other proportions", "has no labels"))
    unpack(folder, content, "default (1)")
    with pytest.raises(TrainingError, match="labelled twice"):
        load_films(folder)
    unpack(folder, content | {"annotations": []}, "default (1)")
    with pytest.raises(TrainingError, match="export as COCO Keypoints"):
        load_films(folder)


@pytest.mark.parametrize(
    ("corners", "note"),
    [
        (CORNERS, None),
        (CORNERS[::-1], "out of order"),
        (CORNERS[[0, 2, 1, *range(3, 17)]], "out of order"),
        (CORNERS[:, [1, 0, 3, 2]], "swapped at every level"),
        (np.concatenate([CORNERS[:1, [0, 1, 3, 2]], CORNERS[1:]]), "swapped at T1;"),
        (CORNERS[:, [2, 3, 0, 1]], "lower endplates are listed before"),
    ],
)
def test_faults_with_one_cure_are_named_and_mended(tmp_path, capsys, corners, note):
    one_film(tmp_path, corners)
    np.testing.assert_allclose(upright_corners(tmp_path), [CORNERS])
    warnings = capsys.readouterr().err
    assert note in warnings if note else not warnings


@pytest.mark.parametrize(
    ("corners", "note"),
    [
        (CORNERS + np.array([0, ROWS - CORNERS[-1, :, 1].mean()]), "outside the image at L5"),
        (CORNERS[[*range(8), 7, *range(8, 16)]], "labelled twice at T8"),
        (np.delete(drawn(0, 18).spine.corners, 8, axis=0), "skipped below T8"),
    ],
)
def test_doubtful_labels_are_named_and_kept(tmp_path, capsys, corners, note):
    one_film(tmp_path, corners)
    np.testing.assert_allclose(upright_corners(tmp_path), [corners])
    assert note in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"corners": CORNERS[10:]}, "7 vertebrae"),
        ({"levels": ["T1", "T2"]}, "17 vertebrae and 2 `levels`"),
        ({"levels": ["C7", *C7_TO_L5[2:]]}, "without a gap"),
        ({"corners": CORNERS[:, :3]}, "corners.0"),
        ({"corners": CORNERS * np.nan}, "not a number"),
        ({"corners": CORNERS * 4}, "outside the image"),
        ({"corners": CORNERS / (COLUMNS, ROWS)}, "must be in pixels"),
        ({"corners": CORNERS[..., ::-1] / 3}, "sideways"),
        ({"split": "trian"}, "not train, val or test"),
        ({"ends": ["T5", "S1"]}, "among T1 to L5"),
    ],
)
def test_unusable_labels_are_left_out(tmp_path, capsys, keys, cause):
    one_film(tmp_path, **keys)
    assert upright_corners(tmp_path) == []
    (line,) = capsys.readouterr().err.splitlines()
    assert "film0.png: left out" in line
    assert cause in line


def test_the_check_goes_on_past_every_fault(tmp_path):
    labels = write_folder(tmp_path, ("train", "train", "train", "val", "val", "train"))
    (tmp_path / "film1.png").write_text("not an image")
    (tmp_path / "film2.png").unlink()
    labels["film3.png"]["case"] = "0"
    shutil.copy(tmp_path / "film0.png", tmp_path / "film4.png")
    labels["film5.png"]["corners"] = drawn(5, 18).spine.corners.tolist()
    write_labels(tmp_path, labels)
    assert succeeds("train", "--check", "--data", tmp_path).stdout.endswith("Levels: C7 to S1.\n")
    result = succeeds("train", "--check", "--data", tmp_path, "--preset", "hrnet18-swin")
    assert result.stdout == "Training films: 2 (cases: 2). Validation films: 0 (cases: 0). Levels: T1 to L5.\n"
    causes = ["film1.png: left out", "no such file", "in both splits", "a copy of the training film", "1 films have C7"]
    assert [cause for cause in causes if cause not in result.stderr] == []
    np.testing.assert_allclose(load_splits([tmp_path]).train[1].corners, drawn(5, 18).spine.corners[1:])


def test_folders_that_cannot_be_used(tmp_path):
    assert "has no labels" in fails("train", "--check", "--data", tmp_path)
    write_folder(tmp_path, ("val",))
    assert "no usable film is in the training split" in fails("train", "--check", "--data", tmp_path)
    (tmp_path / "labels.json").write_text('{"a": {},}')
    assert "not valid JSON" in fails("train", "--check", "--data", tmp_path)


def test_every_second_negative_stays_unseen(tmp_path):
    write_folder(tmp_path, ("train",) * 4)
    (tmp_path / ".DS_Store").touch()
    assert [path.name for path in load_negatives([tmp_path])] == ["film0.png", "film2.png"]
