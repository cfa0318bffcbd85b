"""Pictures that show no spine, made from those that do."""

import numpy as np

from scolio.arrays import Floats, Image
from scoliotrain.data.exposure import smooth_field


def other_body_part(rng: np.random.Generator, pixels: Image, corners: Floats) -> Image:
    """What a film shows above, below or beside its spine: head, pelvis or ribs."""
    (left, top), (right, bottom) = np.maximum(corners.min(axis=(0, 1)), 0), corners.max(axis=(0, 1))
    parts = [pixels[: int(top)], pixels[int(bottom) :], pixels[:, : int(left)], pixels[:, int(right) :]]
    large = [part for part in parts if min(part.shape) > 0.1 * (bottom - top)] or [noise(rng, pixels.shape)]
    return large[rng.integers(len(large))]


def noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Image:
    """Noise of any grain, from single pixels to slow gradients, and sometimes stripes."""
    rows, columns = np.exp(rng.uniform(0.7, np.log(shape))).astype(int)
    return np.clip(0.5 + 0.2 * smooth_field(rng, shape, (rows, columns)), 0, 1)
