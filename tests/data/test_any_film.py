"""Labels of lateral, partial and unnamed films, and the samples that are made from them."""

import json

import cv2
import numpy as np
import pytest

from scolio.landmarks.manifest import VIEWS
from scolio.landmarks.spine import C7_TO_L5, C7_TO_S1
from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from scoliotrain.data import model_labels
from scoliotrain.data.labels import load_films
from scoliotrain.data.pictures import filled
from scoliotrain.data.pool import Pool
from scoliotrain.data.samples import Samples
from scoliotrain.data.splits import load_splits
from scoliotrain.preset import load_preset
from tests.data.labelled import drawn, write_folder, write_labels
from tests.needs import data_folder


def lateral_folder(folder):
    phantom = draw_lateral_phantom(rows=900)
    marks = phantom.landmarks
    cv2.imwrite(str(folder / "side.png"), phantom.pixels)
    s1 = [marks.points[name].tolist() for name in ("s1-left", "s1-right")]
    write_labels(folder, {"side.png": {"corners": marks.spine.corners.tolist(), "s1_upper": s1, "front": "right"}})


def test_named_levels_may_be_any_run_and_those_above_c7_are_dropped(tmp_path):
    labels = write_folder(tmp_path)
    labels["film0.png"] |= {"corners": labels["film0.png"]["corners"][2:15], "levels": C7_TO_L5[3:16]}
    labels["film1.png"]["levels"] = ["c5", "C6 ", *C7_TO_L5[:15]]
    labels["film2.png"]["levels"] = []
    write_labels(tmp_path, labels)
    part, neck, unnamed = load_films(tmp_path)
    assert (part.levels, neck.levels, unnamed.last) == (C7_TO_L5[3:16], C7_TO_L5[:15], None)
    assert neck.corners == pytest.approx(drawn(1).spine.corners[2:])


def test_a_folder_with_many_short_spines_has_no_names_and_a_single_one_is_pointed_out(tmp_path, capsys):
    labels = write_folder(tmp_path, ("train",) * 4)
    labels["film0.png"]["corners"].pop()
    write_labels(tmp_path, labels)
    assert [film.last for film in load_films(tmp_path)] == [None, "L5", "L5", "L5"]
    assert "film0.png: it has 16 vertebrae" in capsys.readouterr().err
    for name in ("film1.png", "film2.png"):
        labels[name]["corners"].pop()
    write_labels(tmp_path, labels)
    assert [film.last for film in load_films(tmp_path)] == [None] * 4


def test_levels_without_a_label_continue_the_column():
    marks = drawn(0).landmarks
    spine, known = filled(drawn(0).spine, np.array([marks.points["s1-left"], marks.points["s1-right"]]), C7_TO_S1)
    assert known.tolist() == [False, *[True] * 18]
    assert spine.centres[0] == pytest.approx(marks.spine.centres[0], abs=0.2 * spine.pitch)
    assert (np.diff(spine.centres[:, 1]) > 0).all()


def test_close_ups_under_real_rods_are_learnt_as_metal(tmp_path):
    labels = write_folder(tmp_path, ("train",))
    config = load_preset("default").networks["vertebra"]
    plain = config.augmentation.model_copy(update={"phantoms": 0, "artefacts": False})
    config = config.model_copy(update={"augmentation": plain})
    for metal, targets in [([], {0}), ([level.lower() for level in C7_TO_L5[1:9]], {0, 1}), (C7_TO_L5[1:], {1})]:
        write_labels(tmp_path, {"film0.png": labels["film0.png"] | {"metal": metal}})
        samples = Samples(config, Pool(config, load_films(tmp_path), (), C7_TO_S1), 0)
        assert {float(samples[index]["metal"]) for index in range(12)} == targets


