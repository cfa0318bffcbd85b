"""A smooth warp that bends an image like a beam, so that each vertebra turns as a whole."""

from dataclasses import dataclass

import cv2
import numpy as np

from scolio.arrays import Floats, Image


@dataclass(frozen=True, eq=False)
class Bend:
    """Row v of the result shows the line through the original that crosses a curved axis at right angles."""

    turn: Floats
    """(rows,) degrees by which what lands on each row is turned, clockwise."""
    axis: float
    """The column that keeps its length."""

    def _source(self, x: Floats, y: Floats) -> Floats:
        rows = np.arange(len(self.turn))
        angle = -np.radians(self.turn)
        path = np.cumsum([-np.sin(angle), np.cos(angle)], axis=1)
        path += np.array([[self.axis], [rows.mean()]]) - path.mean(axis=1, keepdims=True)
        at, overhang = np.interp(y, rows, angle), y - np.clip(y, 0, rows[-1])
        across = x - self.axis
        return np.stack(
            [
                np.interp(y, rows, path[0]) + across * np.cos(at) - overhang * np.sin(at),
                np.interp(y, rows, path[1]) + across * np.sin(at) + overhang * np.cos(at),
            ],
            axis=-1,
        )

    def image(self, pixels: Image) -> Image:
        rows, columns = pixels.shape[:2]
        grid = self._source(np.arange(columns, dtype=float)[None], np.arange(rows, dtype=float)[:, None])
        x, y = np.moveaxis(grid, -1, 0).astype(np.float32, order="C")
        return cv2.remap(pixels, x, y, cv2.INTER_LINEAR)

    def points(self, points: Floats) -> Floats:
        """Where (..., 2) points of the original land, by Newton's method."""
        found = points.astype(float)
        for _ in range(8):
            x, y = found[..., 0], found[..., 1]
            here = self._source(x, y)
            slope = np.stack([self._source(x + 1, y) - here, self._source(x, y + 1) - here], axis=-1)
            found = found + np.linalg.solve(slope, (points - here)[..., None])[..., 0]
        return found


def random_bend(rng: np.random.Generator, corners: Floats, rows: int) -> Bend:
    """A wave of one to two curves along the spine with these corners."""
    length = float(np.ptp(corners[..., 1]))
    wavelength = rng.uniform(0.65, 1.6)
    degrees = rng.uniform(0, 17) * min(1.0, wavelength)
    wave = np.sin(2 * np.pi * (np.arange(rows) / (length * wavelength) + rng.random()))
    return Bend(degrees * wave, float(corners[..., 0].mean()))
