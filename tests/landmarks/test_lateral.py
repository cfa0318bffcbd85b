"""The lateral film's wider view, and the column's say in a thoracic vertebra's tilt."""

from dataclasses import replace

import numpy as np
import pytest

from scolio.arrays import transform
from scolio.landmarks.lateral import along_column, view_with_sacrum
from scolio.landmarks.maps import read, resampled
from scolio.landmarks.spine import corners_of, direction, half_plates, midpoints
from scolio.landmarks.views import mirror, move_corners, view
from tests.measurements.spines import spine

SIZE = (512, 192)
SLOPES = np.interp(range(18), [0, 13, 17], [26, -26, 20])


def misread(true, level, degrees):
    angles = true.angles + degrees * (np.array(true.levels) == level)[:, None]
    return replace(true, corners=corners_of(midpoints(true.corners), 40 * direction(angles)))


@pytest.mark.parametrize("seed", range(5))
def test_lines_turn_about_their_middles_and_keep_their_wedge_whichever_way_the_patient_faces(seed):
    rng = np.random.default_rng(seed)
    found = spine(SLOPES + rng.normal(0, 4, 18), rng.normal(0, 5, 18))
    turned = along_column(found)
    assert midpoints(turned.corners) == pytest.approx(midpoints(found.corners))
    assert np.diff(turned.angles) == pytest.approx(np.diff(found.angles))
    assert np.linalg.norm(half_plates(turned.corners), axis=-1) == pytest.approx(40)
    mirrored = along_column(replace(found, corners=move_corners(mirror(SIZE), found.corners)))
    assert mirrored.angles == pytest.approx(-turned.angles)


def test_a_misread_thoracic_vertebra_comes_closer_and_true_ones_stay():
    true = spine(SLOPES)
    errors = (along_column(misread(true, "T5", 10)).angles - true.angles).mean(axis=1)
    assert errors == pytest.approx(4 * (np.array(true.levels) == "T5"), abs=0.01)


def test_a_slipped_lumbar_vertebra_turns_nothing():
    true = spine(SLOPES)
    slipped = replace(true, corners=true.corners + np.outer(np.arange(18) < 17, (25, 0))[:, None])
    assert along_column(slipped).angles == pytest.approx(true.angles, abs=0.01)


def test_the_wider_view_has_room_for_c7_and_a_sacrum_of_four_vertebrae():
    whole = spine(SLOPES)
    rows = transform(view_with_sacrum(whole.corners[1:], SIZE), whole.corners)[..., 1]
    assert 0 < rows.min() < rows.max() < SIZE[0] - 4 * np.ptp(rows) / 18


def test_a_map_is_carried_into_another_view():
    maps = np.random.default_rng(0).random((3, 64, 24))
    matrix, points = view(np.array([90.0, 300]), 0.7, SIZE), np.array([[43.5, 203.5], [99.5, 403.5]])
    assert read(resampled(maps, matrix, 8), points, 8) == pytest.approx(read(maps, transform(matrix, points), 8))
