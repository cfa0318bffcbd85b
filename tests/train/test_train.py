import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from scolio.image.reading import read
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.landmarks.spine import C7_TO_L5
from scolio.report.model import Model
from scolionode.dicom.private_block import read_study
from scoliotrain.data.samples import Samples
from scoliotrain.errors import TrainingError
from scoliotrain.evaluate.scoring import largest_angle
from scoliotrain.train.record import Record
from scoliotrain.train.trainer import load_checkpoint
from tests import nodes
from tests.data.labelled import (
    TINY,
    drawn,
    fails,
    run_without_pytorch,
    succeeds,
    write_folder,
    write_labels,
    write_preset,
)
from tests.films import dx
from tests.servers import free_port


@pytest.fixture
def train(tmp_path):
    """The words of a tiny run, all but its --out."""
    write_folder(tmp_path / "data")
    return ["train", "--data", tmp_path / "data", "--preset", write_preset(tmp_path / "tiny.yaml")]


def served(folder, model, pixels):
    """The film in the report that a node with this model sends."""
    with nodes.archive() as archive, nodes.running_node(folder, archive.port, model=str(model)) as node:
        film = dx(pixels)
        nodes.finished(node, film)
        return read_study(archive.results(film, 2)["sr"]).films[0]


def test_a_run_writes_a_model_that_knows_its_films(train, tmp_path):
    out = tmp_path / "model"
    before = os.umask(0o022)
    try:
        succeeds(*train, "--out", out)
    finally:
        os.umask(before)
    assert all(path.stat().st_mode & 0o004 for path in out.iterdir())
    card = (out / "model-card.md").read_text()
    assert all(fact in card for fact in (Model(out).version, "| data   | 2 ", "not a certified", "| 1 (1)"))
    assert EventAccumulator(str(out / "training" / "tensorboard")).Reload().Scalars("spine/constraint")[-1].step == 2

    # Films that an earlier sitting trained on stay unscored, whatever their split is now.
    write_folder(tmp_path / "data", ("val", "train", "val"))
    succeeds(*train, "--out", out, "--steps", 3)
    result = succeeds("evaluate", "--data", tmp_path / "data", "--model", out)
    assert "1 films are left out" in result.stderr
    assert "| 1 (1)" in result.stdout


def test_a_stopped_run_goes_on_to_the_same_model(train, tmp_path, monkeypatch):
    def version(name, *words):
        succeeds(*train, "--out", tmp_path / name, "--steps", 5, *words)
        return Manifest.load(tmp_path / name).version

    whole, make = version("whole"), Samples.__getitem__

    def interrupted(samples, index):
        if index == 4:
            signal.raise_signal(signal.SIGTERM)
        return make(samples, index)

    with monkeypatch.context() as patch:
        patch.setattr(Samples, "__getitem__", interrupted)
        assert "goes on from there" in fails(*train, "--out", tmp_path / "parts", "--steps", 5)
    assert load_checkpoint(tmp_path / "parts" / "training" / "spine.pt")["step"] == 3
    assert version("parts") == whole != version("other", "--seed", 1)
    record = (tmp_path / "parts" / "run.json").read_text()
    spine = json.loads(record)["networks"]["spine"]
    assert (spine["steps"], [sitting["first_step"] for sitting in spine["sittings"]]) == (5, [0, 3])
    assert json.loads(record)["data"] == {"data": 2}
    assert str(tmp_path) not in record


def test_a_run_lengthened_after_a_restart_equals_one_that_was_planned_so_long(train, tmp_path):
    longer = tmp_path / "longer" / "tiny.yaml"
    longer.parent.mkdir()
    longer.write_text("{extends: ../tiny.yaml, networks: {spine: {optimiser: {restarts: [4], steps: 7}}}}")
    succeeds(*train, "--out", tmp_path / "twice", "--steps", 4)
    for name in ("twice", "once"):
        succeeds(*train[:-1], longer, "--out", tmp_path / name)
    assert Manifest.load(tmp_path / "twice").version == Manifest.load(tmp_path / "once").version


