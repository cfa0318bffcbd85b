"""How two sets of measurements of the same films agree.

Every interval is of 95%, and resamples patients. A bootstrap is too sure of itself on few patients, so the textbook's
interval is taken where it is the wider.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from scolio.arrays import Floats
from scolionode.research.bootstrap import Estimate, bootstrap
from scolionode.research.plots import LIMIT

CLOSE = 5
"""Degrees or millimetres."""
THRESHOLDS = (10, 25, 45)
"""Degrees: scoliosis, the usual start of bracing, and the usual start of talk of surgery."""
_FEWEST = 5
"""With fewer pairs a limit or a correlation would only mislead, and with fewer patients an interval."""


@dataclass(frozen=True)
class Agreement:
    """Differences are the first less the second."""

    pairs: int
    patients: int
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


def agreement(pairs: Floats, patients: Sequence[str]) -> Agreement:
    """Of (n, 2) pairs, and the patient of each. The limits are Bland and Altman's."""
    differences, n = pairs[:, 0] - pairs[:, 1], len(pairs)

    def limit(sign: int) -> Callable[[Floats], Floats]:
        def of(counts: Floats) -> Floats:
            mean, drawn = _mean(counts, differences), counts.sum(axis=1)
            variance = np.maximum(_mean(counts, differences**2) - mean**2, 0) * drawn / (drawn - 1)
            return mean + sign * LIMIT * variance**0.5

        return of

    error = _estimate(lambda counts: _mean(counts, np.abs(differences)), patients)
    margin = stats.t.ppf(0.975, n - 1) * differences.std(ddof=1) if n >= _FEWEST else 0
    bias = _estimate(lambda counts: _mean(counts, differences), patients, margin / max(n, 1) ** 0.5)
    lower = upper = correlation = Estimate(None)
    if n >= _FEWEST:
        margin *= (1 / n + LIMIT**2 / (2 * (n - 1))) ** 0.5
        lower, upper = _estimate(limit(-1), patients, margin), _estimate(limit(1), patients, margin)
        correlation = _estimate(lambda counts: icc(counts, pairs), patients)
    close = share(np.abs(differences).round(6) <= CLOSE, patients)
    return Agreement(n, len({*patients}), error, bias, lower, upper, correlation, close)


def at_threshold(pairs: Floats, patients: Sequence[str], degrees: int) -> Threshold:
    """Of (n, 2) angles, the model's first."""
    (found, true), whose = (pairs >= degrees).T, np.array(list(patients))
    shares = (share((found == true)[among], whose[among].tolist()) for among in (true | ~true, true, ~true))
    return Threshold(degrees, int(true.sum()), *shares)


def share(hits: np.ndarray, patients: Sequence[str]) -> Estimate:
    """The textbook's interval is Wilson's. Where resampling shows nothing, it counts patients in place of cases."""
    if not len(hits):
        return Estimate(None)
    value, count = float(hits.mean()), len({*patients})
    drawn = _estimate(lambda counts: _mean(counts, hits), patients) if 0 < value < 1 else Estimate(value)
    trials = count if drawn.low == drawn.high else len(hits)
    low, high = stats.binomtest(round(value * trials), trials).proportion_ci(method="wilson")
    return _widened(Estimate(value, min(float(low), value), max(float(high), value)), drawn.low, drawn.high)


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


def _mean(counts: Floats, values: Floats) -> Floats:
    return counts @ values / counts.sum(axis=1)


def _estimate(statistic: Callable[[Floats], Floats], patients: Sequence[str], margin: float = 0) -> Estimate:
    """`margin` is half the width of the textbook's interval."""
    if len({*patients}) < _FEWEST:
        return Estimate(bootstrap(statistic, [""] * len(patients)).value)
    found = bootstrap(statistic, patients)
    return found if found.value is None else _widened(found, found.value - float(margin), found.value + float(margin))


def _widened(found: Estimate, low: float | None, high: float | None) -> Estimate:
    if low is None or high is None or found.low is None or found.high is None:
        return found
    return Estimate(found.value, min(found.low, low), max(found.high, high))
