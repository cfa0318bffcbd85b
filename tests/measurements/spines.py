"""Spines of known shape."""

import numpy as np

from scolio.image.radiograph import Radiograph
from scolio.landmarks.spine import C7_TO_L5, Spine, corners_of, direction
from scolio.measurements.frontal import assess_spine


def spine(tilts, wedges=0.0):
    """Vertebrae stacked along their tilts; `wedges` is each one's upper endplate less its lower, in degrees."""
    tilts = np.asarray(tilts, float)
    down = direction(tilts + 90)
    centres = (1000, 100) + 60 * (np.cumsum(down, axis=0) - down / 2)
    middles = np.stack([centres - 22 * down, centres + 22 * down], axis=1)
    angles = np.stack([tilts + np.divide(wedges, 2), tilts - np.divide(wedges, 2)], axis=1)
    return Spine(C7_TO_L5[-len(tilts) :], corners_of(middles, 40 * direction(angles)))


def tilts_through(count=17, **ends):
    """Tilts that swing smoothly between the given levels' tilts, and fade beyond the first and the last."""
    places = [C7_TO_L5[-count:].index(level) for level in ends]
    values = list(ends.values())
    places, values = [places[0] - 5, *places, places[-1] + 5], [0, *values, 0]
    part = np.interp(np.arange(count), places, np.arange(len(places)))
    index = np.minimum(part.astype(int), len(places) - 2)
    return np.take(values, index) + np.diff(values)[index] * (1 - np.cos(np.pi * (part - index))) / 2


def assess(spine, **header):
    return assess_spine(spine, Radiograph(np.zeros((2, 2), np.float32), np.eye(3), (2, 2), **header), "test")
