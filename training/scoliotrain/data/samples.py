"""Training samples. Sample n of a seed is always the same, so a resumed run continues exactly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates, uniform_filter
from torch.utils.data import Dataset

from scolio.arrays import Floats, Image, transform
from scolio.landmarks.manifest import FILM_KINDS, VIEWS
from scolio.landmarks.points import PLACES, mirrored_order, names_on, spine_length, view_around
from scolio.landmarks.spine import Spine, half_plates
from scolio.landmarks.views import (
    chain_fill,
    mirror,
    move_corners,
    normalise,
    sample,
    spine_view,
    vertebra_frames,
    view,
)
from scoliotrain.data import artefacts, negatives
from scoliotrain.data.bending import random_bend
from scoliotrain.data.ends import derive_ends
from scoliotrain.data.exposure import vary_exposure
from scoliotrain.data.pictures import Picture
from scoliotrain.data.pool import Pool
from scoliotrain.preset import Network

Sample = dict[str, NDArray[Any]]

_FAULTS = {"other": 0.5, "sideways": 0.12, "upside-down": 0.21, "negative": 0.17}
"""The shares among the samples that show no upright, bone-bright spine."""
_KINDS = {"other": "other", "sideways": "turned", "upside-down": "turned", "negative": "inverted"}


class Samples(Dataset[Sample]):
    def __init__(self, config: Network, pool: Pool, seed: int) -> None:
        self.config, self.pool, self.seed = config, pool, seed
        self.size, self.augment = config.size, config.augmentation

    def __getitem__(self, index: int) -> Sample:
        rng = np.random.default_rng([self.seed, index])
        picture = self.pool.draw(rng)
        return {"endplates": self._vertebra, "points": self._points}.get(self.config.head, self._spine)(rng, picture)

    def _spine(self, rng: np.random.Generator, picture: Picture) -> Sample:
        fault = ""
        if rng.random() < self.augment.negatives:
            fault = str(rng.choice(list(_FAULTS), p=list(_FAULTS.values())))
        mirrored, other = rng.random() < 0.5, fault in ("other", "sideways")
        shown = np.flatnonzero(picture.known)
        if partial := not other and rng.random() < self._partial_share:
            shown = self._part(rng, shown)
        if other:
            image, mask, corners = self._negative(rng, picture, fault, mirrored)
        else:
            image, mask, corners = self._framed(rng, picture, shown, mirrored)
        upside_down, negative = (
            fault == name or (bool(fault) and rng.random() < 0.15) for name in ("upside-down", "negative")
        )
        x, y = np.round(corners.mean(axis=1)).astype(int).T
        on_film = np.pad(mask, 1)[np.clip(y + 1, 0, self.size[0] + 1), np.clip(x + 1, 0, self.size[1] + 1)] > 0
        if self.augment.artefacts:
            image, mask = self._spoilt(rng, image, mask, corners[shown], implants=not other)
        if upside_down:
            image, mask = image[::-1].copy(), mask[::-1].copy()
        on_film &= not fault
        beside_label = np.convolve(picture.known, [1, 1, 1], "same") > 0
        kind = _KINDS.get(fault) or ("other" if picture.view != "frontal" else "partial" if partial else "spine")
        side = 0.5 if picture.side is None else abs(mirrored - picture.side)
        ends = picture.spine.ends or ()
        if self.config.head == "ends" and not ends:
            # After the warp, which moves them.
            ends = derive_ends(Spine(picture.spine.levels, corners))
        return {
            "image": self._input(rng, 1 - image if negative else image, mask),
            "corners": corners.astype(np.float32),
            "known": picture.known.astype(np.float32),
            "seen": (on_film & picture.known).astype(np.float32),
            "sure": (on_film & picture.sure).astype(np.float32),
            "named": (on_film & beside_label & picture.named).astype(np.float32),
            "film": np.array(FILM_KINDS.index(kind)),
            "view": np.array(VIEWS.index("other" if other else picture.view)),
            "lie": np.array([upside_down, negative], np.float32),
            "side": np.array([side, picture.side is not None and not fault and len(shown) >= 12], np.float32),
            "ends": np.isin(np.arange(len(corners)), ends).astype(np.float32),
            "jitter": rng.normal(0, (0.13, 0.07), (len(corners), 2, 2)).astype(np.float32),
        }

    @property
    def _partial_share(self) -> float:
        """A `film` output has parts of a spine among the pictures that it learns to refuse."""
        return 0.4 * self.augment.negatives if self.config.losses.film else self.augment.partial

    def _part(self, rng: np.random.Generator, known: NDArray[np.intp]) -> NDArray[np.intp]:
        """A run of the labelled vertebrae, as a collimated film shows."""
        most = len(known) - (3 if self.config.losses.film else 1)
        count = min(most, int(rng.integers(5, 12) if rng.random() < 0.25 else rng.integers(11, 18)))
        first = int(rng.choice([0, len(known) - count, int(rng.integers(len(known) - count + 1))]))
        return known[first : first + count]

    def _framed(
        self, rng: np.random.Generator, picture: Picture, shown: NDArray[np.intp], mirrored: bool
    ) -> tuple[Image, Floats, Floats]:
        """A view of the vertebrae `shown`, with the film cut off where they leave out labelled ones."""
        (low, high), wanted, pixels = self.augment.fill, picture.spine.corners[shown], picture.pixels
        known, heights = np.flatnonzero(picture.known), wanted[..., 1].mean(axis=1)
        top, bottom = heights[[0, -1]] + (heights[[0, -1]] - heights[[1, -2]]) * rng.uniform(0.2, 1, 2)
        top = max(0, int(top)) if shown[0] > known[0] else 0
        pixels = pixels[top : max(int(bottom), top + 8) if shown[-1] < known[-1] else None]
        # The first pass sees the whole film, and the second, which gives the result, the spine close up.
        if rng.random() < (0.35 if np.ptp(heights) < 0.7 * len(pixels) else 0.1):
            fill = rng.uniform(low, max(low, 0.7))
        else:
            fill = rng.uniform(max(low, 0.7), high)
        wanted = wanted - (0, top)
        # On a lumbar film, the first pass sees the few vertebrae far larger than the second does.
        fill = rng.uniform(0.45, 0.9) if len(known) < 10 and rng.random() < 0.5 else chain_fill(fill, len(shown))
        matrix = spine_view(wanted, self.size, fill, *self._pose(rng))
        points = move_corners(matrix, wanted).reshape(-1, 2)
        slack = np.maximum(points.min(axis=0), 2) * (0.7, 0.9) if self.augment.shift is None else self.augment.shift
        matrix[:2, 2] += rng.uniform(-1, 1, 2) * slack
        image, mask, corners = self._sample(pixels, matrix, picture.spine.corners - (0, top), mirrored)
        if self.augment.artefacts and rng.random() < 0.3:
            mask = artefacts.crop_around(rng, mask, corners[shown])
        if rng.random() < self.augment.bend:
            bend = random_bend(rng, corners[shown], self.size[0])
            both = bend.image(np.dstack([image, mask]))
            image, mask, corners = both[..., 0].copy(), (both[..., 1] > 0.99).astype(np.float32), bend.points(corners)
        return image, mask, corners

    def _negative(
        self, rng: np.random.Generator, picture: Picture, fault: str, mirrored: bool
    ) -> tuple[Image, Floats, Floats]:
        pixels, corners = picture.pixels, picture.spine.corners
        if fault == "sideways":
            pixels = np.rot90(pixels, rng.choice([1, 3]))
        elif self.pool.negatives and rng.random() < 0.7:
            pixels = np.rot90(self.pool.negatives[rng.integers(len(self.pool.negatives))], int(rng.random() < 0.1))
        elif rng.random() < 0.7:
            pixels = negatives.other_body_part(rng, pixels, corners[picture.known])
        else:
            pixels = negatives.noise(rng, self.size)
        centre = np.array(pixels.shape[::-1]) * rng.normal(0.5, (rng.choice([0.04, 0.2]), 0.03))
        matrix = view(centre, rng.uniform(0.55, 1.25) * self.size[0] / len(pixels), self.size, *self._pose(rng))
        return self._sample(np.ascontiguousarray(pixels), matrix, corners, mirrored)

    def _spoilt(
        self, rng: np.random.Generator, image: Image, mask: Floats, corners: Floats, implants: bool
    ) -> tuple[Image, Floats]:
        if rng.random() < self.augment.grids:
            image = artefacts.draw_grid_and_seam(rng, image, float(np.ptp(corners[..., 1]).clip(100, 1000)))
        if rng.random() < 0.2:
            image, mask = artefacts.fill_border(rng, image, mask)
        if implants and rng.random() < 0.12:
            first = rng.integers(max(1, len(corners) - 5))
            image = artefacts.draw_implants(rng, image, corners[first : first + rng.integers(5, 14)])
        return self._cluttered(rng, image, corners, 0.25), mask

    def _vertebra(self, rng: np.random.Generator, picture: Picture) -> Sample:
        index = int(rng.choice(np.flatnonzero(picture.known)))
        centre, scale, degrees = (v[index] for v in vertebra_frames(picture.spine.corners, self.size))
        turn, stretch = self._pose(rng)
        matrix = view(centre, scale * np.exp(rng.normal(0, 0.1)), self.size, degrees + turn, stretch)
        matrix[:2, 2] += np.clip(rng.normal(0, (0.035, 0.028)), -0.08, 0.08) * self.size[1]
        image, mask, corners = self._sample(picture.pixels, matrix, picture.spine.corners, rng.random() < 0.5)
        metal = self.augment.artefacts and rng.random() < 0.15
        if metal:
            draw = artefacts.draw_lateral_implants if picture.view == "lateral" else artefacts.draw_implants
            image = draw(rng, image, corners[max(0, index - 2) : index + 3])
        if self.augment.artefacts:
            image = self._cluttered(rng, image, corners[index], 0.08)
        return {
            "image": self._input(rng, image, mask),
            "corners": corners[index].astype(np.float32),
            "metal": np.array(metal or picture.spine.levels[index] in picture.metal, np.float32),
            "sure": np.array(picture.sure[index], np.float32),
        }

    def _points(self, rng: np.random.Generator, picture: Picture) -> Sample:
        """The surroundings of one end of the spine, framed about as wrongly as a miscount would."""
        spine, names = picture.spine, names_on(self.config.view)
        anchors = [PLACES[name][1] for name, at in picture.points.items() for _ in range(1 if at is None else 4)]
        level = str(rng.choice(anchors))
        length = spine_length(spine) * np.exp(rng.normal(0, 0.08))
        centre = spine.centres[spine.levels.index(level)] + rng.normal(0, (0.03, 0.045)) * length
        matrix = view_around(centre, level, length, self.size, *self._pose(rng))
        if mirrored := rng.random() < 0.5:
            matrix = mirror(self.size) @ matrix
        image, mask = sample(picture.pixels, matrix, self.size)
        if rng.random() < self.augment.partial:
            mask = artefacts.crop_anywhere(rng, mask)
        places = [picture.points.get(name) for name in names]
        points = np.array([(-99, -99) if at is None else transform(matrix, at) for at in places])
        # A bone's highest point cannot be told from one that the film's edge cuts, so those near it teach nothing.
        cover = map_coordinates(uniform_filter(mask, 7, mode="constant"), points.T[::-1], order=0)
        known = np.array([name in picture.points and PLACES[name][1] == level for name in names])
        known &= (cover > 0.99) | (cover < 0.3)
        if self.augment.artefacts:
            image, mask = self._spoilt(rng, image, mask, move_corners(matrix, spine.corners), implants=True)
        order = mirrored_order(names) if mirrored else slice(None)
        return {
            "image": self._input(rng, image, mask),
            "points": points[order].astype(np.float32),
            "known": known[order].astype(np.float32),
            "seen": (cover > 0.99)[order].astype(np.float32),
        }

    def _pose(self, rng: np.random.Generator) -> tuple[float, float]:
        return self.augment.turn * rng.uniform(-1, 1), float(np.exp(self.augment.stretch * rng.uniform(-1, 1)))

    def _sample(self, pixels: Image, matrix: Floats, corners: Floats, mirrored: bool) -> tuple[Image, Floats, Floats]:
        if mirrored:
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
