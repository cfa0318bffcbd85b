"""Reading a spine network's output maps. Points are x, y in the input's pixels."""

import cv2
import numpy as np

from scolio.arrays import Floats, transform
from scolio.landmarks.views import STRIDE

Maps = dict[str, Floats]
"""One view's outputs by name, without the batch axis."""


def unmirrored(maps: Maps, head: str) -> Maps:
    """The outputs for a mirrored view, as the plain view would give them."""
    plain = {name: values[..., ::-1].copy() if values.ndim == 3 else values for name, values in maps.items()}
    if "plates" in maps:
        plain["plates"] = maps["plates"] * (-1, 1, 1, -1)
    if "side" in maps:
        plain["side"] = -maps["side"]
    if "vector" in maps:
        plain["vector"][1::2] *= -1
    if "link" in maps:
        plain["link"][0::2] *= -1
    if head in ("corners", "landmarks"):
        plain["heat"] = plain["heat"][np.arange(len(plain["heat"])) ^ 1]
    return plain


def mean_maps(views: list[Maps]) -> Maps:
    return {name: np.mean([maps[name] for maps in views], axis=0) for name in views[0]}


def read(maps: Floats, points: Floats, stride: int = STRIDE) -> Floats:
    """(n, channels) values of (channels, rows, columns) maps at (n, 2) points, interpolated."""
    last = np.array(maps.shape[:0:-1]) - 1
    cells = np.clip((points - (stride - 1) / 2) / stride, 0, last)
    x, y = np.minimum(cells.astype(int), last - 1).T
    right, down = cells[:, 0] - x, cells[:, 1] - y
    top = maps[:, y, x] * (1 - right) + maps[:, y, x + 1] * right
    bottom = maps[:, y + 1, x] * (1 - right) + maps[:, y + 1, x + 1] * right
    values: Floats = (top * (1 - down) + bottom * down).T
    return values


def resampled(maps: Floats, matrix: Floats, stride: int) -> Floats:
    """(channels, rows, columns) maps in another view of the same size. `matrix` leads from that view to theirs."""
    points = np.indices(maps.shape[1:])[::-1].reshape(2, -1).T * stride + (stride - 1) / 2
    return read(maps, transform(matrix, points), stride).T.reshape(maps.shape)


def peaks(heat: Floats, most: int, floor: float = 0.08) -> Floats:
    """(n, 2) sub-pixel maxima of a (rows, columns) heatmap, highest first; always at least one."""
    heat = np.ascontiguousarray(heat, np.float32)
    y, x = np.nonzero((heat >= cv2.dilate(heat, np.ones((3, 3), np.uint8))) & (heat >= min(floor, heat.max())))
    order = np.argsort(-heat[y, x], kind="stable")[:most]
    y, x = y[order], x[order]
    # The logarithm of a Gaussian is a parabola.
    logs = np.log(np.maximum(np.pad(heat, 1, mode="edge"), 1e-3))
    before, after = np.c_[logs[y + 1, x], logs[y, x + 1]], np.c_[logs[y + 1, x + 2], logs[y + 2, x + 1]]
    bend = np.maximum(2 * logs[y + 1, x + 1][:, None] - before - after, 1e-6)
    found: Floats = (np.c_[x, y] + np.clip((after - before) / (2 * bend), -0.5, 0.5)) * STRIDE + (STRIDE - 1) / 2
    return found
