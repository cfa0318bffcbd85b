"""Which vertebra of one film is which of another, and whether one film is the other's mirror image.

Only angles are compared, so growth, magnification and position on the film do not matter. Pure geometry.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from scolio.arrays import Floats
from scolio.landmarks.spine import Spine, tilt

_SLIPS = {0: 0.7, 1: 0.14, -1: 0.14, 2: 0.01, -2: 0.01}
"""How likely two films' level names are to differ by so many levels, before the shapes are seen."""
_MIN_SHARED = 10

# How two films of one spine differ, as standard deviations; a reach is in levels.
_NOISE = 2.5
_LEAN = 5.0
_POSTURE, _POSTURE_REACH = 1.5, 3.0
_GROWTH, _GROWTH_REACH = 0.5, 6.0
"""The share by which tilts grow or shrink. It varies along the spine, since one curve can progress alone."""
_BEND, _BEND_REACH = 15.0, 4.0
"""What bending, a brace or surgery adds."""

_INDEPENDENT = 30
"""About how many independent angles a spine holds."""
_TELLING = 6.0
"""The spread of tilts, in degrees, from which a shape counts in full. A straight spine fits itself at any level."""
_FLOOR = 0.3
"""Added to every misfit, so that no fit counts as much better than noise allows."""
_MAX_MISFIT = 2.5
_RIVAL_ODDS = 4


@dataclass(frozen=True)
class Alignment:
    offset: int
    """Added to an index into the prior's levels, gives today's."""
    slip: int
    """1 when the prior's T5 is today's T6."""
    mirrored: bool
    misfit: float
    """About 1 or less for two films of one spine."""


def align(
    prior: Spine, today: Spine, mirrored: bool | None, bent: bool = False, by_name: bool = False
) -> list[Alignment]:
    """The best alignment, then any that fit nearly as well; none when the shapes do not match.

    `mirrored` is what the headers say, or None when either film's sides are unknown. `bent` allows for bending,
    a brace or surgery between the two. `by_name` takes the level names as they are.
    """
    shared = [level for level in prior.levels if level in today.levels]
    if len(shared) < _MIN_SHARED:
        return []
    offset = today.levels.index(shared[0]) - prior.levels.index(shared[0])
    tried = [
        Alignment(offset + slip, slip, flip, _misfit(prior, today, offset + slip, flip, bent))
        for flip in ((False, True) if mirrored is None else (mirrored,))
        for slip in ((0,) if by_name else _SLIPS)
    ]
    spread = min(float(spine.angles.mean(axis=1).std()) for spine in (prior, today))
    weight = _INDEPENDENT / 2 * min(1.0, (spread / _TELLING) ** 2)
    doubt = {each: weight * log(each.misfit + _FLOOR) - log(_SLIPS[each.slip]) for each in tried}
    fitting = sorted(
        (each for each in tried if each.misfit <= _MAX_MISFIT), key=lambda each: (doubt[each], each.misfit)
    )
    return [each for each in fitting if doubt[each] - doubt[fitting[0]] < log(_RIVAL_ODDS)]


def _misfit(prior: Spine, today: Spine, offset: int, mirrored: bool, bent: bool) -> float:
    """The mean squared difference in shape that lean, posture and the growth of curves leave unexplained."""
    first, last = max(0, offset), min(len(today.levels), len(prior.levels) + offset)
    before, along = _shape(prior, first - offset, last - offset)
    before = -before if mirrored else before
    after, _ = _shape(today, first, last)
    size = (before + after) / 2
    size -= size.mean()
    apart = (along[:, None] - along) ** 2 / 2
    covariance = (
        _NOISE**2 * np.eye(len(along))
        + _LEAN**2
        + _POSTURE**2 * np.exp(-apart / _POSTURE_REACH**2)
        + _GROWTH**2 * np.outer(size, size) * np.exp(-apart / _GROWTH_REACH**2)
        + bent * _BEND**2 * np.exp(-apart / _BEND_REACH**2)
    )
    difference = after - before
    return float(difference @ np.linalg.solve(covariance, difference)) / len(along)


def _shape(spine: Spine, first: int, last: int) -> tuple[Floats, Floats]:
    """Tilts of the endplates and of the line through the centres in degrees, and where they lie in levels."""
    levels = np.arange(last - first)
    course = tilt(np.diff(spine.centres[first:last], axis=0)) - 90
    return (
        np.concatenate([*spine.angles[first:last].T, course]),
        np.concatenate([levels - 0.4, levels + 0.4, levels[:-1] + 0.5]),
    )
