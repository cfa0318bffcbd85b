"""Finds the spine on a film: a search of the whole, a pass over the spine alone, then each vertebra close up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from scolio.arrays import Floats, transform
from scolio.landmarks.chain import Chain
from scolio.landmarks.heads import decode, plates_at
from scolio.landmarks.manifest import FILM_KINDS, Role
from scolio.landmarks.maps import Maps, mean_maps, peaks, unmirrored
from scolio.landmarks.network import Network
from scolio.landmarks.spine import Spine, corners_of, direction, half_plates, midpoints, tilt
from scolio.landmarks.views import UNIT, Size, spine_view, vertebra_frames, view

_MOST_TILES = 10
_CLOSE_UP_SHARE = 0.8
"""The close-up's weight in an endplate's angle; the whole-spine pass, which sees the neighbours, has the rest."""


@dataclass(frozen=True, eq=False)
class Finding:
    """The best spine that a film offers, and the evidence for trusting it."""

    spine: Spine
    chain_cost: float
    level_margin: float
    kinds: dict[str, float] | None
    """The probability of each of `FILM_KINDS`, from a network that has a `film` output."""
    looks: Floats
    """(looks, levels, 2) endplate angles in degrees from each separate look."""
    metal: Floats | None = None
    """(levels,) probability of metal over each vertebra."""


class Finder:
    def __init__(self, networks: Mapping[Role, Network], levels: tuple[str, ...]) -> None:
        self.networks, self.levels = networks, levels
        self._network = networks["spine"]
        self._graph = self._network.graph

    def locate(self, pixels: Floats) -> Finding:
        """The whole-spine network's finding, which is enough to decide on a refusal."""
        corners, overview = self._search(pixels)
        for _ in range(3):
            frame = spine_view(corners, self._graph.size, self._graph.fill)
            sides = self._both_sides(self._network, pixels, frame)
            chain = self._decode(mean_maps(sides))
            before, corners = corners, transform(np.linalg.inv(frame), chain.corners)
            # A search that was out by more than a vertebra may have cut the spine's end off.
            ends = np.abs(corners - before)[[0, -1]].mean(axis=1)[:, 1]
            if ends.max() < 0.09 * np.ptp(corners[..., 1]):
                break
        looks = tilt(half_plates(corners))[None]
        if self._graph.head == "midpoints":
            looks = tilt(np.array([plates_at(maps, midpoints(chain.corners)) for maps in sides]))
        kinds = _kinds(overview["film"], mean_maps(sides)["film"]) if "film" in overview else None
        return Finding(Spine(self.levels, corners, chain.confidence), chain.cost, chain.margin, kinds, looks)

    def refine(self, pixels: Floats, finding: Finding) -> Finding:
        """The finding after the model's further networks, if it has any."""
        if "vertebra" in self.networks:
            finding = self._close_ups(self.networks["vertebra"], pixels, finding)
        if "ends" in self.networks:
            ends = self._end_vertebrae(self.networks["ends"], pixels, finding.spine)
            finding = replace(finding, spine=replace(finding.spine, ends=ends))
        return finding

    def _decode(self, maps: Maps) -> Chain:
        return decode(maps, self._graph, len(self.levels))

    @staticmethod
    def _both_sides(network: Network, pixels: Floats, frame: Floats) -> list[Maps]:
        (plain,), (mirrored,) = network.run_mirrored(pixels, [frame])
        return [plain, unmirrored(mirrored, network.graph.head)]

    def _search(self, pixels: Floats) -> tuple[Floats, Maps]:
        """The corners of the best chain on the whole film, and the outputs for the view that held it."""
        tiles = _tiles(pixels.shape, self._graph.size)
        if len(tiles) == 1:
            outputs = [mean_maps(self._both_sides(self._network, pixels, tiles[0]))]
        else:
            outputs = self._network.run(self._network.inputs(pixels, tiles))
        chains = [self._decode(maps) for maps in outputs]
        best = int(np.argmin([chain.cost - chain.confidence.mean() for chain in chains]))
        return transform(np.linalg.inv(tiles[best]), chains[best].corners), outputs[best]

    @staticmethod
    def _close_ups(network: Network, pixels: Floats, finding: Finding) -> Finding:
        size = network.graph.size
        centres, scales, tilts = vertebra_frames(finding.spine.corners, size)
        frames = [view(c, scale, size, degrees) for c, scale, degrees in zip(centres, scales, tilts, strict=True)]
        sides = network.run_mirrored(pixels, frames)

        def both(name: str) -> Floats:
            return np.array([[maps[name] for maps in side] for side in sides])

        looks = tilts[:, None] + both("angle") * np.array([1, -1])[:, None, None]
        offsets = (both("middle") * np.array([[1, 1], [-1, 1]])[:, None, None]).mean(axis=0)
        inside = offsets * UNIT + (np.array(size[::-1]) - 1) / 2
        middles = np.array([transform(np.linalg.inv(f), points) for f, points in zip(frames, inside, strict=True)])
        lengths = 2 * UNIT * np.exp(both("width").mean(axis=0)) / scales[:, None]
        angles = _CLOSE_UP_SHARE * looks.mean(axis=0) + (1 - _CLOSE_UP_SHARE) * finding.spine.angles
        corners = corners_of(middles, direction(angles) * lengths[..., None])
        return replace(
            finding,
            spine=replace(finding.spine, corners=corners, spread=np.exp(both("spread").mean(axis=0))),
            looks=np.concatenate([finding.looks, looks]),
            metal=expit(both("metal").mean(axis=0)),
        )

    def _end_vertebrae(self, network: Network, pixels: Floats, spine: Spine) -> tuple[int, ...]:
        frame = spine_view(spine.corners, network.graph.size, network.graph.fill)
        heat = mean_maps(self._both_sides(network, pixels, frame))["heat"][0]
        points = transform(np.linalg.inv(frame), peaks(heat, 5, floor=0.35 * float(heat.max())))
        nearest = np.linalg.norm(points[:, None] - spine.centres, axis=2).argmin(axis=1)
        ends: list[int] = []
        for index in nearest.tolist():
            if all(abs(index - other) > 1 for other in ends):
                ends.append(index)
        return tuple(sorted(ends))


def _kinds(whole_film: Floats, spine_alone: Floats) -> dict[str, float]:
    """The closer view says whether this is a spine, and the whole film, if it sees a fault too, says which.

    A view cut around a chain that is no spine looks like part of one, whatever is wrong with the film.
    """
    chances = softmax(spine_alone)
    if whole_film.argmax() > 0:
        chances[1:] = (1 - chances[0]) * softmax(whole_film[1:])
    return dict(zip(FILM_KINDS, chances.tolist(), strict=True))


def _tiles(shape: tuple[int, ...], size: Size) -> list[Floats]:
    """Views of the film's whole height, side by side and half overlapping if it is wide."""
    rows, columns = shape
    scale = min(size[0] / rows, (_MOST_TILES + 1) / 2 * size[1] / columns)
    spare = columns * scale / size[1] - 1
    count = 1 if spare < 0.3 else math.ceil(2 * spare - 1e-9) + 1
    reach = spare * size[1] / scale / 2 * (count > 1)
    middle = np.array([columns - 1, rows - 1]) / 2
    return [view(middle + np.array([x, 0]), scale, size) for x in np.linspace(-reach, reach, count)]
