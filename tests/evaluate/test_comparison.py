"""When points hold up, and when a new model should replace the current one."""

import shutil

import numpy as np
import pytest

from scolio.landmarks.manifest import SHIPPED, Manifest
from scoliotrain.evaluate.comparison import Figure
from scoliotrain.evaluate.points import PointScore
from tests.data.labelled import fails, succeeds, write_folder

ERRORS = np.arange(1.0, 11)
NOISE = np.resize([3.0, -3], 10)


@pytest.mark.parametrize(
    ("title", "current", "new", "verdict"),
    [
        ("error, deg", ERRORS, ERRORS - 0.2, "better"),
        ("error, deg", ERRORS, ERRORS + 0.2, "worse"),
        ("error, deg", ERRORS, ERRORS + 0.02, ""),
        ("error, deg", ERRORS, ERRORS + NOISE - 0.5, ""),
        ("error, deg", ERRORS, ERRORS + NOISE + 1.2, "worse"),
        ("error, deg", ERRORS[:3], ERRORS[:3] - 0.5, ""),
        ("refused", np.zeros(10), np.eye(10)[0], "worse"),
        ("refused", np.eye(10)[0], np.zeros(10), ""),
    ],
    ids=["small-sure-gain", "small-sure-loss", "trivial", "noise", "large-loss", "few-films", "one-more", "one-less"],
)
def test_a_gain_must_be_sure_and_a_loss_need_not_be(title, current, new, verdict):
    assert Figure.of(title, current, new, [str(n) for n in range(len(new))]).row[-1] == verdict


def test_points_hold_up_only_if_they_are_found_lie_right_turn_and_are_not_invented():
    def holds(misses=(0.5,) * 10, turns=(4.0,) * 10, invented=0):
        return PointScore(("hip-axis",), np.array(misses), np.array(turns), 10, invented).holds_up

    assert holds() and holds(turns=[4] * 9 + [np.nan], invented=1)
    assert not holds(turns=[4] * 8 + [2.4, 5.6])
    assert not holds(misses=[0] * 8 + [np.nan, 3.5])
    assert not holds(invented=2)
    assert not holds([0] * 3, [4] * 3)


def test_a_model_that_lost_its_intervals_is_not_worth_a_switch(tmp_path):
    write_folder(tmp_path / "data", ("val",))
    shutil.copytree(SHIPPED, tmp_path / "new")
    words = ["evaluate", "--data", tmp_path / "data", "--model", tmp_path / "new", "--against", "shipped"]
    assert succeeds(*words).stdout.endswith("Keep the current model. The new one is not measurably better.\n")
    assert "takes no --out" in fails(*words, "--out", tmp_path / "scores")
    manifest = Manifest.load(SHIPPED)
    limits = manifest.thresholds.model_copy(update={"interval_scale": None})
    manifest.model_copy(update={"thresholds": limits}).save(tmp_path / "new")
    assert "Keep the current model. The new one has no intervals on frontal films" in succeeds(*words).stdout
