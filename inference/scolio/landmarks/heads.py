"""Each kind of head's outputs as a chain of vertebrae, in the input's pixels."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from scolio.arrays import Floats
from scolio.landmarks.chain import Candidates, Chain, best_chain
from scolio.landmarks.manifest import Graph
from scolio.landmarks.maps import Maps, peaks, read
from scolio.landmarks.spine import corners_of, tilt
from scolio.landmarks.views import STRIDE, UNIT

_PEAKS, _CORNER_PEAKS = 60, 24
_MOST_DEPARTURE = 20
"""Degrees between an endplate and the median of those around it."""
_HEIGHT, _PITCH = 1.15, 1.45
"""A typical vertebra's height and pitch in half widths, for heads that predict no links."""
_ABSENCE = np.array([2.5, 5.3, *[4.5] * 15, 5.3, 2.5])
"""What a chain pays for each level of C7 to S1 that it leaves out. A vertebra with no peak at all costs 5.7 and more,
and a faint one 3. T1 and L5 cost most, so that a count of 17 is rather whole than shifted."""


def decode(maps: Maps, graph: Graph, count: int) -> Chain:
    if "view" in maps:
        return best_chain(_candidates(_Midpoints(maps)), count, _ABSENCE)
    if graph.head == "landmarks":
        return best_chain(_named_candidates(maps["heat"].reshape(count, 4, *maps["heat"].shape[1:])), count)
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
        return vectors * (length / np.maximum(np.linalg.norm(vectors, axis=1), 1e-6))[:, None]


class _Corners(_Endplates):
    """Four heatmaps and no vectors: an endplate joins a left peak to the right one that lies across the spine."""

    def __init__(self, maps: Maps) -> None:
        super().__init__(maps)
        self.middles, self.halves = [], []
        found = [peaks(heat, _CORNER_PEAKS) for heat in maps["heat"]]
        edges = np.concatenate(found[0::2]), np.concatenate(found[1::2])
        for left, right in (found[:2], found[2:]):
            along = _along(left, edges[0])[:, None] + _along(right, edges[1])
            across = right - left[:, None]
            # On a steep curve the nearest right corner is the next vertebra's, so lying square counts for more.
            skew = np.abs((across * along).sum(axis=2)) / np.linalg.norm(along, axis=2)
            cost = np.where(across[..., 0] > STRIDE, np.linalg.norm(across, axis=2) + 2 * skew, np.inf)
            partner = cost.argmin(axis=1)
            # A corner whose partner has no peak would take its neighbour's, and tilt the endplate.
            mutual = cost.argmin(axis=0)[partner] == np.arange(len(left))
            mutual[cost.min(axis=1).argmin()] = True
            self.middles.append(((left + right[partner]) / 2)[mutual])
            self.halves.append(((right[partner] - left) / 2)[mutual])
        in_line = np.split(_in_line(np.concatenate(self.middles), np.concatenate(self.halves)), [len(self.middles[0])])
        for plate, kept in enumerate(in_line):
            if kept.any():
                self.middles[plate], self.halves[plate] = self.middles[plate][kept], self.halves[plate][kept]

    def peaks(self, plate: int) -> Floats:
        return self.middles[plate]

    def heat(self, points: Floats, plate: int) -> Floats:
        half, heat = self.half(points, plate), self.maps["heat"]
        return (read(heat, points - half)[:, 2 * plate] + read(heat, points + half)[:, 2 * plate + 1]) / 2

    def half(self, points: Floats, plate: int) -> Floats:
        return self.halves[plate][np.linalg.norm(points[:, None] - self.middles[plate], axis=2).argmin(axis=1)]


def _in_line(middles: Floats, halves: Floats) -> NDArray[np.bool_]:
    """Which endplates tilt about as their neighbours do. The others join corners of two vertebrae."""
    angles = tilt(halves)
    nearest = np.linalg.norm(middles[:, None] - middles, axis=2).argsort(axis=1)[:, :7]
    return np.asarray(np.abs(angles - np.median(angles[nearest], axis=1)) < _MOST_DEPARTURE)


def _along(points: Floats, edge: Floats) -> Floats:
    """(n, 2) unit vectors down the spine at these corners, from the nearest of all the corners on their side."""
    offsets = edge - points[:, None]
    nearest = np.linalg.norm(offsets, axis=2).argsort(axis=1)[:, 1:5, None]
    x, y = np.moveaxis(np.take_along_axis(offsets, nearest, axis=1), -1, 0)
    # Doubling the angles lets the neighbours above and below add up.
    angle = np.angle(((y + 1j * x) ** 2).sum(axis=1)) / 2
    return np.stack([np.sin(angle), np.cos(angle)], axis=1)


def _named_candidates(heat: Floats) -> Candidates:
    """From (levels, 4, rows, columns) heatmaps. Each one's own maximum would mix the corners of neighbours."""
    found = _candidates(_Corners({"heat": heat.clip(min=0).sum(axis=0)}))
    corners = corners_of(found.middles, found.halves)
    votes = np.sum([read(heat[:, corner], corners[:, corner]) for corner in range(4)], axis=0).clip(min=1e-3)
    return replace(found, levels=np.log(votes / votes.sum(axis=1, keepdims=True)))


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
    # Nor must a place past the last vertebra borrow that one's lower endplate.
    inside &= ((lowers - uppers) * _down(plates.half(uppers, 0))).sum(axis=1) > 0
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
