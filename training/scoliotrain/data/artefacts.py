"""Drawn implants, brace buckles, shields, text and borders. Images are float32 from 0 to 1."""

import string

import cv2
import numpy as np

from scolio.arrays import Floats, Image
from scolio.landmarks.spine import direction, half_plates


def _stroke(layer: Image, points: Floats, thickness: float, closed: bool = False) -> None:
    fixed = np.round(points * 16).astype(np.int32)
    cv2.polylines(layer, [fixed], closed, (255,), max(1, round(thickness)), cv2.LINE_AA, 4)


def _overlay(rng: np.random.Generator, image: Image, layer: Image) -> Floats:
    cover = cv2.GaussianBlur(layer, (0, 0), rng.uniform(0.4, 1)).astype(np.float32) * (rng.uniform(0.6, 1) / 255)
    white = min(float(image.max()) + rng.uniform(0.05, 0.4), 1.1)
    return (image + cover * (white - image)).astype(np.float32)


def draw_implants(rng: np.random.Generator, image: Image, corners: Floats) -> Floats:
    """One or two rods along the vertebrae with these corners, with screws and cross links.

    Real rods are straighter than the spine, and lie beside a rotated vertebra. Drawn ones that traced it would teach
    the networks to read the rods instead of the bone.
    """
    layer = np.zeros(image.shape, np.uint8)
    bones, halves = corners.mean(axis=1), half_plates(corners).mean(axis=1)
    width = 2 * float(np.linalg.norm(halves, axis=1).mean())
    top, bottom = bones[[0, -1]] + rng.normal(0, (0.3, 0.1), (2, 2)) * width
    straight = np.linspace(top, bottom, len(bones))
    centres = bones + np.clip(rng.uniform(0.2, 1) * (straight - bones), -0.6 * width, 0.6 * width)
    halves = halves * (1, rng.uniform(0, 1))
    screwed = rng.choice([0.1, 0.6, 1.0])
    for side in ((-1, 1), (-1, 1), (-1,), (1,))[rng.integers(4)]:
        heads = centres + side * rng.uniform(0.35, 0.85) * halves
        rod = heads.copy()
        rod[1:-1] = (heads[:-2] + heads[1:-1] + heads[2:]) / 3
        _stroke(layer, rod, width * rng.uniform(0.1, 0.24))
        for head, half in zip(rod, halves, strict=True):
            if rng.random() < screwed:
                tip = head - side * half * rng.uniform(0.3, 1) + rng.normal(0, 0.09 * width, 2)
                _stroke(layer, np.array([head, tip]), width * rng.uniform(0.08, 0.18))
                _stroke(layer, head + np.array([[0, -0.04], [0, 0.04]]) * width, width * rng.uniform(0.2, 0.45))
    if rng.random() < 0.3:
        at = rng.integers(len(centres))
        _stroke(layer, centres[at] + np.array([[-0.7], [0.7]]) * halves[at], 0.1 * width)
    return _overlay(rng, image, layer)


def draw_lateral_implants(rng: np.random.Generator, image: Image, corners: Floats) -> Floats:
    """Screws into the vertebrae with these corners, from a rod at their side that some vertebrae only lie beside."""
    layer = np.zeros(image.shape, np.uint8)
    bones, halves = corners.mean(axis=1), half_plates(corners).mean(axis=1) * rng.choice([-1, 1])
    width = 2 * float(np.linalg.norm(halves, axis=1).mean())
    for _ in range(rng.integers(1, 3)):
        rod = bones + rng.uniform(0.8, 2.6) * halves + rng.normal(0, 0.08 * width, 2)
        _stroke(layer, rod, width * rng.uniform(0.12, 0.2))
        for index, (head, bone, half) in enumerate(zip(rod, bones, halves, strict=True)):
            if index == len(rod) // 2 or rng.random() < 0.7:
                tip = bone - rng.uniform(0, 0.7) * half + rng.normal(0, 0.12 * width, 2)
                _stroke(layer, np.array([head, tip]), width * rng.uniform(0.1, 0.2))
                _stroke(layer, np.array([head, head - 0.2 * half]), width * rng.uniform(0.25, 0.4))
    return _overlay(rng, image, layer)


