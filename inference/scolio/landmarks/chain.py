"""The best chain of vertebrae through a set of candidates, by dynamic programming."""

from dataclasses import dataclass, replace

import numpy as np

from scolio.arrays import Floats
from scolio.landmarks.spine import corners_of

_LEVEL_WEIGHT = 0.6
_IMPOSSIBLE = 60.0
_JUMP = 1.55
"""A step of this many expected pitches has passed over a vertebra."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """Possible vertebrae, in the input's pixels."""

    middles: Floats
    """(n, 2, 2) middles of the upper and lower endplate."""
    halves: Floats
    """(n, 2, 2) vectors from those to the endplates' right ends."""
    heat: Floats
    """(n,) from 0 to 1."""
    onward: Floats
    """(n, 2) where the next vertebra's upper endplate is expected."""
    levels: Floats | None = None
    """(n, levels) log probability of each level, from a network that names them."""


@dataclass(frozen=True, eq=False)
class Chain:
    corners: Floats
    """(levels, 4, 2)."""
    confidence: Floats
    """(levels,) from 0 to 1."""
    cost: float = 0.0
    """Per vertebra. Faint peaks, broken links and unlikely levels raise it."""
    margin: float = np.inf
    """How much more per vertebra the best chain with another count of levels costs."""
    first: int = 0
    """The index of its first level, when it leaves some out."""
    misfit: float = 0.0
    """The cost for each of its own vertebrae, without what it pays for those that it leaves out."""


def best_chain(candidates: Candidates, count: int, absence: Floats | None = None) -> Chain:
    """One candidate for each of `count` levels. A missed peak costs one weak link and shifts nothing.

    With `absence`, the (count,) cost of leaving out each level, the chain may start late and end early.
    """
    step = candidates.onward - candidates.middles[:, 0]
    apart = candidates.middles[:, 0] - candidates.middles[:, None, 0]
    pitch = np.maximum(np.linalg.norm(step, axis=1), 1.0)[:, None]
    miss = np.linalg.norm(apart - step[:, None], axis=2) / pitch
    advance = (apart * step[:, None]).sum(axis=2) / pitch**2
    downward = (advance > 0.45) & (apart[..., 1] > 0)
    link = np.where(downward, np.minimum(np.hypot(1, miss / 0.15) - 1, _IMPOSSIBLE), _IMPOSSIBLE)
    chain, path = _cheapest(candidates, link, pitch, count, absence)
    if absence is None or (advance[path[:-1], path[1:]] < _JUMP).all():
        return chain
    # The names at the two ends fit only with a vertebra left out. It is there all the same, so the count is in doubt.
    unbroken, _ = _cheapest(candidates, np.where(advance < _JUMP, link, _IMPOSSIBLE), pitch, count, absence)
    return replace(unbroken, cost=chain.cost, margin=0.0)


def _cheapest(
    candidates: Candidates, link: Floats, pitch: Floats, count: int, absence: Floats | None
) -> tuple[Chain, list[int]]:
    """The chain and its candidates. `link` is the (n, n) cost of a step from one candidate to another."""
    uppers = candidates.middles[:, 0]
    own = np.tile(-1.5 * np.log(np.clip(candidates.heat, 0.02, 0.9) / 0.9), (count, 1))
    if candidates.levels is not None:
        own -= _LEVEL_WEIGHT * np.maximum(candidates.levels.T, -10)

    absence = np.full(count, np.inf) if absence is None else absence
    start, end = (np.concatenate([[0], np.cumsum(costs[:-1])]) for costs in (absence, absence[::-1]))
    end = end[::-1]
    above, below = own.copy(), np.zeros_like(own)
    for level in range(1, count):
        above[level] += np.minimum((above[level - 1][:, None] + link).min(axis=0), start[level])
        below[-level - 1] = np.minimum((link + below[-level] + own[-level]).min(axis=1), end[-level - 1])
    last = first = int((above.min(axis=1) + end).argmin())
    path = [int(above[last].argmin())]
    while first > 0 and (before := above[first - 1] + link[:, path[0]]).min() < start[first]:
        first -= 1
        path.insert(0, int(before.argmin()))

    cost, length = float(above[last].min() + end[last]), len(path)
    elsewhere = np.linalg.norm(uppers - uppers[path][:, None], axis=2) > 0.7 * pitch[path]
    inner = slice(length // 4, length - length // 4)
    rival = float(np.where(elsewhere, (above + below)[first : last + 1], np.inf)[inner].min())
    corners = corners_of(candidates.middles[path], candidates.halves[path])
    confidence, misfit = np.clip(candidates.heat[path], 0, 1), float(cost - start[first] - end[last]) / length
    return Chain(corners, confidence, cost / count, (rival - cost) / length, first, misfit), path
