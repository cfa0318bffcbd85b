"""Pictures that must get no angle, or else the right one."""

from collections.abc import Iterator

import numpy as np

from scolio.arrays import Floats
from scolio.landmarks.spine import Spine
from scoliotrain.data.negatives import noise

_PARTS = {
    "Thoracic spine alone": ("", "T12"),
    "Upper half of the spine": ("", "T8"),
    "Spine from T5 down": ("T5", ""),
    "Lumbar spine alone": ("T12", ""),
    "Head and neck": ("", "T1"),
    "Pelvis": ("L5", ""),
}
"""The first and the last vertebra that a cut keeps; none for the film's own edge."""


def parts(pixels: Floats, labels: Spine) -> Iterator[tuple[str, Floats]]:
    """Cuts of a whole film. Slivers, which their size alone would give away, are left out."""
    heights = dict(zip(labels.levels, labels.corners[..., 1], strict=True))
    for name, (first, last) in _PARTS.items():
        top = max(0, int(heights[first].min())) if first else 0
        part = pixels[top : int(heights[last].max()) if last else None]
        if len(part) > 4 * labels.pitch:
            yield name, part


def misplaced(pixels: Floats) -> Iterator[tuple[str, Floats]]:
    """The whole film as a header could have explained it, had there been one."""
    yield "Upside down", np.rot90(pixels, 2).copy()
    yield "Sideways", np.rot90(pixels, 1 + 2 * (len(pixels) % 2)).copy()
    yield "Inverted", 1 - pixels


def empty(rng: np.random.Generator) -> Iterator[tuple[str, Floats]]:
    shape = 1500, int(rng.integers(400, 1500))
    yield "Noise", noise(rng, shape).astype(np.float32)
    yield "Blank", np.full(shape, rng.random(), np.float32)
