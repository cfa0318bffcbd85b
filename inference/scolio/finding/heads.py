"""Each kind of head's outputs as a chain of vertebrae, in the input's pixels."""

import numpy as np

from scolio.arrays import Floats
from scolio.finding.chain import Candidates, Chain, best_chain
from scolio.finding.maps import Maps, peaks, read
from scolio.manifest import Graph
from scolio.spine import corners_of
from scolio.views import STRIDE, UNIT

_PEAKS = 60
_HEIGHT, _PITCH = 1.15, 1.45
"""A typical vertebra's height and pitch in half widths, for heads that predict no links."""


def decode(maps: Maps, graph: Graph, count: int) -> Chain:
    if graph.head == "landmarks":
        points = np.array([peaks(heat, 1)[0] for heat in maps["heat"]]).reshape(count, 4, 2)
        return Chain(points, maps["heat"].max(axis=(1, 2)).reshape(count, 4).mean(axis=1).clip(0, 1))
    if graph.head == "direct":
        plates = maps["plates"]
        return Chain(corners_of((plates[..., :2] + 0.5) * graph.size[::-1], plates[..., 2:] * UNIT), np.ones(count))
    return best_chain(_candidates(_Midpoints(maps) if graph.head == "midpoints" else _Corners(maps)), count)


def plates_at(maps: Maps, middles: Floats) -> Floats:
    """(n, 2, 2) half endplates that a `midpoints` head gives at (n, 2, 2) upper and lower middles."""
    head = _Midpoints(maps)
    return np.stack([head.half(middles[:, plate], plate) for plate in (0, 1)], axis=1)


def _down(halves: Floats) -> Floats:
    return halves[:, ::-1] * (-1, 1)


class _Endplates:
    """Endplates in a view's maps. `plate` is 0 for upper ones and 1 for lower; points are (n, 2)."""

    def __init__(self, maps: Maps) -> None:
        self.maps = maps

    def peaks(self, plate: int) -> Floats:
        raise NotImplementedError

    def heat(self, points: Floats, plate: int) -> Floats:
        raise NotImplementedError

    def half(self, points: Floats, plate: int) -> Floats:
        raise NotImplementedError

    def across(self, points: Floats, plate: int) -> Floats:
        """Where the same vertebra's other endplate is expected."""
        if "link" in self.maps:
            return points + UNIT * read(self.maps["link"][4 * plate : 4 * plate + 2], points)
        return points + (1 - 2 * plate) * _HEIGHT * _down(self.half(points, plate))

    def onward(self, uppers: Floats, lowers: Floats) -> Floats:
        """Where the next vertebra's upper endplate is expected."""
        if "link" in self.maps:
            return uppers + UNIT * read(self.maps["link"][2:4], uppers)
        return lowers + (_PITCH - _HEIGHT) * _down(self.half(lowers, 1))


class _Midpoints(_Endplates):
    def peaks(self, plate: int) -> Floats:
        return peaks(self.maps["heat"][plate], _PEAKS)

    def heat(self, points: Floats, plate: int) -> Floats:
        return read(self.maps["heat"], points)[:, plate]

    def half(self, points: Floats, plate: int) -> Floats:
        vectors = read(self.maps["vector"][-2:] if plate else self.maps["vector"][:2], points)
        length = UNIT * np.exp(np.clip(read(self.maps["width"], points)[:, -plate], -3, 3))
        return vectors * (length / np.maximum(np.linalg.norm(vectors, axis=1), 1e-6))[:, None]  # type: ignore[no-any-return]


class _Corners(_Endplates):
    """Four heatmaps and no vectors: an endplate joins a left peak to the right one that lies across the spine."""

    def __init__(self, maps: Maps) -> None:
        super().__init__(maps)
        self.middles, self.halves = [], []
        for lefts, rights in maps["heat"].reshape(2, 2, *maps["heat"].shape[1:]):
            left, right = peaks(lefts, 24), peaks(rights, 24)
            across = right - left[:, None]
            partner = np.where(across[..., 0] > STRIDE, np.linalg.norm(across, axis=2), np.inf).argmin(axis=1)
            self.middles.append((left + right[partner]) / 2)
            self.halves.append((right[partner] - left) / 2)

    def peaks(self, plate: int) -> Floats:
        return self.middles[plate]

    def heat(self, points: Floats, plate: int) -> Floats:
        half, heat = self.half(points, plate), self.maps["heat"]
        return (read(heat, points - half)[:, 2 * plate] + read(heat, points + half)[:, 2 * plate + 1]) / 2

    def half(self, points: Floats, plate: int) -> Floats:
        return self.halves[plate][np.linalg.norm(points[:, None] - self.middles[plate], axis=2).argmin(axis=1)]  # type: ignore[no-any-return]


def _snapped(expected: Floats, origins: Floats, found: Floats) -> Floats:
    """Expected points, each moved to a peak if one is near, measured by its distance from its origin."""
    distance = np.linalg.norm(expected[:, None] - found, axis=2)
    near = distance.min(axis=1) < 0.45 * np.linalg.norm(expected - origins, axis=1)
    return np.where(near[:, None], found[distance.argmin(axis=1)], expected)


def _candidates(plates: _Endplates) -> Candidates:
    uppers, lower_peaks = plates.peaks(0), plates.peaks(1)

    def lowers_of(points: Floats) -> Floats:
        return _snapped(plates.across(points, 0), points, lower_peaks)

    def with_new(expected: Floats, origins: Floats) -> Floats:
        new = (_snapped(expected, origins, uppers) == expected).all(axis=1)
        return np.concatenate([uppers, expected[new]])

    # An upper endplate without a peak is still implied by its lower one, or by the vertebrae above it.
    uppers = with_new(plates.across(lower_peaks, 1), lower_peaks)
    for _ in range(2):
        uppers = with_new(plates.onward(uppers, lowers_of(uppers)), uppers)
    lowers = lowers_of(uppers)
    # Reading a map repeats its edge, which must not pass for a vertebra beyond it.
    size = np.array(plates.maps["heat"].shape[:0:-1]) * STRIDE
    inside = ((uppers + lowers >= 0) & (uppers + lowers < 2 * size)).all(axis=1)
    levels = None
    if "level" in plates.maps:
        logits = read(plates.maps["level"], (uppers + lowers) / 2, 2 * STRIDE)
        levels = (logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))[:, 1:-1]
    return Candidates(
        middles=np.stack([uppers, lowers], axis=1),
        halves=np.stack([plates.half(uppers, 0), plates.half(lowers, 1)], axis=1),
        heat=inside * (plates.heat(uppers, 0) + plates.heat(lowers, 1)) / 2,
        onward=plates.onward(uppers, lowers),
        levels=levels,
    )
