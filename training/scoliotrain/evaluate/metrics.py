"""Metrics over many films, with 95% intervals from a bootstrap over cases. docs/training.md defines each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from scolio.arrays import Floats
from scolio.measurements.curves import Severity, severity
from scolionode.research.bootstrap import Estimate, bootstrap
from scoliotrain.evaluate.scoring import Angles, Errors, Score

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
LARGE_MISS = 10.0
_MPE_ROWS, _MED_ROWS = 1536, 512
"""The papers give distances in the pixels of their networks' inputs."""

Pair = tuple[float | None, float | None]
Statistic = Callable[[Floats, Floats, Floats], Floats]
"""From (resamples, films) counts and two values of each film to a value for each resample."""


def _ratio(counts: Floats, parts: Floats, wholes: Floats) -> Floats:
    return (counts @ parts) / (counts @ wholes)


def _percent(counts: Floats, parts: Floats, wholes: Floats) -> Floats:
    return 100 * _ratio(counts, parts, wholes)


def _pearson(counts: Floats, x: Floats, y: Floats) -> Floats:
    shares = counts / counts.sum(axis=1, keepdims=True)
    dx, dy = x - (shares @ x)[:, None], y - (shares @ y)[:, None]
    scale = np.sqrt((shares * dx * dx).sum(axis=1) * (shares * dy * dy).sum(axis=1))
    return np.where(((counts > 0).sum(axis=1) > 2) & (scale > 1e-9), (shares * dx * dy).sum(axis=1) / scale, np.nan)


@dataclass(frozen=True)
class Metric:
    title: str
    statistic: Statistic
    values: Callable[[Score, Angles, Errors], Pair]
    """Of a measured film. A film with a None among them is left out."""


def _smape(score: Score, found: Angles, _: Errors) -> Pair:
    own, truth = np.array(found.challenge), np.array(score.labels.challenge)
    return float(np.abs(own - truth).sum() / max((own + truth).sum(), 1e-9)), 1


def _error(score: Score, found: Angles) -> float:
    return abs(found.max_cobb - score.labels.max_cobb)


def _class_metrics(name: Severity) -> dict[str, Metric]:
    def share(of_found: float, of_labels: float) -> Callable[[Score, Angles, Errors], Pair]:
        def values(score: Score, found: Angles, _: Errors) -> Pair:
            said, true = severity(found.max_cobb) == name, severity(score.labels.max_cobb) == name
            return said and true, of_found * said + of_labels * true

        return values

    key = name.replace("-", "_")
    return {
        f"{key}_precision": Metric(f"Precision, {name}, %", _percent, share(1, 0)),
        f"{key}_recall": Metric(f"Recall, {name}, %", _percent, share(0, 1)),
        f"{key}_f1": Metric(f"F1, {name}, %", _percent, share(0.5, 0.5)),
    }