def test_a_model_without_its_checkpoints_is_lengthened_from_its_weights(train, tmp_path, monkeypatch):
    first, same, longer = (tmp_path / name for name in ("first", "same", "longer"))
    succeeds(*train, "--out", first, "--steps", 3)
    shutil.rmtree(first / "training")
    resume = [*train[:-2], "--resume", first]
    succeeds(*resume, "--out", same, "--steps", 3)
    assert Manifest.load(same) == Manifest.load(first)

    drawn_samples, make = [], Samples.__getitem__
    monkeypatch.setattr(Samples, "__getitem__", lambda own, index: drawn_samples.append(index) or make(own, index))
    write_folder(tmp_path / "data", ("val", "train", "val"))
    for steps in (4, 5):
        succeeds(*resume, "--out", longer, "--steps", steps)
    assert drawn_samples == [6, 7, 8, 9]
    history = json.loads((longer / "run.json").read_text())
    spine = history["networks"]["spine"]
    assert (history["from"], spine["steps"], spine["resumed_at"]) == (None, 5, [3])
    assert [sitting["first_step"] for sitting in spine["sittings"]] == [0, 3, 4]
    assert Manifest.load(longer).version != Manifest.load(first).version
    assert Manifest.load(longer).trained_on == Manifest.load(first).trained_on


def test_what_cannot_be_resumed(train, tmp_path):
    first, tuned, out = (tmp_path / name for name in ("first", "tuned", "out"))
    succeeds(*train, "--out", first)
    succeeds(*train, "--out", tuned, "--from", first, "--steps", 1)
    assert "was fine-tuned" in fails(*train, "--out", out, "--resume", tuned)
    assert "its preset is tiny" in fails(*train, "--out", out, "--resume", first, "--preset", "ablation/no-swin")
    assert "either --from or --resume" in fails(*train, "--out", out, "--resume", first, "--from", first)
    assert "would overwrite" in fails(*train, "--out", first, "--resume", first)
    (first / "run.json").unlink()
    assert "has no run.json" in fails(*train, "--out", out, "--resume", first)
    assert not out.exists()


def test_a_checkpoint_goes_on_after_the_preset_gains_a_key_and_other_first_weights(tmp_path):
    def record(**backbone):
        return Record(identity={"backbone": {"stem": "resnet18"} | backbone}, trained_on=frozenset())

    (checkpoint := tmp_path / "spine.pt").touch()
    record(pretrained="old").save(checkpoint)
    today = record(pretrained="new", frozen=True)
    assert today.continuing(checkpoint) == today
    for other in (record(pretrained=None), record(pretrained="old", frozen=False)):
        with pytest.raises(TrainingError, match="belongs to another run"):
            other.continuing(checkpoint)


def test_what_a_run_must_not_overwrite(train, tmp_path):
    out, checkpoint = tmp_path / "model", tmp_path / "model" / "training" / "spine.pt"
    succeeds(*train, "--out", out, "--network", "spine")
    assert not (out / "manifest.json").exists()
    saved = checkpoint.read_bytes()
    assert "its preset is tiny, not no-swin" in fails(*train, "--out", out, "--preset", "ablation/no-swin")
    assert "the preset's networks are spine" in fails(*train, "--out", out, "--network", "ends")
    assert "would overwrite" in fails(*train, "--out", SHIPPED)
    assert "does not fit this preset" in fails(*train, "--out", tmp_path / "tuned", "--from", "shipped")
    write_preset(tmp_path / "tiny.yaml", networks={"spine": TINY | {"optimiser": {"kind": "adam"}}})
    assert "belongs to another" in fails(*train, "--out", out)
    assert checkpoint.read_bytes() == saved
    write_preset(tmp_path / "tiny.yaml")
    checkpoint.write_bytes(saved[:1000])
    assert "damaged" in fails(*train, "--out", out)
    torch.save({"format_version": 2}, checkpoint)
    assert "another release" in fails(*train, "--out", out)


def test_a_run_that_diverges_keeps_its_checkpoint(train, tmp_path):
    succeeds(*train, "--out", tmp_path / "model", "--network", "spine")
    wild = TINY | {"optimiser": TINY["optimiser"] | {"rate": 1e30, "steps": 6}}
    write_preset(tmp_path / "tiny.yaml", networks={"spine": wild})
    assert "diverged" in fails(*train, "--out", tmp_path / "model")
    assert load_checkpoint(tmp_path / "model" / "training" / "spine.pt")["step"] == 2


def test_without_the_extra_the_error_names_it(train, tmp_path):
    done = run_without_pytorch(*train, "--out", tmp_path)
    assert (done.returncode, done.stderr) == (1, "Error: torch is missing: pip install 'scolionode[train]'\n")


