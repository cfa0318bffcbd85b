import numpy as np
import pytest

from scolio.landmarks.spine import C7_TO_L5, Spine
from scolio.measurements.alignment import align
from scolio.synthetic.phantom import random_tilts
from tests.followup.visits import TILTS, spine

SEEDS = range(40)


def curved(rng):
    """Tilts of a spine with a curve of 25 degrees or more."""
    while np.ptp(tilts := random_tilts(rng)) < 25:
        pass
    return tilts


def found(alignments):
    return [(each.slip, each.mirrored) for each in alignments]


@pytest.mark.parametrize("slip", [-1, 0, 1])
@pytest.mark.parametrize("mirrored", [False, True])
def test_slip_and_mirror_are_found_despite_growth_lean_progression_and_noise(slip, mirrored):
    sure = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        tilts = curved(rng)
        prior = spine(tilts, noise=1.2, rng=rng)
        grown = tilts * np.linspace(*rng.uniform(0.9, 1.5, 2), len(tilts)) + rng.uniform(-4, 4)
        today = spine(grown, slip=slip, mirrored=mirrored, size=rng.uniform(0.5, 2), noise=1.2, rng=rng)
        answers = found(align(prior, today, None))
        assert (slip, mirrored) in answers, seed
        sure += len(answers) == 1
    assert sure >= 0.9 * len(SEEDS)


def test_swapping_the_films_reverses_the_alignment():
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        tilts = curved(rng)
        first, second = spine(tilts, noise=1.5, rng=rng), spine(tilts * 1.2, slip=1, noise=1.5, rng=rng)
        there, back = align(first, second, None)[0], align(second, first, None)[0]
        assert (there.slip, there.mirrored) == (-back.slip, back.mirrored)
        assert there.misfit == pytest.approx(back.misfit)


def test_straight_spines_keep_their_names():
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        first, second = (spine(np.zeros(17), noise=1, rng=rng) for _ in range(2))
        assert align(first, second, False)[0].slip == 0


def test_unrelated_shapes_do_not_align():
    quick_waves = 22 * np.sin(np.arange(17) * 1.1)
    assert align(spine(TILTS), spine(quick_waves), None) == []


def test_models_with_different_lists_of_levels_align_by_name():
    from_c7 = spine((0, *TILTS))
    best = align(spine(TILTS), from_c7, False)[0]
    assert (best.slip, best.offset) == (0, 1)


def test_too_few_shared_levels_do_not_align():
    whole = spine(TILTS)
    assert align(Spine(C7_TO_L5[-6:], whole.corners[-6:]), whole, False) == []
