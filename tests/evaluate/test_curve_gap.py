import numpy as np
import pytest

from scolio.landmarks.spine import Spine
from tests.measurements.spines import spine, tilts_through
from tools.curve_gap import causes, relabelled


def curve(cobb, upper="T5", lower="T11"):
    tilts = tilts_through(**{upper: cobb / 2, lower: -cobb / 2})
    return spine(tilts)


@pytest.mark.parametrize(
    ("own", "other", "expected"),
    [
        (curve(18), curve(16), []),
        (curve(11), curve(9), ["Under 12 deg"]),
        (curve(18), curve(18, lower="L2"), ["Other end vertebrae"]),
        (curve(18), curve(4), ["No such curve"]),
    ],
)
def test_the_cause_of_a_missed_curve(own, other, expected):
    assert list(causes(own, other)) == expected


def test_curves_are_matched_by_level_and_not_by_index():
    whole = curve(18)
    assert list(causes(whole, Spine(whole.levels[3:], whole.corners[3:]))) == []


def test_simulated_labels_err_by_a_share_of_the_real_difference_in_both_directions():
    found, labels = spine(np.zeros(18)), spine(np.full(17, 5.0))
    noisy = relabelled(found, labels, 0.6, np.random.default_rng(0))
    assert noisy.levels == labels.levels
    assert set(np.round(noisy.angles, 6).ravel()) == {-3, 3}
    assert noisy.centres == pytest.approx(found.centres[1:])
