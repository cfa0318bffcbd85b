"""The geometry of a Bland-Altman plot, which the page's template draws as SVG."""

import math
from dataclasses import dataclass

import numpy as np

from scolio.arrays import Floats


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def over(cls, *values: float) -> "Axis":
        """With round ends and about six steps."""
        rough = max(max(values) - min(values), 1) / 6
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        return cls(math.floor(min(values) / step) * step, (math.floor(max(values) / step) + 1) * step, step)

    @property
    def ticks(self) -> list[float]:
        return (np.arange(self.low, self.high + self.step / 2, self.step).round(6) + 0.0).tolist()

    def at(self, value: float) -> float:
        """From 0 at `low` to 1 at `high`."""
        return (value - self.low) / (self.high - self.low)


def dots(points: Floats) -> list[tuple[float, float]]:
    """The mean and the difference of each of (n, 2) pairs."""
    return [((first + second) / 2, first - second) for first, second in points.tolist()]


def axes(points: Floats, limits: list[float]) -> tuple[Axis, Axis]:
    """They hold every dot, the limits of agreement, and at least 5 either side of no difference."""
    means, differences = zip(*dots(points), strict=True)
    return Axis.over(0, *means), Axis.over(-5.5, 5, *differences, *limits)
