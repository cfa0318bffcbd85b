from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from scolio.landmarks.views import mirror, move_corners, view
from scolio.measurements.curves import angle_matrix, find_curves
from scolio.synthetic.phantom import random_tilts
from tests.measurements.spines import assess, spine


@pytest.fixture(scope="module")
def spines():
    """Plausible spines with endplates as noisy as real labels."""
    rng = np.random.default_rng(7)
    counts = [17, 18] * 100
    return [spine(random_tilts(rng, n) + rng.normal(0, 1.5, n), rng.normal(0, 3, n)) for n in counts]


def moved(shape, matrix):
    return replace(shape, corners=move_corners(matrix, shape.corners))


def assert_same_curves(before, after, **unchecked):
    assert after.max_cobb == pytest.approx(before.max_cobb, abs=2e-3)
    for old, new in zip(before.curves, after.curves, strict=True):
        assert (new.cobb, new.vwi) == pytest.approx((old.cobb, old.vwi), abs=2e-3)
        assert replace(new, cobb=0, vwi=0, **unchecked) == replace(old, cobb=0, vwi=0, **unchecked)


def test_turning_scaling_and_shifting_change_no_angle(spines):
    rng = np.random.default_rng(1)
    for shape in spines:
        place = rng.uniform(-500, 500, 2), rng.uniform(0.1, 10), (100, 100)
        assert_same_curves(assess(shape), assess(moved(shape, view(*place, 0))))
        # The apex is found horizontally, so it alone moves when the spine is turned.
        turned = assess(moved(shape, view(*place, rng.uniform(-40, 40))))
        assert_same_curves(assess(shape), turned, apex="", region="")


def test_a_mirrored_film_of_known_side_shows_the_same_patient(spines):
    for shape in spines:
        assert_same_curves(assess(shape, right_side="left"), assess(moved(shape, mirror((9, 9))), right_side="right"))


def test_an_angle_is_the_angle_between_its_lines(spines):
    for shape in spines:
        result = assess(shape)
        corners = {vertebra.level: np.array(vertebra.corners) @ (1, 1j) for vertebra in result.vertebrae}
        for curve in result.curves:
            upper, lower = corners[curve.upper_end], corners[curve.lower_end]
            drawn = np.angle((upper[1] - upper[0]) / (lower[3] - lower[2]), deg=True)
            assert curve.cobb == pytest.approx(abs(drawn), abs=5e-3)


def test_a_predicted_end_inside_a_curve_does_not_split_it():
    shape = spine(np.interp(range(17), (0, 4, 10, 16), (0, 20, -20, 10)), np.zeros(17))
    spans, largest = find_curves(replace(shape, ends=(4, 7, 10, 15)))
    assert ([(span.upper, span.lower) for span in spans], largest) == ([(4, 10), (10, 15)], pytest.approx(40))


def test_curves_alternate_and_share_at_most_an_end_vertebra(spines):
    for shape in spines:
        spans, _ = find_curves(shape)
        assert all(span.cobb >= 10 and span.lower >= span.upper + 2 for span in spans)
        assert all(a.lower <= b.upper and a.convex_right != b.convex_right for a, b in pairwise(spans))


def test_the_major_curve_does_not_stop_short_of_the_most_tilted_endplates(spines):
    for shape in spines:
        t1 = shape.levels.index("T1")
        largest = np.triu(np.abs(angle_matrix(shape))[t1:-1, t1:-1], 2).max()
        assert find_curves(shape)[1] == pytest.approx(largest)
