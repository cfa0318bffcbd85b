"""A drawn lateral film with known endplates. It is synthetic and shows no patient."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.interpolate import PchipInterpolator

from scolio.arrays import Floats, Image
from scolio.image.radiograph import Side
from scolio.landmarks.landmarks import Landmarks
from scolio.landmarks.spine import C7_TO_L5, Spine, corners_of, direction, half_plates
from scolio.synthetic.phantom import Phantom
from scolio.synthetic.strokes import expose, fill, line, oval, soft

_SLOPES = (19, 21, 21, 19, 16, 11, 5, -1, -6, -11, -14, -17, -19, -18, -15, -8, 3, 20, 37)
"""Slopes of C7 to L5 and of S1's endplate in degrees, positive when the front end is lower."""
_ROWS, _COLUMNS = 1800, 860
_C7, _T1, _T7, _T11, _L1, _L3, _L5 = 5, 6, 12, 16, 18, 20, 22
"""Indices into a column, which runs from C2 to S1."""


def random_slopes(rng: np.random.Generator) -> Floats:
    """Slopes of C7 to S1 for a plausible standing spine, from a flat back to a round one."""
    sacrum, top, waist = rng.uniform(22, 52), rng.uniform(6, 38), rng.uniform(-27, -9)
    places = [0, rng.uniform(1, 3), rng.uniform(11, 14), 16, 18]
    slopes = [top - rng.uniform(-2, 6), top, waist, waist + 0.4 * (sacrum - waist), sacrum]
    return PchipInterpolator(places, slopes)(np.arange(19)) + rng.normal(0, 0.7, 19)


def draw_lateral_phantom(
    slopes: Sequence[float] | Floats = _SLOPES, seed: int = 0, rows: int = _ROWS, front: Side = "right"
) -> Phantom:
    """Draw a head-to-hips film with these 19 slopes of C7 to S1. `front` is the side of the image that it faces."""
    rng = np.random.default_rng(seed)
    neck = np.linspace(rng.uniform(-2, 20), slopes[0], _C7 + 1)[:-1]
    column = _column(np.concatenate([neck, np.asarray(slopes, float)]), rng)
    hips = column[-1, :2].mean(axis=0) + rng.uniform(175, 205) * direction(np.array(90 - rng.uniform(4, 22)))
    thickness = _soft_tissue(column, hips, rng) + _skeleton(column, hips, rng) + _vertebrae(column, rng)
    film = (0.03 + np.tanh(rng.uniform(0.95, 1.25) * thickness)).astype(np.float32)
    corners = column[_C7:]
    if front == "left":
        film, hips = film[:, ::-1], np.array([_COLUMNS - 1 - hips[0], hips[1]])
        corners = (corners * (-1, 1) + (_COLUMNS - 1, 0))[:, [1, 0, 3, 2]]
    pixels, place = expose(np.ascontiguousarray(film), rng, rows)
    spine, (left, right) = Spine(C7_TO_L5, place(corners[:-1])), place(corners[-1, :2])
    landmarks = Landmarks("lateral", spine, {"s1-left": left, "s1-right": right, "hip-axis": place(hips)}, front)
    return Phantom(pixels, spine, landmarks)


def _column(slopes: Floats, rng: np.random.Generator) -> Floats:
    """Corners of C2 to S1, facing right."""
    index, size = np.arange(len(slopes)), rng.uniform(0.98, 1.1)
    pitch = size * np.interp(index, [0, 4, _T1, _T11, _L1, _L3], [38, 35, 42, 61, 72, 79])
    depth = size * rng.uniform(0.92, 1.1) * np.interp(index, [0, _C7, _T7, _L3], [28, 33, 52, 68])
    height = pitch * np.interp(index, [_T11, _L5], [0.8, 0.74])
    down = direction(slopes + 90)
    centres = np.cumsum(down * pitch[:, None], axis=0) - down * pitch[:, None] / 2
    centres += [320 - (centres[:, 0].min() + centres[:, 0].max()) / 2, 1470 - centres[-1, 1]]
    sign = np.array([-1.0, 1.0])
    middles = centres[:, None] + sign[:, None] * (down * height[:, None] / 2)[:, None]
    angles = slopes[:, None] + sign * 0.2 * np.gradient(slopes)[:, None]
    angles[-1] = slopes[-1]
    return corners_of(middles, direction(angles) * depth[:, None, None] / 2)


