from dataclasses import replace

import numpy as np
import pytest

from scolio.image.reading import read
from scolio.landmarks.finding import Finding
from scolio.landmarks.manifest import FILM_KINDS, Thresholds
from scolio.landmarks.spine import Spine
from scolio.measurements import model_warnings
from scolio.measurements.refusals import finding_refusal
from scoliotrain.evaluate.calibration import Observation, cross_fit, fit
from tests.films import dx
from tests.measurements.spines import spine, tilts_through

LIMITS = Thresholds(max_whole_chain_cost=0.6, max_endplate_spread=3, max_disagreement=6, interval_scale=2)
SPINE = replace(spine(tilts_through(T5=9, T11=-9)), spread=np.ones((17, 2)))
SURE = Finding(SPINE, 0.5, 2.0, None, np.stack([SPINE.angles] * 4), np.zeros(17))


def with_value(values, index, value):
    changed = values.copy()
    changed[index] = value
    return changed


def blurred(index):
    return replace(SURE, spine=replace(SPINE, spread=with_value(SPINE.spread, index, 5)))


UNSTABLE = replace(SURE, looks=with_value(SURE.looks, (0, 10, 1), -19))


@pytest.mark.parametrize(
    ("finding", "codes"),
    [
        (SURE, []),
        (replace(SURE, level_margin=0.01), ["levels-uncertain"]),
        (replace(SURE, chain_cost=0.8), ["levels-uncertain"]),
        (replace(SURE, metal=with_value(SURE.metal, slice(4, 9), 0.99)), ["metal"]),
        (blurred((4, 0)), ["endplate-unclear"]),
        (blurred((7, 0)), []),
        (UNSTABLE, ["angle-unstable"]),
    ],
    ids=["sure", "levels", "poor-fit", "metal", "end-vertebra", "inner-vertebra", "unstable"],
)
def test_each_warning_has_its_code(finding, codes):
    assert [warning.code for warning in model_warnings.spine_warnings(finding, LIMITS)] == codes


def test_a_high_cost_raises_no_warning_on_a_partial_chain_or_under_a_model_without_that_limit():
    costly = replace(SURE, chain_cost=1.5)
    part = Spine(SPINE.levels[:13], SPINE.corners[:13])
    assert not list(model_warnings.spine_warnings(replace(costly, spine=part, looks=SURE.looks[:, :13]), LIMITS))
    assert not list(model_warnings.spine_warnings(costly, Thresholds()))


@pytest.mark.parametrize(
    ("chances", "code"),
    [
        ({"turned": 0.9}, "not-upright"),
        ({"partial": 0.7}, "partial-spine"),
        ({"turned": 0.5, "partial": 0.4}, "no-spine"),
    ],
)
def test_a_refusal_names_only_a_likely_cause(chances, code):
    finding = replace(SURE, kinds=dict.fromkeys(FILM_KINDS, 0.02) | chances)
    assert finding_refusal(finding, read(dx()), LIMITS).code == code


def test_uncertainty_widens_the_interval_and_no_calibration_gives_none():
    ends = ("T5", 0), ("T11", 1)
    sure, unclear, unstable = (each.errors(2).interval(*ends) for each in (SURE, blurred((4, 0)), UNSTABLE))
    assert unclear > sure < unstable
    assert SURE.errors().interval(*ends) is None


def test_calibration_finds_a_known_spread():
    rng = np.random.default_rng(0)
    observations = [
        Observation(("data", str(case)), SURE, abs(rng.normal(0, sigma)), sigma, 1, 1)
        for case, sigma in enumerate(rng.uniform(1, 3, 400))
    ]
    assert fit(observations, LIMITS).interval_scale == pytest.approx(1.645, abs=0.15)
    (row,) = [line for line in cross_fit(observations, LIMITS).splitlines() if "90% interval" in line]
    assert float(row.split("|")[2]) == pytest.approx(90, abs=1)
