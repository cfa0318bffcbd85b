from dataclasses import replace

import numpy as np
import pytest

from scolio.image.radiograph import Radiograph
from scolio.measurements.curves import angle_matrix
from scolio.measurements.frontal import assess_spine
from scolionode.web.filters import duration, person
from scolionode.web.plots import plots_of
from tests.films import phantom


def test_plots_show_true_angles_for_a_film_stored_sideways_with_oblong_pixels():
    spine = phantom().spine
    sideways = Radiograph(np.zeros((2, 2)), np.array([[0, 0.5, 0], [-1, 0, 999], [0, 0, 1]]), (1000, 1000))
    assessment = assess_spine(spine, sideways, "drawn")
    plots = plots_of(assessment)
    assert np.allclose(plots.matrix, angle_matrix(spine), atol=0.002)
    framed = [abs(plots.matrix[row][column]) for row, column in plots.curves]
    assert framed
    assert framed == pytest.approx([curve.cobb for curve in assessment.curves], abs=0.002)
    assert np.abs(plots.matrix).max() <= plots.matrix_limit
    assert np.abs(plots.component).max() <= plots.component_limit

    level = tuple(replace(vertebra, upper_angle=0, lower_angle=0) for vertebra in assessment.vertebrae)
    straight = plots_of(replace(assessment, vertebrae=level, curves=()))
    assert (set(straight.component), straight.matrix_limit, straight.component_limit) == ({0}, 20, 10)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("TEST^ONE^TWO^^", "TEST, ONE TWO"),
        ("TEST", "TEST"),
        ("=試験^太郎", "試験, 太郎"),
        ("^", "No name"),
        ("", "No name"),
    ],
)
def test_names(name, shown):
    assert person(name) == shown


def test_durations():
    assert [duration(seconds) for seconds in (0.0421, 1.26, 300, 90000)] == ["42 ms", "1.3 s", "5 min", "25 h"]
