"""From the stored raster to the upright working frame with square pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from scolio.arrays import Floats, Image
from scolio.image.radiograph import WORKING_SIZE

_NEAR_ENOUGH = 0.9
"""Shrinking by a whole factor is several times as fast, so it is used when it keeps this share of the working size."""


@dataclass(frozen=True)
class Framing:
    stored: tuple[int, int]
    """Rows and columns."""
    aspect: float = 1.0
    """A stored pixel's width over its height."""
    turns: int = 0
    """Quarter turns anticlockwise."""
    mirrored: bool = False
    """Left and right swap before the turn. Only a picture's EXIF tag asks for this."""
    longest: int = WORKING_SIZE
    """The most pixels that a side of the working frame may have."""

    @property
    def size(self) -> tuple[int, int]:
        """Rows and columns of the working frame before the turn."""
        height, width = self.stored[0] * max(1, 1 / self.aspect), self.stored[1] * max(1, self.aspect)
        factor = max(1, height / self.longest, width / self.longest)
        if factor / np.ceil(factor) >= _NEAR_ENOUGH:
            factor = np.ceil(factor)
        return max(1, round(height / factor)), max(1, round(width / factor))

    def shrunk(self, image: Image) -> Image:
        """The stored image with no more rows or columns than the working frame."""
        rows, columns = map(min, self.size, self.stored)
        if image.dtype not in (np.uint8, np.uint16, np.int16):
            image = np.nan_to_num(image.astype(np.float32), copy=False, posinf=0, neginf=0)
        if (rows, columns) == self.stored:
            return image
        return cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)

    def upright(self, shrunk: Floats) -> Floats:
        if shrunk.shape != self.size:
            shrunk = cv2.resize(shrunk, self.size[::-1], interpolation=cv2.INTER_LINEAR).astype(np.float32, copy=False)
        return np.ascontiguousarray(np.rot90(shrunk[:, ::-1] if self.mirrored else shrunk, self.turns))

    @property
    def to_stored(self) -> Floats:
        """(3, 3) affine map from the upright frame to the stored image."""
        rows, columns = self.size
        x, y = self.stored[1] / columns, self.stored[0] / rows
        matrix = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        if self.mirrored:
            matrix = matrix @ [[-1, 0, columns - 1], [0, 1, 0], [0, 0, 1]]
        for _ in range(self.turns):
            matrix = matrix @ [[0, -1, columns - 1], [1, 0, 0], [0, 0, 1]]
            rows, columns = columns, rows
        return matrix
