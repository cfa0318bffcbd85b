"""The papers' figures. They hold numbers only, and no part of a film."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scolio.arrays import Floats
from scolio.landmarks.spine import Spine
from scolio.measurements.curves import angle_matrix, find_curves, first_component, severity
from scolionode.research.plots import bland_altman
from scoliotrain.evaluate.metrics import SEVERITIES, confusion
from scoliotrain.evaluate.scoring import Score


def plot_agreement(scores: Sequence[Score], folder: Path) -> None:
    """scatter.png, bland-altman.svg and confusion.png, of at least one measured film."""
    figure = Figure((13, 4.6), layout="constrained")
    panels = {"max_cobb": "Major curve", "thoracic": "Thoracic curve", "lumbar": "Lumbar curve"}
    for axes, (name, title) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        _scatter(axes, _pairs(scores, name), title)
    figure.savefig(folder / "scatter.png", dpi=120)
    (folder / "bland-altman.svg").write_text(bland_altman(_pairs(scores, "max_cobb")[:, ::-1], "labels"), "utf-8")
    _confusion(np.array(confusion(scores))).savefig(folder / "confusion.png", dpi=120)


def plot_spine(spine: Spine, title: str, path: Path) -> None:
    """A spine's angle matrix, and its PC1 with the curves that were found."""
    figure = Figure((13, 7), layout="constrained")
    figure.suptitle(title, parse_math=False)
    left, right = figure.subplots(1, 2, width_ratios=(2, 1))
    matrix, places = angle_matrix(spine), np.arange(len(spine.levels))
    limit = max(float(np.abs(matrix).max()), 1.0)
    shown = np.ma.masked_array(matrix, places[:, None] > places)
    figure.colorbar(left.imshow(shown, cmap="RdBu_r", vmin=-limit, vmax=limit), label="Degrees", shrink=0.8)
    for row, column in zip(*np.triu_indices(len(places)), strict=True):
        colour = "white" if abs(matrix[row, column]) > 0.6 * limit else "black"
        left.text(column, row, str(round(matrix[row, column])), ha="center", va="center", size=8, color=colour)
    left.set(title="Angle matrix", xlabel="Lower endplate", ylabel="Upper endplate")
    left.set_xticks(places, spine.levels)
    left.set_yticks(places, spine.levels)
    component = first_component(matrix)
    right.plot(component, places, "o-", color="0.6")
    for span in find_curves(spine)[0]:
        part = slice(span.upper, span.lower + 1)
        name = f"{spine.levels[span.upper]} to {spine.levels[span.lower]}, {span.cobb:.0f}°"
        right.plot(component[part], places[part], "o-", linewidth=2.5, label=name)
        right.legend()
    right.set(title="First principal component", xlabel="Degrees", ylim=(len(places) - 0.5, -0.5))
    right.set_yticks(places, spine.levels)
    right.grid(alpha=0.3)
    figure.savefig(path, dpi=120)


def _pairs(scores: Sequence[Score], name: str) -> Floats:
    """(films, 2) labelled and found angles, where a film has both."""
    pairs = np.array([(getattr(s.labels, name), getattr(s.found, name, None)) for s in scores], float)
    return pairs[~np.isnan(pairs).any(axis=1)]


def _scatter(axes: Axes, pairs: Floats, title: str) -> None:
    top = float(pairs.max(initial=40)) + 5
    agree = np.array([severity(true) == severity(said) for true, said in pairs], bool)
    axes.axline((0, 0), slope=1, color="0.5", linewidth=1)
    axes.scatter(pairs[agree, 0], pairs[agree, 1], s=18, label="Same severity")
    axes.scatter(pairs[~agree, 0], pairs[~agree, 1], s=24, marker="x", color="C3", label="Other severity")
    if len(pairs) > 2 and np.ptp(pairs, axis=0).all():
        slope, intercept = np.polyfit(pairs[:, 0], pairs[:, 1], 1)
        fit = f"y = {slope:.2f} x {intercept:+.1f}, r = {np.corrcoef(pairs[:, 0], pairs[:, 1])[0, 1]:.2f}"
        axes.axline((0, intercept), slope=slope, linestyle="--", label=fit)
    for threshold in (20, 40):
        axes.axhline(threshold, color="0.85", zorder=0)
        axes.axvline(threshold, color="0.85", zorder=0)
    axes.set(xlim=(0, top), ylim=(0, top), aspect=1, xlabel="Labels, degrees", ylabel="Model, degrees")
    axes.set_title(f"{title}, {len(pairs)} films")
    axes.legend(loc="upper left")


def _confusion(counts: Floats) -> Figure:
    figure = Figure((5.4, 4.8), layout="constrained")
    axes, shares = figure.subplots(), counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else "black"
        axes.text(column, row, f"{share:.0%}\n({counts[row, column]})", ha="center", va="center", color=colour)
    axes.set(title="Severity", xlabel="Model", ylabel="Labels")
    axes.set_xticks(range(3), SEVERITIES)
    axes.set_yticks(range(3), SEVERITIES)
    return figure
