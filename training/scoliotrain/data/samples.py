"""Training samples. Sample n of a seed is always the same, so a resumed run continues exactly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset

from scolio.arrays import Floats, Image
from scolio.landmarks.manifest import FILM_KINDS
from scolio.landmarks.spine import half_plates
from scolio.landmarks.views import mirror, move_corners, normalise, sample, spine_view, vertebra_frames, view
from scoliotrain.data import artefacts, negatives
from scoliotrain.data.bending import random_bend
from scoliotrain.data.exposure import vary_exposure
from scoliotrain.data.pool import Picture, Pool
from scoliotrain.preset import Network

Sample = dict[str, NDArray[Any]]


class Samples(Dataset[Sample]):
    def __init__(self, config: Network, pool: Pool, seed: int) -> None:
        self.config, self.pool, self.seed = config, pool, seed
        self.size, self.augment = config.size, config.augmentation

    def __getitem__(self, index: int) -> Sample:
        rng = np.random.default_rng([self.seed, index])
        picture = self.pool.draw(rng)
        return self._vertebra(rng, picture) if self.config.head == "endplates" else self._spine(rng, picture)

    def _spine(self, rng: np.random.Generator, picture: Picture) -> Sample:
        kind = "spine"
        if rng.random() < self.augment.negatives:
            kind = str(rng.choice(FILM_KINDS[1:], p=[0.4, 0.2, 0.12, 0.28]))
        if kind in ("spine", "inverted") or (kind == "turned" and rng.random() < 0.7):
            image, mask, corners = self._whole(rng, picture)
            if kind == "turned":
                image, mask = image[::-1].copy(), mask[::-1].copy()
        else:
            image, mask, corners = self._negative(rng, picture, kind)
        if kind == "inverted":
            image = 1 - image
        x, y = np.round(corners.mean(axis=1)).astype(int).T
        seen = np.pad(mask, 1)[np.clip(y + 1, 0, self.size[0] + 1), np.clip(x + 1, 0, self.size[1] + 1)] > 0
        if self.augment.artefacts:
            if rng.random() < 0.2:
                image, mask = artefacts.fill_border(rng, image, mask)
            if kind in ("spine", "partial") and rng.random() < 0.12:
                first = rng.integers(len(corners) - 5)
                image = artefacts.draw_implants(rng, image, corners[first : first + rng.integers(5, 14)])
            image = self._cluttered(rng, image, corners, 0.25)
        return {
            "image": self._input(rng, image, mask),
            "corners": corners.astype(np.float32),
            "seen": (seen & (kind in ("spine", "partial"))).astype(np.float32),
            "film": np.array(FILM_KINDS.index(kind)),
            "ends": np.isin(np.arange(len(corners)), picture.spine.ends or ()).astype(np.float32),
            "jitter": rng.normal(0, (0.13, 0.07), (len(corners), 2, 2)).astype(np.float32),
        }

    def _whole(self, rng: np.random.Generator, picture: Picture) -> tuple[Image, Floats, Floats]:
        low, high = self.augment.fill
        # The first pass sees the whole film, and the second, which gives the result, the spine close up.
        whole_film = np.ptp(picture.spine.corners[..., 1]) / len(picture.pixels)
        if rng.random() < (0.35 if whole_film < 0.7 else 0.1):
            fill = rng.uniform(low, max(low, 0.7))
        else:
            fill = rng.uniform(max(low, 0.7), high)
        matrix = spine_view(picture.spine.corners, self.size, fill, *self._pose(rng))
        points = move_corners(matrix, picture.spine.corners).reshape(-1, 2)
        slack = np.maximum(points.min(axis=0), 2) * (0.7, 0.9) if self.augment.shift is None else self.augment.shift
        matrix[:2, 2] += rng.uniform(-1, 1, 2) * slack
        image, mask, corners = self._sample(rng, picture.pixels, matrix, picture.spine.corners)
        if self.augment.artefacts and rng.random() < 0.3:
            mask = artefacts.crop_around(rng, mask, corners)
        if rng.random() < self.augment.bend:
            bend = random_bend(rng, corners, self.size[0])
            both = bend.image(np.dstack([image, mask]))
            image, mask, corners = both[..., 0].copy(), (both[..., 1] > 0.99).astype(np.float32), bend.points(corners)
        return image, mask, corners

    def _negative(self, rng: np.random.Generator, picture: Picture, kind: str) -> tuple[Image, Floats, Floats]:
        pixels, corners = picture.pixels, picture.spine.corners
        if kind == "partial":
            pixels, corners = negatives.part_of_spine(rng, pixels, corners)
        elif kind == "turned":
            pixels = np.ascontiguousarray(np.rot90(pixels, rng.choice([1, 3])))
        elif self.pool.negatives and rng.random() < 0.6:
            pixels = self.pool.negatives[rng.integers(len(self.pool.negatives))]
        elif rng.random() < 0.7:
            pixels = negatives.other_body_part(rng, pixels, corners)
        else:
            pixels = negatives.noise(rng, self.size)
        centre = np.array(pixels.shape[::-1]) * rng.normal(0.5, (0.08, 0.03))
        if kind == "partial":
            centre[0] = corners[..., 0].mean()
        scale = rng.uniform(0.55, 1.1) * self.size[0] / len(pixels)
        return self._sample(rng, pixels, view(centre, scale, self.size, *self._pose(rng)), corners)

    def _vertebra(self, rng: np.random.Generator, picture: Picture) -> Sample:
        index = int(rng.integers(len(picture.spine.levels)))
        centre, scale, degrees = (v[index] for v in vertebra_frames(picture.spine.corners, self.size))
        turn, stretch = self._pose(rng)
        matrix = view(centre, scale * np.exp(rng.normal(0, 0.1)), self.size, degrees + turn, stretch)
        matrix[:2, 2] += np.clip(rng.normal(0, (0.035, 0.028)), -0.08, 0.08) * self.size[1]
        image, mask, corners = self._sample(rng, picture.pixels, matrix, picture.spine.corners)
        metal = self.augment.artefacts and rng.random() < 0.1
        if metal:
            image = artefacts.draw_implants(rng, image, corners[max(0, index - 2) : index + 3])
        if self.augment.artefacts:
            image = self._cluttered(rng, image, corners[index], 0.08)
        return {
            "image": self._input(rng, image, mask),
            "corners": corners[index].astype(np.float32),
            "metal": np.array(metal, np.float32),
        }

    def _pose(self, rng: np.random.Generator) -> tuple[float, float]:
        return self.augment.turn * rng.uniform(-1, 1), float(np.exp(self.augment.stretch * rng.uniform(-1, 1)))

    def _sample(
        self, rng: np.random.Generator, pixels: Image, matrix: Floats, corners: Floats
    ) -> tuple[Image, Floats, Floats]:
        if rng.random() < 0.5:
            matrix = mirror(self.size) @ matrix
        return *sample(pixels, matrix, self.size), move_corners(matrix, corners)

    @staticmethod
    def _cluttered(rng: np.random.Generator, image: Image, corners: Floats, chance: float) -> Image:
        unit = min(2 * float(np.linalg.norm(half_plates(corners), axis=-1).mean()), 80.0)
        if rng.random() < chance:
            image = artefacts.draw_clutter(rng, image, unit)
        return artefacts.draw_shadow(rng, image, unit) if rng.random() < 0.25 else image

    def _input(self, rng: np.random.Generator, image: Image, mask: Floats) -> Floats:
        if self.augment.exposure:
            image = vary_exposure(rng, image)
        return normalise(image, mask, self.config.normalisation)[None].astype(np.float32, copy=False)