def test_a_lateral_sample_faces_the_way_that_its_label_says(tmp_path):
    lateral_folder(tmp_path)
    config = load_preset("default").networks["spine"]
    plain = config.augmentation.model_copy(update={"phantoms": 0, "negatives": 0, "partial": 0, "bend": 0, "turn": 0})
    config = config.model_copy(update={"augmentation": plain})
    samples = Samples(config, Pool(config, load_films(tmp_path), (), C7_TO_S1), 0)
    sides = set()
    for sample in map(samples.__getitem__, range(12)):
        left, right = sample["corners"][-1, :2]
        assert (VIEWS[sample["view"]], sample["side"][0]) == ("lateral", right[1] > left[1])
        sides.add(sample["side"][0])
    assert sides == {0, 1}


def test_the_model_labels_belong_to_their_films_alone(tmp_path):
    films = {film.path.name: film for film in load_films(data_folder("full-length"))}
    film = model_labels.with_model_labels(films["film01.jpg"])
    assert (film.levels, film.side) == (C7_TO_L5, "right")
    assert film.corners[0, :, 1].mean() < film.corners[1, :, 1].mean() < film.corners[-1, :, 1].mean() < film.s1[0, 1]
    labels = write_folder(tmp_path, ("train",))
    (tmp_path / "film0.png").rename(tmp_path / "film01.jpg")
    write_labels(tmp_path, {"film01.jpg": labels["film0.png"]})
    (namesake,) = load_films(tmp_path)
    assert "film01.jpg" in json.loads((model_labels.FOLDER / "ends.json").read_bytes())["films"]
    assert model_labels.with_model_labels(namesake) is namesake


def test_names_that_were_off_are_mended_and_copies_of_training_films_do_not_validate():
    films = {film.path.name: film for name in ("cropped", "full-length") for film in load_films(data_folder(name))}
    neck, sacrum = (model_labels.with_model_labels(films[name]) for name in ("film14.jpg", "case202-01.jpg"))
    assert neck.levels == C7_TO_L5[:-2] and (neck.corners[1] == films["film14.jpg"].corners[2]).all()
    assert sacrum.levels == C7_TO_L5[2:] and (sacrum.s1 == films["case202-01.jpg"].corners[-1, :2]).all()
    assert films["case077-01.jpg"].split == "train"


def test_labels_that_frame_the_discs_or_miscount_under_rods_do_not_train():
    films = {film.path.name: film for film in load_splits([data_folder("cropped")], any_film=True).train}
    assert "case163-01.jpg" not in films and "case162-01.jpg" in films
    rods = films["case158-01.jpg"]
    assert (rods.model_labelled, rods.metal, rods.case) == (True, C7_TO_L5[1:14], "158")


def test_a_folder_that_was_published_without_labels_gets_the_model_labels():
    films = load_films(data_folder("lumbar"))
    assert len(films) == 41 and {film.view for film in films} == {"frontal", "lateral"}
    assert not any(film.scorable for film in load_films(data_folder("surgical")))
    assert all((film.split == "val") == (int(film.path.stem[-2:]) % 4 == 0) for film in films)


def test_a_point_sample_follows_its_label_through_mirrors_and_cuts(tmp_path):
    labels = write_folder(tmp_path, ("train",))["film0.png"]
    spot = (drawn(0).spine.centres[1] + np.array([-110, 5])).round().astype(int).tolist()
    cv2.imwrite(str(tmp_path / "film0.png"), cv2.circle(drawn(0).pixels // 4, spot, 8, (255,), -1))
    write_labels(tmp_path, {"film0.png": labels | {"points": {"clavicle-left": spot, "clavicle-right": None}}})
    config = load_preset("default").networks["frontal-points"]
    plain = config.augmentation.model_copy(update={"artefacts": False, "exposure": False, "partial": 0.7})
    config = config.model_copy(update={"augmentation": plain, "normalisation": "standard"})
    samples, seen = Samples(config, Pool(config, load_films(tmp_path), (), C7_TO_S1), 0), set()
    for sample in map(samples.__getitem__, range(40)):
        assert not sample["known"][2:].any()
        shown = np.flatnonzero(sample["seen"])
        seen.add(tuple(shown))
        for channel in shown:
            x, y = sample["points"][channel].round().astype(int)
            assert sample["image"][0, y, x] == pytest.approx(sample["image"].max(), rel=0.05)
            assert (x > 112) == channel
    assert seen == {(), (0,), (1,)}
