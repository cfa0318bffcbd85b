"""The best chain of vertebrae through a set of candidates, by dynamic programming."""

from dataclasses import dataclass

import numpy as np

from scolio.arrays import Floats
from scolio.landmarks.spine import corners_of

_LEVEL_WEIGHT = 0.6
_IMPOSSIBLE = 60.0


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


def best_chain(candidates: Candidates, count: int) -> Chain:
    """One candidate for each of `count` levels. A missed peak costs one weak link and shifts nothing."""
    uppers = candidates.middles[:, 0]
    step = candidates.onward - uppers
    pitch = np.maximum(np.linalg.norm(step, axis=1), 1.0)[:, None]
    miss = np.linalg.norm(uppers - candidates.onward[:, None], axis=2) / pitch
    advance = ((uppers - uppers[:, None]) * step[:, None]).sum(axis=2) / pitch**2
    downward = (advance > 0.45) & (uppers[:, 1] > uppers[:, None, 1])
    link = np.where(downward, np.minimum(np.hypot(1, miss / 0.15) - 1, _IMPOSSIBLE), _IMPOSSIBLE)
    own = np.tile(-1.5 * np.log(np.clip(candidates.heat, 0.02, 0.9) / 0.9), (count, 1))
    if candidates.levels is not None:
        own -= _LEVEL_WEIGHT * np.maximum(candidates.levels.T, -10)

    above, below = own.copy(), np.zeros_like(own)
    for level in range(1, count):
        above[level] += (above[level - 1][:, None] + link).min(axis=0)
        below[-level - 1] = (link + below[-level] + own[-level]).min(axis=1)
    path = [int(above[-1].argmin())]
    for level in reversed(range(count - 1)):
        path.insert(0, int((above[level] + link[:, path[0]]).argmin()))

    cost = float(above[-1].min())
    elsewhere = np.linalg.norm(uppers - uppers[path][:, None], axis=2) > 0.7 * pitch[path]
    inner = slice(count // 4, count - count // 4)
    rival = float(np.where(elsewhere, above + below, np.inf)[inner].min())
    corners = corners_of(candidates.middles[path], candidates.halves[path])
    return Chain(corners, np.clip(candidates.heat[path], 0, 1), cost / count, (rival - cost) / count)