def test_two_processes_train_one_model(train, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={free_port()}"]
    words = [*torchrun, "--master-addr=127.0.0.1", "-m", "scolionode", *train, "--out", tmp_path / "two"]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Wrote the model") == 1
    assert "on 2 x CPU" in (tmp_path / "two" / "model-card.md").read_text()
    assert Model(tmp_path / "two").version.startswith("tiny-")


def test_the_shipped_model_is_fine_tuned_on_its_own_corrected_labels(tmp_path):
    films, out = tmp_path / "films", tmp_path / "model"
    films.mkdir()
    for seed in range(2):
        dx(drawn(seed).pixels, PatientID=f"TEST-{seed}").save_as(films / f"{seed}.dcm", enforce_file_format=True)
    succeeds("measure", films, "--json", "--coco", tmp_path / "cvat")
    (tmp_path / "cvat" / "annotations").rename(films / "annotations")
    succeeds("train", "--from", "shipped", "--data", films, "--out", out, "--steps", 1)
    shipped, tuned = Manifest.load(SHIPPED), Manifest.load(out)
    assert set(shipped.trained_on) < set(tuned.trained_on)
    assert shipped.version in tuned.training_data
    assert (tuned.graphs, tuned.points) == (shipped.graphs, shipped.points)
    assert tuned.thresholds == shipped.thresholds.model_copy(
        update={"interval_scale": None, "lateral_interval_scale": None}
    )
    old, new = (load_file(folder / "spine.safetensors")["maps.weight"] for folder in (SHIPPED, out))
    assert 0 < (old - new).abs().max() < 1e-3
    assert Model(out).report_film(read(films / "0.dcm")).max_cobb == pytest.approx(largest_angle(drawn(0).spine), abs=5)


def test_eighteen_levels_from_training_to_the_report(tmp_path):
    write_folder(tmp_path / "data", ("train",) * 8, levels=18)
    network = {
        "head": "midpoints",
        "size": [320, 96],
        "normalisation": "local",
        "backbone": {"kind": "unet", "widths": [16, 32, 32]},
        "losses": {"heatmap": 10, "vector": 6, "width": 1, "link": 1.5, "level": 0.4, "sigma": 1},
        "optimiser": {"kind": "muon", "rate": 0.012, "schedule": "trapezoid", "warmup": 10, "batch": 2, "steps": 300},
        "augmentation": {"fill": [0.55, 0.9], "turn": 8, "stretch": 0, "exposure": False},
    }
    preset = write_preset(tmp_path / "eighteen.yaml", networks={"spine": network})
    succeeds("train", "--preset", preset, "--data", tmp_path / "data", "--out", tmp_path / "model")
    unseen = drawn(9, 18)
    entry = served(tmp_path, tmp_path / "model", unseen.pixels)
    assert tuple(vertebra.level for vertebra in entry.vertebrae) == C7_TO_L5
    assert entry.max_cobb == pytest.approx(largest_angle(unseen.spine), abs=8)


def test_spinehrformer_trains_on_derived_ends_and_gains_a_level(tmp_path):
    labels = write_folder(tmp_path / "data")
    labels["film0.png"]["ends"] = ["T5", "T11"]
    write_labels(tmp_path / "data", labels)
    words = ["--data", tmp_path / "data", "--steps", 1, "--out"]
    preset = tmp_path / "small.yaml"
    preset.write_text(
        "{extends: spinehrformer-small, networks: {spine: &own {backbone: {pretrained: null}}, ends: *own}}"
    )
    assert "train that first" in fails("train", "--preset", preset, "--network", "ends", *words, tmp_path / "17")
    result = succeeds("train", "--preset", preset, *words, tmp_path / "17")
    assert "1 films name no end vertebrae" in result.stderr
    assert "1 films name no end vertebrae" in (tmp_path / "17" / "model-card.md").read_text()

    write_folder(tmp_path / "data", levels=18)
    succeeds("train", "--from", tmp_path / "17", *words, tmp_path / "18")
    old, new = (load_file(tmp_path / name / "spine.safetensors")["maps.weight"] for name in ("17", "18"))
    torch.testing.assert_close(new, torch.cat([old[:4], old]), atol=1e-3, rtol=0)
    entry = served(tmp_path, tmp_path / "18", drawn(0).pixels)
    # So short a run has learnt nothing, and must give no angle.
    assert (entry.model_version, entry.status) == (Manifest.load(tmp_path / "18").version, "refused")
