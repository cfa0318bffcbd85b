"""Decoding, on the maps that a perfect network would give."""

import numpy as np
import pytest

from scolio.landmarks.heads import decode
from scolio.landmarks.manifest import Graph
from scolio.landmarks.maps import unmirrored
from scolio.landmarks.spine import half_plates, midpoints
from scolio.landmarks.views import STRIDE, UNIT, mirror, move_corners, spine_view
from tests.measurements.spines import spine, tilts_through

SIZE = (512, 192)
GRAPH = Graph(head="midpoints", size=SIZE, batch=1, normalisation="local")
_WHOLE = spine(tilts_through(T1=-9, T5=30, T11=-35, L4=14), 2).corners
CORNERS = move_corners(spine_view(_WHOLE, SIZE, 0.8), _WHOLE)


def cells(stride):
    y, x = np.indices((SIZE[0] // stride, SIZE[1] // stride)) * stride + (stride - 1) / 2
    return np.stack([x, y], axis=-1)


def ideal_maps(corners, missing=(), first=0, count=None):
    middles, halves, grid = midpoints(corners), half_plates(corners), cells(STRIDE)
    distance = np.linalg.norm(grid - middles[:, :, None, None], axis=-1)
    heat = np.exp(-((distance / STRIDE) ** 2) / 3)
    for level, plate in missing:
        heat[level, plate] = 0
    upper, lower = distance.argmin(axis=0)
    onward = np.vstack([middles[1:, 0], 2 * middles[-1, 0] - middles[-2, 0]])
    lengths = np.linalg.norm(halves, axis=-1, keepdims=True)
    near = np.linalg.norm(cells(2 * STRIDE) - corners.mean(axis=1)[:, None, None], axis=-1).argmin(axis=0)
    maps = {
        "vector": np.dstack([(halves / lengths)[upper, 0], (halves / lengths)[lower, 1]]),
        "width": np.log(np.dstack([lengths[upper, 0], lengths[lower, 1]]) / UNIT),
        "link": np.dstack([middles[upper, 1] - grid, onward[upper] - grid, middles[lower, 0] - grid]) / UNIT,
        "level": 4 * np.eye((count or len(corners)) + 2)[first + near + 1],
    }
    return {name: np.moveaxis(values, -1, 0) for name, values in maps.items()} | {"heat": heat.max(axis=0)}


@pytest.mark.parametrize(
    "missing",
    [(), [(0, 0)], [(8, 0)], [(16, 1)], [(8, 0), (8, 1)], [(3, 0), (3, 1), (4, 0), (4, 1)]],
    ids=["none", "first", "upper", "last", "vertebra", "two-vertebrae"],
)
def test_a_missed_peak_shifts_nothing(missing):
    assert decode(ideal_maps(CORNERS, missing), GRAPH, 17).corners == pytest.approx(CORNERS, abs=0.3)


def test_a_stray_peak_is_left_out():
    maps = ideal_maps(CORNERS)
    maps["heat"][:, 60, 2] = 1
    assert decode(maps, GRAPH, 17).corners == pytest.approx(CORNERS, abs=0.3)


def test_a_vertebra_without_peaks_has_no_confidence():
    confidence = decode(ideal_maps(CORNERS, [(8, 0), (8, 1)]), GRAPH, 17).confidence
    assert confidence[8] < 0.1 < 0.7 < np.delete(confidence, 8).min()


def test_a_mirrored_view_gives_the_same_chain():
    maps = unmirrored(ideal_maps(move_corners(mirror(SIZE), CORNERS)), "midpoints")
    assert decode(maps, GRAPH, 17).corners == pytest.approx(CORNERS, abs=0.3)


def test_the_margin_vanishes_when_the_count_could_start_at_two_places():
    maps = ideal_maps(CORNERS)
    assert decode(maps, GRAPH, 17).margin > 0.5
    del maps["level"]
    assert decode(maps, GRAPH, 16).margin < 0.05


@pytest.mark.parametrize("seed", range(12))
def test_a_model_for_any_film_chains_just_the_levels_that_it_sees(seed):
    rng = np.random.default_rng(seed)
    length = rng.integers(8, 18)
    first = rng.integers(18 - length)
    shown = CORNERS[first : first + length]
    chain = decode(ideal_maps(shown, [(4, 0), (4, 1)], first + 1, 19) | {"view": np.zeros(3)}, GRAPH, 19)
    assert (chain.first, len(chain.corners)) == (first + 1, length)
    assert chain.corners == pytest.approx(shown, abs=0.3)


@pytest.mark.parametrize("twice", [7, 8, 9])
def test_names_that_fit_only_with_a_vertebra_left_out_keep_it_and_doubt_the_count(twice):
    maps = ideal_maps(CORNERS, first=1, count=19) | {"view": np.zeros(3)}
    near = np.linalg.norm(cells(2 * STRIDE) - CORNERS.mean(axis=1)[:, None, None], axis=-1).argmin(axis=0)
    maps["level"] = -2.7 * np.abs(np.arange(21)[:, None, None] - (near + 2 + (near < twice)))
    chain = decode(maps, GRAPH, 19)
    assert chain.corners == pytest.approx(CORNERS, abs=0.3)
    assert chain.margin == 0
