"""The training films, decoded once and held at the size that a network needs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from scolio.arrays import Floats, Image, transform
from scolio.image.reading import read
from scolio.landmarks.landmarks import PointName
from scolio.landmarks.points import spine_length
from scolio.landmarks.spine import Spine
from scolio.landmarks.views import move_corners, resize
from scolio.synthetic.lateral_phantom import draw_lateral_phantom, random_slopes
from scolio.synthetic.phantom import draw_phantom, random_tilts
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.data.pictures import Picture, filled
from scoliotrain.preset import Network

_PHANTOMS = 40
_METAL_WEIGHT = 3
"""Films with real rods are few, so their close-ups are drawn more often."""


class Pool:
    def __init__(
        self, config: Network, films: Sequence[LabelledFilm], negatives: Sequence[Path], levels: tuple[str, ...]
    ) -> None:
        # The spine's length in pixels that holds all the detail which the network's input can show.
        rows, columns = config.size
        self._length = {"endplates": 10 * columns, "points": 1.2 * columns}.get(config.head, 1.3 * rows)
        self._levels, self._head = levels, config.head
        if config.head == "points":
            films, negatives = [film for film in films if film.points and film.view == config.view], ()
        self.pictures = [self._film(film) for film in tqdm(films, "Reading films", leave=False, disable=None)]
        sizes = Counter(film.folder for film in films)
        weights = np.array([sizes[film.folder] ** -config.augmentation.balance for film in films])
        if config.head == "points":
            # Cutting a film that shows a point also teaches its absence.
            weights *= [0.12 + sum(at is not None for at in film.points.values()) ** 0.5 for film in films]
        if config.head == "endplates":
            weights *= [_METAL_WEIGHT if film.metal else 1 for film in films]
        self._chances = weights / weights.sum()
        self._phantom_share = config.augmentation.phantoms
        count = min(_PHANTOMS, len(films)) * (self._phantom_share > 0)
        self._phantoms = [self._phantom(seed) for seed in range(1, 1 + count)]
        self.negatives = [self._shrunk(read(path).pixels, round(1.3 * config.size[0])) for path in negatives]

    def draw(self, rng: np.random.Generator) -> Picture:
        if rng.random() < self._phantom_share:
            return self._phantoms[rng.integers(len(self._phantoms))]
        return self.pictures[rng.choice(len(self.pictures), p=self._chances)]

    def _film(self, film: LabelledFilm) -> Picture:
        radiograph = read(film.path)
        s1 = None if film.s1 is None else radiograph.upright(film.s1)
        points = {name: None if at is None else radiograph.upright(at) for name, at in film.points.items()}
        picture = self._picture(radiograph.pixels, film.spine(radiograph), s1, points)
        side = None if film.side is None else float(film.side == "right")
        named = film.last is not None
        return replace(picture, named=named, view=film.view, side=side, metal=film.metal, unsure=film.unsure)

    def _phantom(self, seed: int) -> Picture:
        rng, any_film = np.random.default_rng(seed), "S1" in self._levels
        if any_film and seed % 5 < 2:
            # Samples are mirrored half of the time, so one way of facing is enough.
            phantom, side = draw_lateral_phantom(random_slopes(rng), seed, front="right"), 1.0
        else:
            # A drawn heart is no anatomy, so the network learns to take no side from it.
            phantom, side = draw_phantom(random_tilts(rng, len(self._levels) - any_film), seed), 0.5
        marks = phantom.landmarks
        s1 = np.array([marks.points["s1-left"], marks.points["s1-right"]])
        return replace(
            self._picture(phantom.pixels.astype(np.float32) / 255, marks.spine, s1, {}), view=marks.view, side=side
        )

    def _picture(
        self, pixels: Image, labels: Spine, s1: Floats | None, points: Mapping[PointName, Floats | None]
    ) -> Picture:
        spine, known = filled(labels, s1, self._levels)
        length = spine_length(labels) if self._head == "points" else float(np.ptp(labels.corners[..., 1]))
        scale = min(1.0, self._length / length)
        small, matrix = resize(pixels, (round(len(pixels) * scale), round(pixels.shape[1] * scale)))
        moved = {name: None if at is None else transform(matrix, at) for name, at in points.items()}
        return Picture(small, replace(spine, corners=move_corners(matrix, spine.corners)), known, points=moved)

    @staticmethod
    def _shrunk(pixels: Image, rows: int) -> Image:
        return resize(pixels, (rows, round(pixels.shape[1] * rows / len(pixels))))[0]