def _layer() -> Image:
    return np.zeros((_ROWS, _COLUMNS), np.uint8)


def _smooth(points: Sequence[Floats] | Floats) -> Floats:
    """A rounded line through the points."""
    return PchipInterpolator(np.arange(len(points)), np.array(points))(np.linspace(0, len(points) - 1, 8 * len(points)))


def _soft_tissue(column: Floats, hips: Floats, rng: np.random.Generator) -> Floats:
    at, girth = column.mean(axis=1), rng.uniform(0.9, 1.15)
    path = np.array([*at[[0, 3, _T1, _T1 + 2, _T7, _T11, _L3, _L5]], hips - (20, 30), (hips[0], _ROWS + 80)])
    back = _smooth(path - np.outer([90, 85, 105, 115, 112, 112, 125, 165, 215, 170], (1, 0)))
    belly = _smooth(path + girth * np.outer([60, 75, 85, 190, 320, 320, 240, 225, 190, 160], (1, 0)))
    body, trunk, air, limbs = _layer(), _layer(), _layer(), _layer()
    outline = np.vstack([back, belly[::-1]])
    fill(body, outline, 255)
    fill(trunk, outline, 255)
    fill(body, oval(at[0] + (55, -105), 195, 165), 255)
    fill(body, oval(at[0] + (135, 10), 95, 80, 30), 255)
    dome = at[_T11] + (150 * girth, rng.uniform(50, 100))
    chest_wall = dome + np.array([[110, -30], [100, -300]])
    fill(air, _smooth([at[_T1 + 1], at[_T7] - (62, 0), at[_L1] - (62, 0), *chest_wall]), 255)
    fill(air, oval(at[_T7] + (185 * girth, 70), 95, 115, -25), 70)
    fill(air, oval(dome, 205, 135, -8), 0)
    fill(air, oval(dome - (0, 65), 75, 42), int(rng.integers(0, 150)))
    line(air, _smooth(at[[1, _C7, _T1 + 3]] + (52, 0)), 110, 20)
    for _ in range(14):
        centre, (x, y) = at[_L3 + 1] + rng.uniform((70, -130), (190, 150)), rng.uniform(10, 36, 2)
        fill(air, oval(centre, x, y, rng.uniform(0, 180)), int(rng.integers(50, 150)))
    for arm in _arms(at, rng):
        line(limbs, arm, 255, 130)
    mottle = cv2.resize(rng.normal(1, 0.025, (150, 72)), (_COLUMNS, _ROWS), interpolation=cv2.INTER_CUBIC)
    heights = [at[_C7 - 1, 1], at[_T1 + 1, 1], at[_T7, 1], at[_L3, 1], hips[1]]
    width = np.interp(np.arange(_ROWS), heights, [0.1, 0.5, 0.55, 0.5, 0.75])[:, None]
    core = cv2.resize(soft(np.ascontiguousarray(trunk[::4, ::4]), 9), (_COLUMNS, _ROWS))
    inside = soft(body, 3) * (0.14 + width * core)
    return (inside * (1 - 0.72 * soft(air, 5)) + 0.16 * soft(limbs, 9)) * mottle


def _arms(at: Floats, rng: np.random.Generator) -> list[Floats]:
    """Two lines from the shoulders to beyond the film's edge."""
    droop = rng.uniform(15, 60)
    shoulders = at[_T1 + 2] + (60, 10) + rng.uniform(-18, 18, (2, 2))
    return [np.array([start, start + 700 * direction(np.array(droop + rng.uniform(-5, 5)))]) for start in shoulders]