def draw_clutter(rng: np.random.Generator, image: Image, unit: float) -> Floats:
    """Buckles, ruler lines and text anywhere; `unit` is a vertebra's width in pixels."""
    layer = np.zeros(image.shape, np.uint8)
    for _ in range(rng.integers(1, 5)):
        at, kind = rng.random(2) * image.shape[::-1], rng.random()
        if kind < 0.35:
            box = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * unit * rng.uniform((0.1, 0.3), (0.25, 0.7))
            _stroke(layer, at + box @ direction(rng.normal(0, 20) + np.array([0.0, 90])), 0.05 * unit, closed=True)
        elif kind < 0.55:
            _stroke(layer, at + np.outer([-1, 1], direction(np.array(rng.uniform(0, 180)))) * 3 * unit, 1)
        else:
            text = "".join(rng.choice(list(string.ascii_letters + string.digits + " :"), rng.integers(1, 12)))
            size = rng.uniform(0.25, 0.7)
            cv2.putText(layer, text, at.astype(int).tolist(), cv2.FONT_HERSHEY_SIMPLEX, size, (255,), 1, cv2.LINE_AA)
    return _overlay(rng, image, layer)


def draw_shadow(rng: np.random.Generator, image: Image, unit: float) -> Floats:
    """An oval lighter or darker than its surroundings, like bowel gas or a shield."""
    layer = np.zeros(image.shape, np.uint8)
    centre, axes = rng.random(2) * image.shape[::-1], unit * rng.uniform(0.25, 1.1, 2)
    cv2.ellipse(layer, (centre.tolist(), (2 * axes).tolist(), rng.uniform(0, 180)), (255,), -1)
    cover = cv2.blur(layer, (int(rng.integers(2, 9)),) * 2).astype(np.float32) * (rng.uniform(0.1, 0.6) / 255)
    return (image + cover * (float(image.mean()) * rng.uniform(0.3, 1.7) - image)).astype(np.float32)


def draw_grid_and_seam(rng: np.random.Generator, image: Image, length: float) -> Floats:
    """A measuring grid, and the seam of two stitched plates; `length` is the spine's in pixels.

    All the public lateral films have both, so other films must too, or they would name the view.
    """
    rows, columns = image.shape
    grid, pitch, seam = np.zeros(image.shape, np.uint8), length * rng.uniform(0.06, 0.18), rows * rng.uniform(0.3, 0.7)
    for x in np.arange(rng.random() * pitch, columns, pitch):
        _stroke(grid, np.array([[x, 0], [x, rows]]), 1)
    for y in np.arange(rng.random() * pitch, rows, pitch):
        _stroke(grid, np.array([[0, y], [columns, y]]), 1)
    image = image + grid * np.float32(rng.uniform(0.005, 0.07) / 255)
    image[int(seam) :] *= rng.uniform(0.7, 1.25)
    image[int(seam)] += rng.uniform(0, 0.3)
    if rng.random() < 0.4:
        image[: int(seam), : rng.integers(1, 7)] = 1
    return image.astype(np.float32, copy=False)


def crop_around(rng: np.random.Generator, mask: Floats, corners: Floats) -> Floats:
    """The mask cut at random on each side, outside the spine."""
    length = float(np.ptp(corners[..., 1]))
    low = corners.min(axis=(0, 1)) - length * rng.uniform((0.02, 0.005), (0.25, 0.2))
    high = corners.max(axis=(0, 1)) + length * rng.uniform((0.02, 0.005), (0.25, 0.2))
    (left, top), (right, bottom) = np.maximum(low, 0).astype(int), np.maximum(high, 0).astype(int)
    cut = np.zeros_like(mask)
    cut[top:bottom, left:right] = mask[top:bottom, left:right]
    return cut


def crop_anywhere(rng: np.random.Generator, mask: Floats) -> Floats:
    """The mask with about half of its sides cut, never as far as the middle."""
    rows, columns = mask.shape
    shares = rng.uniform(0, (0.4, 0.55, 0.35, 0.35)) * (rng.random(4) < 0.5)
    top, bottom, left, right = (shares * (rows, rows, columns, columns)).astype(int)
    return np.pad(mask[top : rows - bottom, left : columns - right], ((top, bottom), (left, right)))


def fill_border(rng: np.random.Generator, image: Image, mask: Floats) -> tuple[Floats, Floats]:
    """The film on a plain ground that is part of the picture, as in a screen capture."""
    ground = float(rng.choice([0, 0, 0, rng.random(), 1]))
    return (image * mask + ground * (1 - mask)).astype(np.float32), np.ones_like(mask)
