"""Named points beside the spine. A network for each view looks around its ends, and has a map for each name."""

from collections.abc import Collection

import cv2
import numpy as np

from scolio.arrays import Floats, transform
from scolio.image.radiograph import View
from scolio.landmarks.landmarks import PointName
from scolio.landmarks.manifest import Role
from scolio.landmarks.network import Network
from scolio.landmarks.spine import C7_TO_S1, Spine
from scolio.landmarks.views import STRIDE, Size, view

PLACES: dict[PointName, tuple[View, str]] = {
    "clavicle-left": ("frontal", "T2"),
    "clavicle-right": ("frontal", "T2"),
    "iliac-crest-left": ("frontal", "L4"),
    "iliac-crest-right": ("frontal", "L4"),
    "femoral-head-left": ("frontal", "L4"),
    "femoral-head-right": ("frontal", "L4"),
    "hip-axis": ("lateral", "L4"),
}
"""The points that can be learnt: each one's view, and the vertebra around which it is looked for."""
NETWORKS: dict[View, Role] = {"frontal": "frontal-points", "lateral": "lateral-points"}
"""They are apart, so that learning one view's points cannot disturb the other's."""

_BELOW = {"T2": 0.03, "L4": 0.2}
"""How far a view's middle lies below its vertebra, in lengths of the spine."""
_WIDTH = 1.05
"""Of a view, in lengths of the spine."""
_STEPS = np.interp(np.arange(len(C7_TO_S1) - 1), [0, 6, 11, 13, 15], [0.043, 0.053, 0.067, 0.078, 0.083])
"""The usual distance from each vertebra to the next, as a share of that from T1 to L5."""
_REACH = 2
"""Cells on each side of a peak that count towards it."""
_SURE = 0.5


def names_on(film_view: View) -> tuple[PointName, ...]:
    return tuple(name for name, place in PLACES.items() if place[0] == film_view)


def spine_length(spine: Spine) -> float:
    """From T1 to L5 along the spine in pixels, estimated from the part that the film shows."""
    usual = _STEPS[C7_TO_S1.index(spine.levels[0]) :][: len(spine.levels) - 1]
    return float(np.linalg.norm(np.diff(spine.centres, axis=0), axis=1).sum() / usual.sum())


def view_around(
    centre: Floats, level: str, length: float, size: Size, degrees: float = 0.0, stretch: float = 1.0
) -> Floats:
    """The view around the vertebra `level`, which lies at `centre` on a spine of this `length`."""
    return view(centre + np.array([0, _BELOW[level] * length]), size[1] / (_WIDTH * length), size, degrees, stretch)


def mirrored_order(names: tuple[PointName, ...]) -> list[int]:
    """For each name, the index of the point that takes its place in a mirror."""
    other = {"left": "right", "right": "left"}
    twins = ["-".join(other.get(word, word) for word in name.split("-")) for name in names]
    return [list(map(str, names)).index(twin) for twin in twins]


def find_points(
    network: Network, pixels: Floats, spine: Spine, wanted: Collection[PointName]
) -> dict[PointName, Floats]:
    """Those of `wanted` that the film shows, (2,) each in its pixels."""
    names, found = network.graph.points, {}
    for level in (level for level in _BELOW if level in spine.levels):
        if not (near := [name for name in wanted if name in names and PLACES[name][1] == level]):
            continue
        frame = view_around(spine.centres[spine.levels.index(level)], level, spine_length(spine), network.graph.size)
        (plain,), (mirrored,) = network.run_mirrored(pixels, [frame])
        logits = (plain["points"] + mirrored["points"][mirrored_order(names), :, ::-1]) / 2
        for name in near:
            place, probability = _most_likely(logits[names.index(name)])
            point = transform(np.linalg.inv(frame), place)
            if probability > _SURE and ((point > 0) & (point < pixels.shape[::-1])).all():
                found[name] = point
    return found


def _most_likely(logits: Floats) -> tuple[Floats, float]:
    """A point in the input's pixels, and the probability that it lies about there.

    Each cell's logit is against 0, which stands for "not on the film".
    """
    top = max(float(logits.max()), 0.0)
    chances = np.exp(logits.astype(np.float64) - top)
    chances = np.pad(chances / (chances.sum() + np.exp(-top)), _REACH)
    around = cv2.GaussianBlur(chances, (0, 0), 1)[_REACH:-_REACH, _REACH:-_REACH]
    row, column = np.unravel_index(around.argmax(), around.shape)
    near = chances[row : row + 2 * _REACH + 1, column : column + 2 * _REACH + 1] + 1e-30
    offsets = np.arange(-_REACH, _REACH + 1)
    cell = np.array([column + near.sum(axis=0) @ offsets / near.sum(), row + near.sum(axis=1) @ offsets / near.sum()])
    return cell * STRIDE + (STRIDE - 1) / 2, float(near.sum())
