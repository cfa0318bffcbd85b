"""A site's reviews train the next model. `hip_axis_trial.py` trains long enough to learn a point."""

import json
from dataclasses import replace

import cv2
import numpy as np

from scolio.image.reading import read
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.measurements.film import Frame
from scolio.measurements.measure_film import measure_film
from scolio.report.model import Model
from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from scolionode.review.training_folder import labels_of
from scoliotrain import retraining
from scoliotrain.train import run
from tests.data.labelled import drawn, fails, write_labels
from tests.films import dx
from tests.nodes import settings
from tests.service.drawn import film


def test_only_what_can_be_checked_is_trained_and_an_unlearnt_point_is_not_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(retraining, "FEWEST_FILMS", 1)
    monkeypatch.setattr(run, "_FEWEST_POINT_FILMS", 1)
    labels = {}
    for seed, split in enumerate(("train", "val")):
        phantom = draw_lateral_phantom(seed=200 + seed, rows=700)
        cv2.imwrite(str(path := tmp_path / f"{seed}.png"), phantom.pixels)
        labels[path.name] = {"split": split, **labels_of(measure_film(phantom.landmarks, Frame.of(read(path))))}
    write_labels(tmp_path, labels)
    comparison = retraining.retrain(Model(), [tmp_path], [], tmp_path / "new", steps=1)
    assert comparison.text().endswith("Keep the current model. The new one is not measurably better.")
    old, new = Manifest.load(SHIPPED), Manifest.load(tmp_path / "new")
    assert (new.thresholds, new.points, new.graphs["lateral-points"].points) == (
        old.thresholds,
        old.points,
        ("hip-axis",),
    )
    for path in (path for role in old.graphs for path in SHIPPED.glob(f"{role}.*")):
        assert (tmp_path / "new" / path.name).read_bytes() == path.read_bytes()


def test_the_command_exports_and_says_when_the_reviews_are_too_few(make_rig, tmp_path, monkeypatch):
    monkeypatch.setattr("scoliotrain.data.formats.project.split_of", lambda case: "train")
    rig = make_rig(tmp_path)
    rig.send(sent := film())
    rig.approve(sent, angle=30)
    (config := tmp_path / "node.yaml").write_text(json.dumps(settings(rig.folder)))
    words = ["retrain", "--config", config, "--reviews", tmp_path / "reviews", "--out"]
    assert "too few reviews to check a new model: 0 of the patients" in fails(*words, tmp_path / "new")
    assert len(json.loads((tmp_path / "reviews" / "labels.json").read_text())) == 1
    assert not (tmp_path / "new").exists()
    assert "holds a finished model" in fails(*words, SHIPPED)


def test_the_export_holds_placed_and_removed_points_and_the_metal_on_the_film():
    marks, frame = drawn(0).landmarks, Frame.of(read(dx(drawn(0).pixels)))
    crests = {"iliac-crest-left": np.array([90.0, 700]), "iliac-crest-right": np.array([300.0, 705])}
    model = measure_film(replace(marks, points=crests), frame)
    kept = {"iliac-crest-left": crests["iliac-crest-left"]}
    labels = labels_of(measure_film(replace(marks, points=kept, instrumented=("L3", "S1")), frame), model.points)
    assert labels["points"] == {"iliac-crest-left": [90, 700], "iliac-crest-right": None}
    assert labels["metal"] == ["L3", "L4", "L5", "S1"]
