"""The strokes that phantoms are drawn with. A layer is a uint8 image, and points are x, y in its pixels."""

from collections.abc import Callable

import cv2
import numpy as np

from scolio.arrays import Floats, Image
from scolio.landmarks.spine import direction


def soft(layer: Image, sigma: float) -> Floats:
    return cv2.GaussianBlur(layer, (0, 0), sigma).astype(np.float32) / 255


def line(layer: Image, points: Floats, value: int, thickness: int) -> None:
    cv2.polylines(layer, [np.round(points * 16).astype(np.int32)], False, (value,), thickness, cv2.LINE_AA, 4)


def fill(layer: Image, points: Floats, value: int) -> None:
    cv2.fillPoly(layer, [np.round(points * 16).astype(np.int32)], (value,), cv2.LINE_AA, 4)


def oval(centre: Floats, x: float, y: float, degrees: float = 0.0) -> Floats:
    around = direction(np.linspace(0, 360, 33)) * (x, y)
    outline: Floats = centre + around @ direction(np.array([degrees, degrees + 90]))
    return outline


def expose(film: Floats, rng: np.random.Generator, rows: int) -> tuple[Image, Callable[[Floats], Floats]]:
    """Greys from 0 to 1 as a noisy, marked uint8 image of so many rows, and the map from their points to its."""
    film = film + rng.normal(0, rng.uniform(0.006, 0.016), film.shape).astype(np.float32)
    pixels = (255 * np.clip(film, 0, 1)).astype(np.uint8)
    cv2.putText(pixels, "SYNTHETIC", (12, 34), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (230,), 2, cv2.LINE_AA)
    height, width = pixels.shape
    size = np.array([round(width * rows / height), rows])
    smoothing = cv2.INTER_AREA if rows < height else cv2.INTER_CUBIC
    resized = cv2.resize(pixels, size.tolist(), interpolation=smoothing)
    return resized, lambda points: (points + 0.5) * size / (width, height) - 0.5
