from dataclasses import replace

import numpy as np
import pytest

from scolio.measurements.curves import angle_matrix
from scolio.measurements.film import Frame
from scolio.measurements.measure_film import measure_film
from scolionode.web.filters import duration, person
from scolionode.web.plots import plots_of
from tests.films import phantom


def test_plots_show_true_angles_for_a_film_stored_sideways_with_oblong_pixels():
    spine = phantom().landmarks.spine
    sideways = Frame(to_stored=((0, 0.5, 0), (-1, 0, 999), (0, 0, 1)), shape=(2000, 1000), stored_shape=(1000, 1000))
    film = measure_film(phantom().landmarks, sideways)
    plots = plots_of(film)
    assert np.allclose(plots.matrix, angle_matrix(spine), atol=0.002)
    framed = [abs(plots.matrix[row][column]) for row, column in plots.curves]
    assert framed
    assert framed == pytest.approx([curve.cobb for curve in film.curves], abs=0.002)
    assert np.abs(plots.matrix).max() <= plots.matrix_limit
    assert np.abs(plots.component).max() <= plots.component_limit

    level = tuple(replace(vertebra, upper_angle=0, lower_angle=0) for vertebra in film.vertebrae)
    straight = plots_of(replace(film, vertebrae=level, curves=()))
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
