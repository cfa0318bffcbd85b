"""The training films, decoded once and held at the size that a network needs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from scolio.arrays import Image
from scolio.image.reading import read
from scolio.landmarks.spine import Spine
from scolio.landmarks.views import move_corners, resize
from scolio.phantom import draw_phantom, random_tilts
from scoliotrain.data.film import Film
from scoliotrain.preset import Network

_PHANTOMS = 40


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Image
    """(rows, columns) float32 from 0 to 1."""
    spine: Spine


class Pool:
    def __init__(self, config: Network, films: Sequence[Film], negatives: Sequence[Path]) -> None:
        # The spine's length in pixels that holds all the detail which the network's input can show.
        self._length = 10 * config.size[1] if config.head == "endplates" else 1.15 * config.size[0]
        self.pictures = []
        for film in tqdm(films, "Reading films", leave=False, disable=None):
            radiograph = read(film.path)
            self.pictures.append(self._picture(radiograph.pixels, film.spine(radiograph)))
        sizes = Counter(film.folder for film in films)
        weights = np.array([sizes[film.folder] ** -config.augmentation.balance for film in films])
        self._chances = weights / weights.sum()
        self._phantom_share = config.augmentation.phantoms
        self._phantoms = []
        for seed in range(1, 1 + min(_PHANTOMS, len(films)) * (self._phantom_share > 0)):
            phantom = draw_phantom(random_tilts(np.random.default_rng(seed), len(films[0].levels)), seed)
            self._phantoms.append(self._picture(phantom.pixels.astype(np.float32) / 255, phantom.spine))
        self.negatives = [self._shrunk(read(path).pixels, config.size[0]) for path in negatives]

    def draw(self, rng: np.random.Generator) -> Picture:
        if rng.random() < self._phantom_share:
            return self._phantoms[rng.integers(len(self._phantoms))]
        return self.pictures[rng.choice(len(self.pictures), p=self._chances)]

    def _picture(self, pixels: Image, spine: Spine) -> Picture:
        scale = min(1.0, self._length / float(np.ptp(spine.corners[..., 1])))
        small, matrix = resize(pixels, (round(len(pixels) * scale), round(pixels.shape[1] * scale)))
        return Picture(small, replace(spine, corners=move_corners(matrix, spine.corners)))

    @staticmethod
    def _shrunk(pixels: Image, rows: int) -> Image:
        return resize(pixels, (rows, round(pixels.shape[1] * rows / len(pixels))))[0]
