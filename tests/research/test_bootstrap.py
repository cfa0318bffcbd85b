from xml.etree import ElementTree

import numpy as np
import pytest

from scolionode.research.bootstrap import Estimate, bootstrap
from scolionode.research.plots import bland_altman

VALUES = np.random.default_rng(1).normal(10, 2, 100)
PATIENTS = [f"P{number}" for number in range(100)]


def mean(values, patients):
    return bootstrap(lambda counts: counts @ values / counts.sum(axis=1), patients)


def test_the_interval_of_a_mean_is_the_textbooks():
    found = mean(VALUES, PATIENTS)
    assert found.value == pytest.approx(VALUES.mean())
    assert found.high - found.low == pytest.approx(2 * 1.96 * VALUES.std() / 10, rel=0.06)


def test_neither_more_films_of_each_patient_nor_their_order_changes_the_interval():
    once, often = mean(VALUES, PATIENTS), mean(np.tile(VALUES, 9)[::-1], (PATIENTS * 9)[::-1])
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_too_little_gives_no_interval():
    assert mean(np.array([]), []) == Estimate(None)
    assert mean(np.array([1.0, 3]), ["A", "A"]) == Estimate(2)


def test_the_plot_is_a_file_of_its_own_with_the_bias_and_its_limits():
    readers = np.array([8.0, 12, 20, 26, 44, 50])
    svg = ElementTree.fromstring(bland_altman(np.c_[readers + np.array([3, -1, 6, -2, 5, 1]), readers], "<labels>"))
    assert len(svg.findall(".//{*}circle")) == 6
    assert {"2.0°", "-4.3°", "8.3°", "Model less <labels> (°)"} <= {each.text for each in svg.findall("{*}text")}
