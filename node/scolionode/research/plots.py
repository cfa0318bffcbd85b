"""Scatter plots as SVG, which needs no plotting library. Each is a file of its own, and fits into a page too."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from scolio.arrays import Floats

TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
SMALL, WIDE = (340, 220), (700, 320)
LIMIT = 1.96
"""Standard deviations from the bias to a limit of agreement."""


@dataclass(frozen=True)
class Line:
    """y = intercept + slope x."""

    intercept: float
    slope: float = 0.0
    label: str = ""
    dashed: bool = False


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def over(cls, values: Sequence[float]) -> "Axis":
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


def scatter(
    dots: Floats,
    labels: tuple[str, str],
    lines: Sequence[Line] = (),
    *,
    reach: Sequence[Sequence[float]] = (),
    size: tuple[int, int] = SMALL,
) -> Markup:
    """Of (n, 2) x and y, which `labels` name. The axes hold the dots, and the points of `reach` too."""
    across, up = (Axis.over(values) for values in zip(*dots.tolist(), *reach, strict=True))
    width, height = size
    places = [(round(width * across.at(x), 1), round(height * (1 - up.at(y)), 1)) for x, y in dots.tolist()]
    svg = TEMPLATES.get_template("scatter.svg")
    return Markup(svg.render(places=places, labels=labels, lines=lines, across=across, up=up, size=size))


def bland_altman(
    pairs: Floats, against: str, unit: str = "°", *, scale: Floats | None = None, size: tuple[int, int] = WIDE
) -> Markup:
    """Of (n, 2) values: the model's, and those of `against`, such as `readers`.

    Plots that are given the same pairs as their `scale` have the same axes, and can be compared by eye.
    """
    dots, widest = _mean_and_difference(pairs), _mean_and_difference(pairs if scale is None else scale)
    reach = [*widest.tolist(), *((0, y) for y in (-5.5, 5, *_levels(widest[:, 1])))]
    lines = [Line(y, label=f"{round(y, 1) + 0:.1f}{unit}", dashed=at > 0) for at, y in enumerate(_levels(dots[:, 1]))]
    labels = f"Mean of model and {against} ({unit.strip()})", f"Model less {against} ({unit.strip()})"
    return scatter(dots, labels, lines, reach=reach, size=size)


def _mean_and_difference(pairs: Floats) -> Floats:
    return np.column_stack([pairs.mean(axis=1), pairs[:, 0] - pairs[:, 1]])


def _levels(differences: Floats) -> list[float]:
    """The bias, and from five pairs the limits of agreement."""
    bias = float(differences.mean())
    if len(differences) < 5:
        return [bias]
    return [bias + sign * LIMIT * float(differences.std(ddof=1)) for sign in (0, -1, 1)]
