"""The training films, decoded once and held at the size that a network needs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from scolio.arrays import Floats, Image
from scolio.image.reading import read
from scolio.landmarks.spine import Spine
from scolio.landmarks.views import move_corners, resize
from scolio.synthetic.lateral_phantom import draw_lateral_phantom, random_slopes
from scolio.synthetic.phantom import draw_phantom, random_tilts
from scoliotrain.data.film import Film
from scoliotrain.data.pictures import Picture, filled
from scoliotrain.preset import Network

_PHANTOMS = 40


class Pool:
    def __init__(
        self, config: Network, films: Sequence[Film], negatives: Sequence[Path], levels: tuple[str, ...]
    ) -> None:
        # The spine's length in pixels that holds all the detail which the network's input can show.
        self._length = 10 * config.size[1] if config.head == "endplates" else 1.3 * config.size[0]
        self._levels = levels
        self.pictures = [self._film(film) for film in tqdm(films, "Reading films", leave=False, disable=None)]
        sizes = Counter(film.folder for film in films)
        weights = np.array([sizes[film.folder] ** -config.augmentation.balance for film in films])
        self._chances = weights / weights.sum()
        self._phantom_share = config.augmentation.phantoms
        count = min(_PHANTOMS, len(films)) * (self._phantom_share > 0)
        self._phantoms = [self._phantom(seed) for seed in range(1, 1 + count)]
        self.negatives = [self._shrunk(read(path).pixels, round(1.3 * config.size[0])) for path in negatives]

    def draw(self, rng: np.random.Generator) -> Picture:
        if rng.random() < self._phantom_share:
            return self._phantoms[rng.integers(len(self._phantoms))]
        return self.pictures[rng.choice(len(self.pictures), p=self._chances)]

    def _film(self, film: Film) -> Picture:
        radiograph = read(film.path)
        s1 = None if film.s1 is None else radiograph.upright(film.s1)
        picture = self._picture(radiograph.pixels, film.spine(radiograph), s1)
        side = None if film.side is None else float(film.side == "right")
        return replace(picture, named=film.last is not None, view=film.view, side=side, metal=film.metal)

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
            self._picture(phantom.pixels.astype(np.float32) / 255, marks.spine, s1), view=marks.view, side=side
        )

    def _picture(self, pixels: Image, labels: Spine, s1: Floats | None) -> Picture:
        spine, known = filled(labels, s1, self._levels)
        scale = min(1.0, self._length / float(np.ptp(labels.corners[..., 1])))
        small, matrix = resize(pixels, (round(len(pixels) * scale), round(pixels.shape[1] * scale)))
        return Picture(small, replace(spine, corners=move_corners(matrix, spine.corners)), known)

    @staticmethod
    def _shrunk(pixels: Image, rows: int) -> Image:
        return resize(pixels, (rows, round(pixels.shape[1] * rows / len(pixels))))[0]