_METRICS = {
    "major_mae": Metric(
        "Major angle MAE, deg", _ratio, lambda s, f, e: (abs(f.challenge[0] - s.labels.challenge[0]), 1)
    ),
    "smape": Metric("SMAPE, %", _percent, _smape),
    "mmae": Metric("MMAE, deg", _ratio, lambda s, f, e: (_error(s, f), 1)),
    "bias": Metric("Bias of max_cobb, deg", _ratio, lambda s, f, e: (s.miss, 1)),
    "within_5": Metric("Within 5 deg, %", _percent, lambda s, f, e: (_error(s, f) <= 5, 1)),
    "endplate_mae": Metric("Endplate angle MAE, deg", _ratio, lambda s, f, e: (e.endplate_angle, 1)),
    "endplate_mae_levels_right": Metric(
        "  with levels right, deg", _ratio, lambda s, f, e: (None if e.levels_off else e.endplate_angle, 1)
    ),
    "levels_off": Metric("Levels off, %", _percent, lambda s, f, e: (e.levels_off, 1)),
    "mpe": Metric(f"Position error, px of {_MPE_ROWS}", _ratio, lambda s, f, e: (e.midpoint_distance * _MPE_ROWS, 1)),
    "mpe_levels_right": Metric(
        "  with levels right, px",
        _ratio,
        lambda s, f, e: (None if e.levels_off else e.midpoint_distance * _MPE_ROWS, 1),
    ),
    "med": Metric(f"Corner distance, px of {_MED_ROWS}", _ratio, lambda s, f, e: (e.corner_distance * _MED_ROWS, 1)),
    "med_thoracic": Metric("  thoracic, px", _ratio, lambda s, f, e: (e.thoracic_corner_distance * _MED_ROWS, 1)),
    "med_lumbar": Metric("  lumbar, px", _ratio, lambda s, f, e: (e.lumbar_corner_distance * _MED_ROWS, 1)),
    "cdr": Metric("Curves detected (CDR), %", _percent, lambda s, f, e: (e.curves_detected, s.labels.curves)),
    "fdr": Metric("False curves (FDR), %", _percent, lambda s, f, e: (e.curves_false, f.curves)),
    "r_major": Metric("r, major curve", _pearson, lambda s, f, e: (f.max_cobb, s.labels.max_cobb)),
    "r_thoracic": Metric("r, thoracic curve", _pearson, lambda s, f, e: (f.thoracic, s.labels.thoracic)),
    "r_lumbar": Metric("r, lumbar curve", _pearson, lambda s, f, e: (f.lumbar, s.labels.lumbar)),
    "r_vwi": Metric("r, VWI", _pearson, lambda s, f, e: (f.vwi, s.labels.vwi)),
    "severity_accuracy": Metric(
        "Severity accuracy, %", _percent, lambda s, f, e: (severity(f.max_cobb) == severity(s.labels.max_cobb), 1)
    ),
    **{key: metric for name in SEVERITIES for key, metric in _class_metrics(name).items()},
    "warned": Metric("With a warning, %", _percent, lambda s, f, e: (s.warned, 1)),
    "silent_misses": Metric(
        f"Off by over {LARGE_MISS:.0f} deg, unwarned, %",
        _percent,
        lambda s, f, e: (_error(s, f) > LARGE_MISS and not s.warned, 1),
    ),
    "coverage": Metric(
        "Inside the 90% interval, %",
        _percent,
        lambda s, f, e: (None if s.uncertainty is None else _error(s, f) <= s.uncertainty, 1),
    ),
    "whole": Metric("T1 to L5 all found, %", _percent, lambda s, f, e: (e.whole, 1)),
    "c7_and_s1": Metric("C7 and S1 both found, %", _percent, lambda s, f, e: (e.c7_and_s1, 1)),
    "miscounts_warned": Metric(
        "Miscounts with a warning, %",
        _percent,
        lambda s, f, e: (e.levels_off and "levels-uncertain" in s.warnings, e.levels_off),
    ),
}
TITLES = {"measured": "Measured, %"} | {key: metric.title for key, metric in _METRICS.items()}


def summarise(scores: Sequence[Score], cases: Sequence[str]) -> dict[str, Estimate | None]:
    """Every metric by its key; None where no film has a value. `cases` names each film's patient."""

    def estimate(statistic: Statistic, pairs: list[Pair]) -> Estimate | None:
        values = np.array(pairs, float)
        known = ~np.isnan(values).any(axis=1)
        found = bootstrap(lambda counts: statistic(counts[:, known], *values[known].T), cases)
        return None if found.value is None else found

    return {"measured": estimate(_percent, [(score.found is not None, 1) for score in scores])} | {
        key: estimate(
            metric.statistic,
            [metric.values(s, s.found, s.errors) if s.found and s.errors else (None, None) for s in scores],
        )
        for key, metric in _METRICS.items()
    }


def confusion(scores: Sequence[Score]) -> list[list[int]]:
    """Measured films by the labels' severity (rows) and the model's (columns)."""
    pairs = [(severity(s.labels.max_cobb), severity(s.found.max_cobb)) for s in scores if s.found]
    return [[pairs.count((true, said)) for said in SEVERITIES] for true in SEVERITIES]