def _skeleton(column: Floats, hips: Floats, rng: np.random.Generator) -> Floats:
    """Ribs, skull, sacrum and hips."""
    at, halves = column.mean(axis=1), half_plates(column).mean(axis=1)
    ribs, bones, rims = _layer(), _layer(), _layer()
    reaches = (110, 160, 200, 235, 260, 275, 280, 275, 255, 215, 150, 80)
    for shift in ((0, 0), rng.uniform(4, 16, 2)):
        for centre, half, reach in zip(at[_T1:_L1], halves[_T1:_L1], reaches, strict=True):
            arc = np.array([[0, -12], [-42, 8], [-20, 42], [reach / 2, 42 + reach / 3], [reach, 42 + reach / 2]])
            line(ribs, _smooth(centre - half + shift + arc), 255, 13)
        head = oval(hips + shift - np.mean(shift), 46, 46)
        fill(bones, head, 190)
        line(rims, head, 170, 4)
        line(bones, np.array([hips + shift, (hips[0] - 15, _ROWS)]), 170, 58)
    wing = oval(hips - (5, 175), 135, 115, 20)
    line(rims, wing[16:], 70, 5)
    forward = halves[-1] / np.linalg.norm(halves[-1])
    axes = np.array([forward, forward[::-1] * (-1, 1)])
    sacrum = np.array([[-36, 0], [-52, 70], [-45, 150], [5, 235], [-8, 145], [8, 65], [36, 0]]) @ axes
    outline = _smooth(column[-1, :2].mean(axis=0) + sacrum)
    fill(bones, outline, 220)
    line(rims, outline, 140, 3)
    skull, jaw = oval(at[0] + (45, -140), 175, 135), _smooth(at[0] + [[48, -55], [58, 35], [175, 92], [195, 25]])
    for shape in (skull, jaw):
        fill(bones, shape, 255)
        line(rims, shape, 255, 7)
    for tooth in range(8):
        line(rims, at[0] + (105 + 12 * tooth, 4 * tooth) + np.array([[5, -32], [-5, 14]]), 255, 7)
    return rng.uniform(0.04, 0.08) * soft(ribs, 2.2) + 0.17 * soft(bones, 4) + 0.17 * soft(rims, 2.2)


def _vertebrae(column: Floats, rng: np.random.Generator) -> Floats:
    bodies, cortex = _layer(), _layer()
    sweep = np.linspace(0, 1, 9)[:, None]
    for index, corners in enumerate(column[:-1]):
        centre, half = corners.mean(axis=0), half_plates(corners).mean(axis=0)
        down = corners[2:].mean(axis=0) - centre
        waist = 0.1 * half * np.sin(np.pi * sweep)
        back = corners[0] + sweep * (corners[2] - corners[0]) + waist
        belly = corners[1] + sweep * (corners[3] - corners[1]) - waist
        fill(bodies, np.vstack([back, belly[::-1]]), 255)
        for edge, value in ((back, 140), (belly, 140), (corners[:2], 255), (corners[2:], 255)):
            line(cortex, edge, value, 3)
        # The pedicle, the facets and the spinous process, in half depths and half heights of the body.
        tip = (-4.6, 0.9) if index < _T1 else (-3.5, 2.2) if index < _T11 else (-3.4, 0.9)
        arch = [
            (-1, -0.75),
            (-1.7, -0.7),
            (-1.9, -1.4),
            (-2.3, -0.3),
            tip,
            (-2.3, 0.8),
            (-2, 1.5),
            (-1.6, 0.2),
            (-1, 0),
        ]
        outline = _smooth(centre + np.array(arch) @ np.array([half, down]))
        fill(bodies, outline, 200)
        line(cortex, outline, 80, 2)
    line(cortex, column[-1, :2], 255, 3)
    return rng.uniform(0.09, 0.16) * soft(bodies, 1.6) + rng.uniform(0.1, 0.2) * soft(cortex, 1.4)
