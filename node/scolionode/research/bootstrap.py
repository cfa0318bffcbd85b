"""The project's bootstrap: 95% intervals from resampling patients, with all the rows of each."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from scolio.arrays import Floats

_RESAMPLES = 2000
_COUNTS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. Either is None where the data do not give it."""

    value: float | None
    low: float | None = None
    high: float | None = None


def bootstrap(statistic: Callable[[Floats], Floats], patients: Sequence[str]) -> Estimate:
    """With a percentile interval. `patients` names the patient of each row.

    `statistic` takes (resamples, rows) counts of how often each row was drawn, and gives a value for each resample, or
    NaN. The same patients always give the same resamples, in whatever order their rows are.
    """
    names, members = np.unique(list(patients), return_inverse=True)

    def of_drawn(drawn: np.ndarray, axis: int = -1) -> Floats:
        counts = np.array([np.bincount(each, minlength=len(names)) for each in np.atleast_2d(drawn)], float)
        return statistic(counts[:, members]).reshape(drawn.shape[:-1])

    everyone = np.arange(len(names))
    # A resample can lack all that a statistic needs. NumPy and SciPy warn of that, and it is left out below.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        if not len(names) or np.isnan(value := float(of_drawn(everyone))):
            return Estimate(None)
        if len(names) == 1:
            return Estimate(value)
        batch, seed = max(1, _COUNTS_AT_ONCE // len(members)), np.random.default_rng(0)
        drawn = stats.bootstrap(
            (everyone,), of_drawn, n_resamples=_RESAMPLES, batch=batch, method="percentile", rng=seed
        )
    return Estimate(value, *map(float, np.nanpercentile(drawn.bootstrap_distribution, [2.5, 97.5])))
