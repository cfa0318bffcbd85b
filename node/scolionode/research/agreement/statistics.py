"""How two sets of measurements of the same films agree. Every interval is of 95%."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from scolio.arrays import Floats
from scolionode.research.bootstrap import Estimate, bootstrap

CLOSE = 5
"""Degrees or millimetres."""
THRESHOLDS = (10, 25, 45)
"""Degrees: scoliosis, the usual start of bracing, and the usual start of talk of surgery."""
_FEWEST = 5
"""With fewer pairs, an interval or a correlation would only mislead."""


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
    cases = list(map(str, range(n)))
    error = bootstrap(lambda counts: counts @ np.abs(differences) / counts.sum(axis=1), cases)
    correlation = bootstrap(lambda counts: icc(counts, pairs), cases) if n >= _FEWEST else Estimate(None)
    close = share(np.abs(differences).round(6) <= CLOSE)
    return Agreement(n, error if n >= _FEWEST else Estimate(error.value), bias, lower, upper, correlation, close)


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


def icc(counts: Floats, ratings: Floats) -> Floats:
    """ICC(2,1) of Shrout and Fleiss: absolute agreement of single readings, so a steady bias lowers it.

    Of (films, readers) ratings, for each of (resamples, films) counts of them.
    """
    n, k = counts.sum(axis=1), ratings.shape[1]
    means = counts @ ratings / n[:, None]
    squares = counts @ (ratings**2).sum(axis=1) - n * k * means.mean(axis=1) ** 2
    films = k * (counts @ ratings.mean(axis=1) ** 2 - n * means.mean(axis=1) ** 2) / (n - 1)
    readers = n * means.var(axis=1, ddof=1)
    error = (squares - films * (n - 1) - readers * (k - 1)) / ((n - 1) * (k - 1))
    total = films + (k - 1) * error + k * (readers - error) / n
    return np.where(total > 1e-6, (films - error) / total, np.nan)


def _around(value: float, margin: float) -> Estimate:
    return Estimate(value, value - float(margin), value + float(margin))
