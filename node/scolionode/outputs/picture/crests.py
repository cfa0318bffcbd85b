"""The iliac crests enlarged, so that a reader can grade skeletal maturity from the picture."""

import cv2
import numpy as np

from scolio.arrays import Floats, Image
from scolio.measurements.film import FilmReport

_ACROSS, _DOWN = 2.6, 1.7
"""The size of each cut, in widths of the lowest vertebra."""
CREST_SHAPE = _ACROSS / _DOWN
_OUTWARD = 2.2
"""Those widths from the spine to the middle of a crest, where no point marks it."""
_LEAST_SHOWN = 0.55
"""The share of a cut's width, and of its height, that must lie on the film."""


def crest_pixels(film: FilmReport, pixels: Floats, columns: int) -> list[Image]:
    """The cut on the image's left and that on its right, as uint8, each so wide. Empty if the film reaches neither."""
    if len(film.vertebrae) < 2 or film.vertebrae[-1].level not in ("L4", "L5", "L6") or film.frame is None:
        return []
    landmarks, scale = film.landmarks(), pixels.shape[0] / film.frame.shape[0]
    corners = landmarks.spine.corners[-2:] * scale
    width = float(np.linalg.norm(corners[:, 1::2] - corners[:, ::2], axis=-1).mean())
    # The crests top out level with the disc below L4.
    disc = corners[-1, 2:].mean(axis=0) if film.vertebrae[-1].level == "L4" else corners[-1, :2].mean(axis=0)
    size, cuts, shown = np.array([_ACROSS, _DOWN]) * width, [], False
    for name, way in (("iliac-crest-left", -1), ("iliac-crest-right", 1)):
        placed = next((point * scale for each, point in landmarks.points.items() if each == name), None)
        top = (
            disc + np.array([way * _OUTWARD * width, 0])
            if placed is None
            else placed + np.array([way * 0.3 * width, 0])
        )
        start = top - size * (0.5, 0.35)
        inside = (np.minimum(start + size, pixels.shape[::-1]) - np.maximum(start, 0)) / size
        shown |= bool((inside >= _LEAST_SHOWN).all())
        start[0] += np.clip(np.clip(start[0], 0, pixels.shape[1] - size[0]) - start[0], -0.4 * width, 0.4 * width)
        cuts.append(_cut(pixels, start, columns / size[0], (columns, round(columns / CREST_SHAPE))))
    return cuts if shown else []


def _cut(pixels: Floats, start: Floats, zoom: float, size: tuple[int, int]) -> Image:
    """With its own window, since the crests are often among the darkest or the brightest of a long film."""
    matrix = np.array([[zoom, 0, -zoom * start[0]], [0, zoom, -zoom * start[1]]])
    cut = cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_LINEAR)
    sample = cut[::4, ::4]
    low, high = np.percentile(sample[sample > 0], (1, 99.5)) if (sample > 0).any() else (0, 1)
    return cv2.convertScaleAbs(np.maximum(cut - low, 0), alpha=255 / max(high - low, 0.1))
