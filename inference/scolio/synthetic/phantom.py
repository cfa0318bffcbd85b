"""A drawn, radiograph-like film with known endplates. It is synthetic and shows no patient."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from scolio.arrays import Floats, Image
from scolio.image.radiograph import Side
from scolio.landmarks.landmarks import Landmarks
from scolio.landmarks.spine import C7_TO_L5, Spine, corners_of, direction, half_plates
from scolio.synthetic.strokes import expose, fill, line, oval, soft

_TILTS = (-2, -5, -2, 7, 15, 12, 6, -1, -8, -14, -17, -14, -7, 1, 7, 10, 5)
"""Tilts of T1 to L5 in degrees: a thoracic curve convex to the image's left, between two smaller curves."""

_ROWS, _COLUMNS = 1800, 690
_NECK = 5
_SACRUM = 50
"""Pixels from the centre of L5 down to the sacrum."""


@dataclass(frozen=True, eq=False)
class Phantom:
    pixels: Image
    """(rows, columns) uint8, bone bright, head up."""
    spine: Spine
    """The vertebrae whose tilts were given."""
    landmarks: Landmarks
    """C7 to L5, and S1."""


def random_tilts(rng: np.random.Generator, count: int = 17) -> Floats:
    """Tilts in degrees of a plausible spine with one to three curves."""
    along = np.linspace(0, 1, count)
    wave = np.sin(2 * np.pi * (along * rng.uniform(0.8, 1.6) + rng.random()))
    tilts: Floats = rng.uniform(0, 32) * wave * (0.35 + 0.65 * np.sin(np.pi * along ** rng.uniform(0.7, 1.4)))
    return tilts - 0.7 * tilts.mean()


def draw_phantom(
    tilts: Sequence[float] | Floats = _TILTS, seed: int = 0, rows: int = _ROWS, heart: Side | None = None
) -> Phantom:
    """Draw a head-to-pelvis film whose vertebrae have these tilts: 17 for T1 to L5, or 18 from C7.

    `heart` is the side of the image that the heart lies on. By default the seed decides.
    """
    rng = np.random.default_rng(seed)
    named = len(tilts)
    neck = np.linspace(0, tilts[0], _NECK + 19 - named)[:-1]
    column = _column(np.concatenate([neck, np.asarray(tilts, float)]), rng)
    film = _soft_tissue(column, rng, heart) + _skeleton(column, rng) + _vertebrae(column, rng)
    pixels, place = expose(film, rng, rows)
    reach = np.linalg.norm(column[-1, 3] - column[-1, 2]) / 2
    left, right = place(column[-1].mean(axis=0) + np.array([[-reach, _SACRUM], [reach, _SACRUM]]))
    landmarks = Landmarks("frontal", Spine(C7_TO_L5, place(column[-18:])), {"s1-left": left, "s1-right": right})
    return Phantom(pixels, Spine(C7_TO_L5[-named:], place(column[-named:])), landmarks)


def _column(tilts: Floats, rng: np.random.Generator) -> Floats:
    """Corners of C2 to L5, each body wedged towards the concave side."""
    index = np.arange(len(tilts)) - _NECK - 1
    size = rng.uniform(0.92, 1.05)
    pitch = size * np.interp(index, [-6, 0, 11, 16], [36, 43, 67, 80])
    width = size * rng.uniform(0.9, 1.08) * np.interp(index, [-6, 0, 3, 11, 16], [54, 68, 60, 86, 108])
    height = pitch * np.interp(index, [0, 10, 16], [0.78, 0.78, 0.68])
    down = direction(tilts + 90)
    centres = np.cumsum(down * pitch[:, None], axis=0) - down * pitch[:, None] / 2
    centres += [_COLUMNS / 2 - (centres[:, 0].min() + centres[:, 0].max()) / 2, 1440 - centres[-1, 1]]
    sign = np.array([-1.0, 1.0])
    middles = centres[:, None] + sign[:, None] * (down * height[:, None] / 2)[:, None]
    angles = tilts[:, None] + sign * 0.25 * np.gradient(tilts)[:, None]
    return corners_of(middles, direction(angles) * width[:, None, None] / 2)


def _layer() -> Image:
    return np.zeros((_ROWS, _COLUMNS), np.uint8)


