"""Pictures made from a labelled film, each with what a model for any film should make of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from scolio.arrays import Floats
from scolio.image.radiograph import Side
from scolio.landmarks.finding import FEWEST_VERTEBRAE
from scolio.landmarks.spine import Spine
from scolio.landmarks.views import resize
from scoliotrain.data.negatives import noise

_PARTS = {
    "T1 to T12": ("T1", "T12"),
    "T5 to L5": ("T5", "L5"),
    "T3 to L3": ("T3", "L3"),
    "Upper half of the spine": ("", "T8"),
    "Lumbar spine alone": ("T12", ""),
    "Head and neck": ("", "T1"),
    "Pelvis": ("L5", ""),
}
"""The first and the last vertebra that a cut keeps; none for the film's own edge."""


@dataclass(frozen=True, eq=False)
class OddPicture:
    name: str
    pixels: Floats
    wanted: Literal["frontal", "lateral", "refused"]
    same_angle: bool = False
    """It shows the whole of the film that it was made from."""
    right_side: Side | None = None
    """What its header says."""
    lacks_ends: bool = False
    """It shows neither C7 nor S1."""


def of_frontal(pixels: Floats, labels: Spine | None, heart: Side | None) -> Iterator[OddPicture]:
    """`labels` are None where they have no names to cut by."""
    yield OddPicture("Upside down", np.rot90(pixels, 2).copy(), "frontal", same_angle=True)
    yield OddPicture("Sideways", np.rot90(pixels, 1 + 2 * (len(pixels) % 2)).copy(), "frontal", same_angle=True)
    yield OddPicture("Negative", 1 - pixels, "frontal", same_angle=True)
    yield OddPicture("Frontal with a grid and a seam", _gridded(pixels), "frontal", same_angle=True)
    if heart:
        side: Side = "left" if heart == "right" else "right"
        yield OddPicture("Header gives the right side", pixels, "frontal", True, side)
        yield OddPicture("Mirrored under that header", pixels[:, ::-1].copy(), "frontal", True, side)
    if labels is None:
        return
    heights = dict(zip(labels.levels, labels.corners[..., 1], strict=True))
    for name, (first, last) in _PARTS.items():
        if not {first, last} - {""} <= heights.keys():
            continue
        margin = 0.1 * labels.pitch
        top = max(0, int(heights[first].min() - margin)) if first else 0
        part = pixels[top : int(heights[last].max() + margin) if last else None]
        enough = bool(first and last) and labels.levels.index(last) - labels.levels.index(first) >= FEWEST_VERTEBRAE - 1
        # A sliver's size alone would give it away.
        if len(part) > 4 * labels.pitch:
            yield OddPicture(name, part, "frontal" if enough else "refused", lacks_ends=enough)


def of_lateral(pixels: Floats, labels: Spine) -> Iterator[OddPicture]:
    (left, top), (right, bottom) = (
        np.maximum(bound(labels.corners, axis=(0, 1)) + sign * labels.pitch, 0).astype(int)
        for bound, sign in ((np.min, -1), (np.max, 1.5))
    )
    plain = cv2.medianBlur((255 * pixels).astype(np.uint8), 9).astype(np.float32) / 255
    for name, picture in {
        "Lateral": pixels,
        "Lateral, cropped to the spine": pixels[top:bottom, left:right],
        "Lateral, shrunk to a third": resize(pixels, (len(pixels) // 3, pixels.shape[1] // 3))[0],
        "Lateral, its grid smoothed away": plain,
    }.items():
        yield OddPicture(name, picture, "lateral")
        yield OddPicture(f"{name}, mirrored", picture[:, ::-1].copy(), "lateral")


def empty(rng: np.random.Generator) -> Iterator[OddPicture]:
    shape = 1500, int(rng.integers(400, 1500))
    yield OddPicture("Noise", noise(rng, shape).astype(np.float32), "refused")
    yield OddPicture("Blank", np.full(shape, rng.random(), np.float32), "refused")


def _gridded(pixels: Floats) -> Floats:
    """Like the public lateral films: fine bright lines, a white rim, and two plates that meet half-way down."""
    marked, pitch, width, seam = pixels.copy(), len(pixels) // 13, max(1, len(pixels) // 900), len(pixels) // 2
    marked[np.arange(len(pixels)) % pitch < width] += 0.12
    marked[:, np.arange(pixels.shape[1]) % pitch < width] += 0.12
    marked[seam:] *= 0.85
    marked[seam : seam + 2 * width] += 0.2
    marked[:seam, : 4 * width] = marked[: 2 * width] = 1
    return np.clip(marked, 0, 1)
