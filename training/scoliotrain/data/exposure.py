"""Changes of exposure and image quality. Images are float32 from 0 to 1."""

import cv2
import numpy as np

from scolio.arrays import Floats, Image


def smooth_field(rng: np.random.Generator, shape: tuple[int, ...], cells: tuple[int, int]) -> Image:
    """Noise of deviation about 1 that varies over `cells` rows and columns."""
    return cv2.resize(rng.standard_normal(cells, np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)


def vary_exposure(rng: np.random.Generator, image: Image) -> Floats:
    rows, columns = image.shape
    image = np.clip(image, 1e-4, 1) ** np.float32(np.exp(rng.uniform(-0.6, 0.6)))
    if rng.random() < 0.5:
        image = image * (1 + rng.uniform(0, 0.15) * smooth_field(rng, image.shape, (5, 3)))
    if rng.random() < 0.15:
        image = np.minimum(image, float(np.quantile(image[::4, ::4], rng.uniform(0.85, 1))))
    quality = rng.random()
    if quality < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.2))
    elif quality < 0.35:
        shrink = rng.uniform(0.4, 0.9)
        small = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        image = cv2.resize(small, (columns, rows), interpolation=cv2.INTER_LINEAR)
    elif quality < 0.6:
        image = image + rng.uniform(0.3, 2) * (image - cv2.GaussianBlur(image, (0, 0), rng.uniform(0.8, 4)))
    if rng.random() < 0.4:
        image = image + rng.uniform(0, 0.012) * rng.standard_normal(image.shape, np.float32)
    if rng.random() < 0.12:
        _, packed = cv2.imencode(".jpg", cv2.convertScaleAbs(image, alpha=230), [1, int(rng.integers(60, 95))])
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)) / 230
    return image.astype(np.float32, copy=False)