def _soft_tissue(column: Floats, rng: np.random.Generator, heart_side: Side | None) -> Floats:
    centres = column.mean(axis=1)
    t1, t7, t11, l3, l5 = centres[[6, 12, 16, 20, 22]]
    middle = (t1[0] + l5[0]) / 2
    heights = [0, t1[1] - 150, t1[1] - 50, t1[1] + 60, t7[1], l3[1], l5[1] + 110, _ROWS]
    halves = np.array([150, 115, 130, 335, 285, 235, 315, 325])
    axis = np.array([centres[0, 0], centres[2, 0], t1[0], t1[0], middle, middle, l5[0], l5[0]])
    body = _layer()
    fill(body, np.vstack([np.c_[axis - halves, heights], np.c_[axis + halves, heights][::-1]]), 105)
    heart = {None: rng.choice([-1, 1]), "left": -1, "right": 1}[heart_side]
    for side in (-1, 1):
        fill(body, oval(np.array([middle + side * 135, (t1[1] + t11[1]) / 2 + 40]), 112, 265, -side * 9), 42)
        fill(body, oval(np.array([middle + side * 120, t11[1] + 90]), 140, 135), 112)
    fill(body, oval(np.array([middle + heart * 45, t7[1] + 70]), 105, 85, heart * 30), 100)
    line(body, centres, 112, 105)
    for _ in range(7):
        centre, (x, y) = l3 + rng.uniform(-170, 170, 2), rng.uniform(15, 48, 2)
        fill(body, oval(centre, x, y, rng.uniform(0, 180)), 82)
    mottle = cv2.resize(rng.normal(1, 0.035, (120, 46)), (_COLUMNS, _ROWS), interpolation=cv2.INTER_CUBIC)
    return (0.04 + soft(body, 9) * mottle).astype(np.float32)


def _skeleton(column: Floats, rng: np.random.Generator) -> Floats:
    """Ribs, clavicles, skull and pelvis."""
    centres, across = column.mean(axis=1), half_plates(column).mean(axis=1)
    ribs, bones, rims = _layer(), _layer(), _layer()
    sweep = np.linspace(0, 1, 16)
    reaches = (85, 135, 170, 195, 212, 222, 228, 230, 226, 215, 175, 105)
    for side in (-1, 1):
        for centre, half, reach in zip(centres[6:18], across[6:18], reaches, strict=True):
            droop = (centre[1] - centres[6, 1]) / 7 + 55
            arc = np.c_[side * reach * np.sin(sweep * 1.7), droop * sweep**2.2 - 16 * np.sin(np.pi * sweep) - 10]
            line(ribs, centre + side * half + arc, 255, 17)
        for centre, half in zip(centres[18:], across[18:], strict=True):
            line(ribs, np.array([centre + side * half, centre + side * half * 1.65]), 190, 15)
        line(bones, centres[8] + np.c_[side * (40 + 250 * sweep), -62 * sweep**0.8], 190, 21)
        shapes = [((175, 135), 112, 135, side * 25), ((215, 300), 48, 48, 0), ((70, 325), 72, 32, -side * 20)]
        for (x, y), width, height, degrees in shapes:
            outline = oval(centres[-1] + (side * x, y), width, height, degrees)
            fill(bones, outline, 150)
            line(rims, outline, 160, 5)
    fill(bones, centres[-1] + np.array([[-105, _SACRUM], [105, _SACRUM], [70, 170], [0, 260], [-70, 170]]), 235)
    skull = oval(centres[0] - (0, 125), 135, 175)
    fill(bones, skull, 255)
    line(rims, skull, 255, 8)
    return rng.uniform(0.07, 0.12) * soft(ribs, 2.2) + 0.17 * soft(bones, 4) + 0.12 * soft(rims, 2.5)


def _vertebrae(column: Floats, rng: np.random.Generator) -> Floats:
    bodies, cortex = _layer(), _layer()
    sweep = np.linspace(0, 1, 9)[:, None]
    for corners in column:
        centre, half = corners.mean(axis=0), half_plates(corners).mean(axis=0)
        width, degrees = float(np.linalg.norm(half)), float(np.degrees(np.arctan2(half[1], half[0])))
        waist = 0.12 * half * np.sin(np.pi * sweep)
        left = corners[0] + sweep * (corners[2] - corners[0]) + waist
        right = corners[1] + sweep * (corners[3] - corners[1]) - waist
        fill(bodies, np.vstack([left, right[::-1]]), 255)
        for edge, value in ((left, 150), (right, 150), (corners[:2], 255), (corners[2:], 255)):
            line(cortex, edge, value, 3)
        up = (corners[:2].mean(axis=0) - centre) * 0.35
        for side in (-1, 1):
            line(cortex, oval(centre + up + side * 0.62 * half, 0.16 * width, 0.23 * width, degrees), 170, 2)
        line(cortex, oval(centre - 1.6 * up, 0.1 * width, 0.3 * width, degrees), 130, 2)
    return rng.uniform(0.1, 0.17) * soft(bodies, 1.6) + rng.uniform(0.1, 0.2) * soft(cortex, 1.4)
