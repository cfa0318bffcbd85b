"""What a network sees of a film. Training and measuring both frame, sample and normalise through here.

A view is a (3, 3) affine map from a film's pixels to a network's input.
"""

from typing import Literal

import cv2
import numpy as np

from scolio.arrays import Floats, Image, transform
from scolio.landmarks.spine import half_plates, tilt

Size = tuple[int, int]
"""Rows, columns."""
Normalisation = Literal["local", "standard"]

STRIDE = 4
"""Input pixels per cell of the output maps."""
UNIT = 16
"""Input pixels per unit of the lengths that the networks regress."""
_FULL_VIEW = 14
"""The fewest vertebrae that fill a view of the spine."""


def view(centre: Floats, scale: float, size: Size, degrees: float = 0.0, stretch: float = 1.0) -> Floats:
    """The view with `centre` in its middle, in which a line of tilt `degrees` lies level."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix = np.eye(3)
    matrix[:2, :2] = scale * np.diag([stretch, 1.0]) @ np.array([[cos, sin], [-sin, cos]])
    matrix[:2, 2] = (np.array(size[::-1]) - 1) / 2 - matrix[:2, :2] @ centre
    return matrix


def mirror(size: Size) -> Floats:
    """The map that swaps left and right of an image of this size."""
    return np.array([[-1.0, 0, size[1] - 1], [0, 1, 0], [0, 0, 1]])


def move_corners(matrix: Floats, corners: Floats) -> Floats:
    """(..., 4, 2) corners through an affine map, left ends still first if it mirrors."""
    moved = transform(matrix, corners)
    return moved[..., [1, 0, 3, 2], :] if np.linalg.det(matrix) < 0 else moved


def spine_view(corners: Floats, size: Size, fill: float, degrees: float = 0.0, stretch: float = 1.0) -> Floats:
    """The view in which the spine takes `fill` of the height, or less if it would not fit the width."""
    turned = view(np.zeros(2), 1.0, size, degrees, stretch)
    points = transform(turned, corners).reshape(-1, 2)
    width, height = np.maximum(np.ptp(points, axis=0), 1.0)
    middle = transform(np.linalg.inv(turned), (points.min(axis=0) + points.max(axis=0)) / 2)
    return view(middle, min(fill * size[0] / height, 0.92 * size[1] / width), size, degrees, stretch)


def chain_fill(fill: float, count: int) -> float:
    """The share of a view's height for `count` vertebrae, so that a short chain is shown no larger than a long one."""
    return fill * min(1, count / _FULL_VIEW)


def vertebra_frames(corners: Floats, size: Size) -> tuple[Floats, Floats, Floats]:
    """Centres, scales and tilts of the views that show each vertebra level, between its neighbours' endplates."""
    centres, across = corners.mean(axis=1), half_plates(corners).sum(axis=1)
    pitch = np.linalg.norm(np.gradient(centres, axis=0), axis=1)
    extent = (np.linalg.norm(across, axis=1) + 1.4 * pitch) / 2
    return centres, 0.56 * size[1] / np.maximum(extent, 1.0), tilt(across)


def resize(pixels: Image, size: Size) -> tuple[Image, Floats]:
    """An image shrunk without aliasing, and the affine map onto it."""
    x, y = size[1] / pixels.shape[1], size[0] / pixels.shape[0]
    resized = cv2.resize(pixels, size[::-1], interpolation=cv2.INTER_AREA)
    return resized, np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def sample(pixels: Image, matrix: Floats, size: Size) -> tuple[Floats, Floats]:
    """A view's float32 image, and its mask: 1 on the film and 0 beyond its edges."""
    frame = np.array([[0.0, 0], [size[1], 0], [0, size[0]], [size[1], size[0]]])
    reach = transform(np.linalg.inv(matrix), frame)
    scale = float(np.sqrt(abs(np.linalg.det(matrix))))
    margin = 2 + 2 / scale
    left, top = np.clip(reach.min(axis=0) - margin, 0, pixels.shape[::-1]).astype(int)
    right, bottom = np.clip(reach.max(axis=0) + margin, 0, pixels.shape[::-1]).astype(int)
    part = pixels[top:bottom, left:right]
    if part.size == 0:
        return np.zeros(size, np.float32), np.zeros(size, np.float32)
    matrix = matrix @ np.array([[1.0, 0, left], [0, 1, top], [0, 0, 1]])
    if scale < 0.8:
        part, shrink = resize(part, (max(1, round(part.shape[0] * scale)), max(1, round(part.shape[1] * scale))))
        matrix = matrix @ np.linalg.inv(shrink)
    part = part.astype(np.float32, copy=False)
    image = cv2.warpAffine(part, matrix[:2], size[::-1], flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    mask = cv2.warpAffine(np.ones_like(part), matrix[:2], size[::-1], flags=cv2.INTER_NEAREST)
    return image.astype(np.float32, copy=False), mask.astype(np.float32, copy=False)


def normalise(image: Floats, mask: Floats, kind: Normalisation) -> Floats:
    """A network's input, 0 beyond the film.

    `standard` has mean 0 and deviation 1. `local` mostly shows contrast against the neighbourhood, because
    one film's endplates lie over black lung and over white abdomen.
    """
    count = max(float(mask.sum()), 1.0)
    centred = (image - float((image * mask).sum()) / count) * mask
    standard: Floats = centred / (float(np.sqrt((centred * centred).sum() / count)) + 1e-6)
    if kind == "standard":
        return standard

    def blur(values: Floats) -> Floats:
        return cv2.blur(cv2.blur(values, (17, 17)), (17, 17)).astype(np.float32, copy=False)

    cover = blur(mask) + 1e-4
    detail = (standard - blur(standard) / cover) * mask
    contrast = blur(np.abs(detail)) / cover
    floor = 0.3 * float(np.abs(detail).sum()) / count + 1e-3
    local: Floats = 3 * np.tanh(detail / (3 * (contrast + floor))) + 0.35 * standard
    return local
