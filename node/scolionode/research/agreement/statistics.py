"""How two sets of measurements of the same films agree. Every interval is of 95%."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from scolio.arrays import Floats

CLOSE = 5
"""Degrees or millimetres."""
THRESHOLDS = (10, 25, 45)
"""Degrees: scoliosis, the usual start of bracing, and the usual start of talk of surgery."""
_RESAMPLES = 2000
_FEWEST = 5
"""With fewer pairs, an interval or a correlation would only mislead."""


@dataclass(frozen=True)
class Estimate:
    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Agreement:
    """Differences are the first less the second."""

    pairs: int
    mae: Estimate
    bias: Estimate
    lower_limit: Estimate
    upper_limit: Estimate
    icc: Estimate
    within_5: Estimate


@dataclass(frozen=True)
class Threshold:
    """Whether an angle is `degrees` or more, with the readers taken as right."""

    degrees: int
    positives: int
    agreement: Estimate
    sensitivity: Estimate
    specificity: Estimate


def agreement(pairs: Floats) -> Agreement:
    """Of (n, 2) pairs. The limits and their intervals are Bland and Altman's."""
    differences, n = pairs[:, 0] - pairs[:, 1], len(pairs)
    bias, lower, upper = Estimate(float(differences.mean()) if n else None), Estimate(None), Estimate(None)
    if n >= _FEWEST:
        mean, deviation, t = float(differences.mean()), float(differences.std(ddof=1)), stats.t.ppf(0.975, n - 1)
        bias = _around(mean, t * deviation / n**0.5)
        margin = t * deviation * (1 / n + 1.96**2 / (2 * (n - 1))) ** 0.5
        lower, upper = _around(mean - 1.96 * deviation, margin), _around(mean + 1.96 * deviation, margin)
    correlation = _resampled(icc, pairs) if n >= _FEWEST else Estimate(None)
    close = share(np.abs(differences).round(6) <= CLOSE)
    return Agreement(n, _resampled(_mean_error, pairs), bias, lower, upper, correlation, close)


def at_threshold(pairs: Floats, degrees: int) -> Threshold:
    """Of (n, 2) angles, the model's first."""
    found, true = (pairs >= degrees).T
    return Threshold(degrees, int(true.sum()), share(found == true), share(found[true]), share(~found[~true]))


def share(hits: np.ndarray) -> Estimate:
    """With Wilson's interval."""
    if not len(hits):
        return Estimate(None)
    low, high = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return Estimate(float(hits.mean()), float(low), float(high))


def icc(pairs: Floats) -> float:
    """ICC(2,1) of Shrout and Fleiss: absolute agreement of single readings, so a steady bias lowers it."""
    n, k = pairs.shape
    films, readers = k * pairs.mean(axis=1).var(ddof=1), n * pairs.mean(axis=0).var(ddof=1)
    error = (pairs.var() * n * k - films * (n - 1) - readers * (k - 1)) / ((n - 1) * (k - 1))
    total = films + (k - 1) * error + k * (readers - error) / n
    return float((films - error) / total) if total > 1e-9 else np.nan


def _mean_error(pairs: Floats) -> float:
    return float(np.abs(pairs[:, 0] - pairs[:, 1]).mean()) if len(pairs) else np.nan


def _around(value: float, margin: float) -> Estimate:
    return Estimate(value, value - float(margin), value + float(margin))


def _resampled(statistic: Callable[[Floats], float], pairs: Floats) -> Estimate:
    """With a percentile bootstrap interval, which the same pairs in any order always give."""
    if np.isnan(value := statistic(pairs)):
        return Estimate(None)
    if len(pairs) < _FEWEST:
        return Estimate(value)
    ordered, rng = pairs[np.lexsort(pairs.T)], np.random.default_rng(0)
    draws = [statistic(ordered[rng.integers(len(pairs), size=len(pairs))]) for _ in range(_RESAMPLES)]
    return Estimate(value, *map(float, np.nanpercentile(draws, [2.5, 97.5])))
