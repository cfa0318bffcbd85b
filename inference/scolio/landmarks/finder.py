"""Finds the spine on a film: a search of the whole, a pass over the spine alone, then each vertebra close up."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import expit, softmax

from scolio.arrays import Floats, transform
from scolio.landmarks.chain import Chain
from scolio.landmarks.film_kind import FilmKind
from scolio.landmarks.finding import Finding
from scolio.landmarks.heads import decode, plates_at
from scolio.landmarks.landmarks import PointName
from scolio.landmarks.lateral import along_column, view_with_sacrum
from scolio.landmarks.manifest import FILM_KINDS, Role
from scolio.landmarks.maps import Maps, mean_maps, peaks, resampled, unmirrored
from scolio.landmarks.network import Network
from scolio.landmarks.points import NETWORKS, find_points
from scolio.landmarks.spine import Spine, corners_of, direction, midpoints, tilt
from scolio.landmarks.views import STRIDE, UNIT, Size, chain_fill, spine_view, vertebra_frames, view

_MOST_TILES = 10
_SHORTEST = 5
"""Vertebrae in a chain that is worth a closer look."""
_SURE_MARGIN = 0.3
"""A lateral chain with this margin needs no second opinion on its count."""
_CLOSE_UP_SHARES = {"frontal": 0.8, "lateral": 1.0}
"""The close-up's weight in an endplate's angle; the whole-spine pass, which sees the neighbours, has the rest."""


class Finder:
    def __init__(
        self, networks: Mapping[Role, Network], levels: tuple[str, ...], points: tuple[PointName, ...] = ()
    ) -> None:
        """`points` are the named points to look for."""
        self.networks, self.levels, self.points = networks, levels, points
        self._network = networks["spine"]
        self._graph = self._network.graph

    def locate(self, pixels: Floats, fill: float = 1.0) -> Finding:
        """The whole-spine network's finding, which is enough to decide on a refusal.

        `fill` is the share of the first view's height that the film takes.
        """
        frame, sides = self._search(pixels, fill)
        overview = mean_maps(sides)
        chain, spine = self._decode(overview, frame)
        first_look = FilmKind.of(overview) if "view" in overview else None
        # A picture that lies wrongly is searched again once it has been put right.
        hopeless = first_look and (len(spine.levels) < _SHORTEST or (first_look.stored_wrongly and chain.cost > 1.5))
        done, wider = hopeless, None
        if first_look and first_look.view == "lateral" and not hopeless:
            frame = view_with_sacrum(self._framed(spine), self._graph.size)
            sides = self._both_sides(self._network, pixels, frame)
            wider = mean_maps(sides), frame
            chain, spine = self._decode(*wider)
            done = len(spine.levels) < _SHORTEST or chain.margin > _SURE_MARGIN
        for _ in range(0 if done else 3):
            before = self._framed(spine)
            frame = spine_view(before, self._graph.size, chain_fill(self._graph.fill, len(before)))
            sides = self._both_sides(self._network, pixels, frame)
            chain, spine = self._decode(mean_maps(sides), frame, wider)
            if len(spine.levels) < _SHORTEST or self._settled(before, self._framed(spine)):
                break
        looks, closer = spine.angles[None], mean_maps(sides)
        if self._graph.head == "midpoints":
            looks = tilt(np.array([plates_at(maps, midpoints(chain.corners)) for maps in sides]))
        kinds = _kinds(overview["film"], closer["film"]) if "film" in overview else None
        finding = Finding(spine, chain.cost, chain.margin, kinds, looks, misfit=chain.misfit)
        if first_look is None:
            return finding
        return replace(finding, kind=FilmKind.of(mean_maps([overview, closer]))).on_film(pixels.shape)

    def refine(self, pixels: Floats, finding: Finding) -> Finding:
        """The finding after the model's further networks, if it has any."""
        if "vertebra" in self.networks and len(finding.spine.levels) >= _SHORTEST:
            finding = self._close_ups(self.networks["vertebra"], pixels, finding)
            if finding.view == "lateral":
                finding = replace(finding, spine=along_column(finding.spine))
        if (network := self.networks.get(NETWORKS[finding.view])) and len(finding.spine.levels) >= _SHORTEST:
            finding = replace(finding, points=find_points(network, pixels, finding.vertebrae, self.points))
        if "ends" in self.networks:
            ends = self._end_vertebrae(self.networks["ends"], pixels, finding.spine)
            finding = replace(finding, spine=replace(finding.spine, ends=ends))
        return finding

    def _decode(self, maps: Maps, frame: Floats, wider: tuple[Maps, Floats] | None = None) -> tuple[Chain, Spine]:
        """The best chain in a view, and the same on the film. A `wider` view has an equal say in the names."""
        if wider:
            names = resampled(wider[0]["level"], wider[1] @ np.linalg.inv(frame), 2 * STRIDE)
            maps = maps | {"level": (maps["level"] + names) / 2}
        chain = decode(maps, self._graph, len(self.levels))
        levels = self.levels[chain.first :][: len(chain.corners)]
        return chain, Spine(levels, transform(np.linalg.inv(frame), chain.corners), chain.confidence)

    def _framed(self, spine: Spine) -> Floats:
        """The corners that set a view. C7 and S1 lie in its margins, so seeing them does not change it."""
        return spine.corners[~np.isin(spine.levels, ("C7", "S1"))] if "S1" in self.levels else spine.corners

    def _settled(self, before: Floats, after: Floats) -> bool:
        """Whether a view set by `before` had room for the spine's ends. With C7 and S1 it has none to spare."""
        moved = np.abs(after[[0, -1]] - before[[0, -1]]).mean(axis=1)[:, 1]
        return bool(moved.max() < (0.04 if "S1" in self.levels else 0.09) * np.ptp(after[..., 1]))

    @staticmethod
    def _both_sides(network: Network, pixels: Floats, frame: Floats) -> list[Maps]:
        (plain,), (mirrored,) = network.run_mirrored(pixels, [frame])
        return [plain, unmirrored(mirrored, network.graph.head)]

    def _search(self, pixels: Floats, fill: float) -> tuple[Floats, list[Maps]]:
        """The view of the whole film's height that holds the best chain, and the outputs for it."""
        tiles = _tiles(pixels.shape, self._graph.size, fill)
        if len(tiles) == 1:
            return tiles[0], self._both_sides(self._network, pixels, tiles[0])

        def cost(maps: Maps) -> float:
            chain = decode(maps, self._graph, len(self.levels))
            return chain.cost - float(chain.confidence.mean()) - (2 * FilmKind.of(maps).spine if "view" in maps else 0)

        outputs = self._network.run(self._network.inputs(pixels, tiles))
        best = int(np.argmin([cost(maps) for maps in outputs]))
        return tiles[best], [outputs[best]]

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
        share = _CLOSE_UP_SHARES[finding.view]
        angles = share * looks.mean(axis=0) + (1 - share) * finding.spine.angles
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
        points = transform(np.linalg.inv(frame), peaks(heat, 7, floor=0.15 * float(heat.max())))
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


def _tiles(shape: tuple[int, ...], size: Size, fill: float) -> list[Floats]:
    """Views of the film's whole height, side by side and half overlapping if it is wide."""
    rows, columns = shape
    scale = min(fill * size[0] / rows, (_MOST_TILES + 1) / 2 * size[1] / columns)
    spare = columns * scale / size[1] - 1
    count = 1 if spare < 0.3 else math.ceil(2 * spare - 1e-9) + 1
    reach = spare * size[1] / scale / 2 * (count > 1)
    middle = np.array([columns - 1, rows - 1]) / 2
    return [view(middle + np.array([x, 0]), scale, size) for x in np.linspace(-reach, reach, count)]
