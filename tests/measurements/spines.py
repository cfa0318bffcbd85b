"""Spines of known shape."""

from dataclasses import replace

import numpy as np

from scolio.landmarks.landmarks import Landmarks
from scolio.landmarks.spine import C7_TO_L5, Spine, corners_of, direction
from scolio.measurements.film import Frame
from scolio.measurements.measure_film import measure_film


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


def assess(spine, conditions=(), **header):
    return replace(measure_film(Landmarks("frontal", spine), frame(**header)), conditions=conditions)


def frame(**facts):
    return Frame(to_stored=((1, 0, 0), (0, 1, 0), (0, 0, 1)), shape=(1500, 2001), stored_shape=(1500, 2001), **facts)


def landmarks(
    tilts, view="frontal", *, levels=None, part=slice(None), sacrum=None, mirrored=False, wedges=None, **points
):
    """A column down to L5, and S1 at a tilt of `sacrum`. A lateral one faces right until it is mirrored."""
    whole = spine([*tilts, sacrum or 0], [*wedges, 0] if wedges else 0.0).corners
    if sacrum is not None:
        points |= {"s1-left": whole[-1, 0], "s1-right": whole[-1, 1]}
    corners, points = whole[:-1], {name.replace("_", "-"): np.array(at, float) for name, at in points.items()}
    if mirrored:
        swap = {"s1-left": "s1-right", "s1-right": "s1-left"}
        corners = (corners * (-1, 1) + (2000, 0))[:, [1, 0, 3, 2]]
        points = {swap.get(name, name): at * (-1, 1) + (2000, 0) for name, at in points.items()}
    front = None if view == "frontal" else "left" if mirrored else "right"
    return Landmarks(view, Spine((levels or C7_TO_L5[-len(tilts) :])[part], corners[part]), points, front)


def film(tilts, view="frontal", *, posture=None, side="left", spacing=0.5, warnings=(), ends=None, **shape):
    """With the default side, a curve from a positive tilt to a negative one is convex to the patient's right."""
    drawn = landmarks(tilts, view, **shape)
    return measure_film(drawn, frame(right_side=side, spacing=spacing), warnings, posture, ends)


def lateral(t5_to_t12=30, t2_to_t5=5, t10_to_l2=0, **options):
    """A lateral film with these kyphoses, and a sacral slope of 35 degrees."""
    t5, t12 = t5_to_t12 - 15, -15
    slopes = np.interp(range(18), [0, 2, 5, 10, 12, 14, 17], [t5, t5 + t2_to_t5, t5, -9, t12, -9 - t10_to_l2, 20])
    return film(slopes, "lateral", **{"sacrum": 35} | options)


def values(report):
    return {each.name: each.value for each in report.measurements if each.curve is None}
