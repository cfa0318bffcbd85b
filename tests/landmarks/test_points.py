"""Reading named points from a network's maps, and the instrumented levels from its metal output."""

from dataclasses import replace

import numpy as np
import pytest

from scolio.landmarks.finding import Finding
from scolio.landmarks.manifest import Graph
from scolio.landmarks.network import Network
from scolio.landmarks.points import find_points, mirrored_order, names_on, spine_length
from scolio.landmarks.spine import C7_TO_S1, Spine
from tests.data.labelled import drawn

NAMES = names_on("frontal")
CORNERS = np.array([[270.0, 60], [330, 60], [270, 85], [330, 85]]) + np.arange(19)[:, None, None] * (0, 32)
SPINE = Spine(C7_TO_S1, CORNERS)


class SpotFinder:
    """Takes a bright spot in a view's left half for every left point, and one in its right half for the right ones."""

    name = detail = "spots"

    def run(self, images):
        cells = images.reshape(len(images), 1, 40, 4, 56, 4).mean(axis=(3, 5))
        logits = 4 * np.log(np.maximum(cells, 1e-3))
        left = np.arange(56) < 28
        return {"points": np.concatenate([np.where(left ^ ("right" in name), logits, -30) for name in NAMES], axis=1)}


def found(spots, wanted=NAMES, spine=SPINE):
    y, x = np.indices((900, 600))
    pixels = sum((np.exp(-((x - a) ** 2 + (y - b) ** 2) / 200) for a, b in spots), np.zeros(x.shape))
    graph = Graph(head="points", size=(160, 224), batch=2, normalisation="standard", points=NAMES)
    return find_points(Network(graph, SpotFinder()), pixels.astype(np.float32), spine, wanted)


def test_a_pair_is_found_where_it_lies_and_keeps_its_sides():
    points = found([(120.0, 101.5), (470.3, 123.0)])
    assert set(points) == {"clavicle-left", "clavicle-right"}
    assert np.array([points["clavicle-left"], points["clavicle-right"]]) == pytest.approx(
        np.array([(120, 101.5), (470.3, 123)]), abs=1.5
    )


def test_only_wanted_points_beside_a_vertebra_on_the_film_are_given():
    spots = [(120, 100), (150, 640), (450, 650)]
    assert set(found(spots, ["clavicle-left", "iliac-crest-right"])) == {"clavicle-left", "iliac-crest-right"}
    assert set(found(spots, ["clavicle-left"], Spine(C7_TO_S1[4:], CORNERS[4:]))) == set()
    assert found([]) == {}


def test_a_mirror_swaps_each_pair():
    assert (mirrored_order(NAMES), mirrored_order(names_on("lateral"))) == ([1, 0, 3, 2, 5, 4], [0])


def test_a_part_of_the_spine_gives_the_length_of_the_whole():
    whole = drawn(0).spine
    true = np.linalg.norm(np.diff(whole.centres, axis=0), axis=1).sum()
    for part in (slice(None), slice(12), slice(10, None)):
        assert spine_length(Spine(whole.levels[part], whole.corners[part])) == pytest.approx(true, rel=0.12)


@pytest.mark.parametrize(
    ("metal", "levels"),
    [
        ("0000000000000000000", None),
        ("0000000000950000000", None),
        ("0009999999999990000", ("T3", "L2")),
        ("0000009050999996900", ("T6", "L4")),
        ("9000000000000099999", ("L2", "S1")),
        ("9000000000000000009", None),
    ],
    ids=["none", "one-level", "long", "skipped-levels", "marker-on-the-neck", "two-markers"],
)
def test_the_instrumented_levels(metal, levels):
    finding = Finding(SPINE, 0.5, 2.0, None, SPINE.angles[None], np.array([int(n) / 10 + 0.05 for n in metal]))
    assert finding.landmarks().instrumented == levels
    assert replace(finding, metal=None).landmarks().instrumented is None
