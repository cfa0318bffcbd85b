"""Whether what is measured at a first visit foretells the later change of the Cobb angle."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import pearsonr

from scolionode.research.visits_sheet import Visits
from scoliotrain.errors import TrainingError
from scoliotrain.evaluate.tables import markdown

_PREDICTORS = {"vwi": "VWI", "cobb": "Cobb angle", "risser": "Risser grade"}
_FEWEST = 4
_DAYS_PER_MONTH = 365.25 / 12


@dataclass(frozen=True)
class Correlation:
    """Pearson's r, with its two-sided p and its 95% interval by Fisher's transformation."""

    patients: int
    r: float
    p: float
    low: float
    high: float


@dataclass(frozen=True)
class Analysis:
    patients: int
    """With a Cobb angle on two days or more."""
    left_out: int
    months: float
    """The mean time from the first visit to the last."""
    change: float
    """The mean of the last Cobb angle less the first, in degrees."""
    correlations: dict[str, Correlation | None]
    """Of each first measurement with that change; None where there are too few, or all are the same."""

    def text(self) -> str:
        rows = [["At the first visit", "Patients", "r", "95% interval", "p"]]
        for name, c in self.correlations.items():
            cells = [str(c.patients), f"{c.r:.3f}", f"{c.low:.3f} to {c.high:.3f}", f"{c.p:.2g}"] if c else ["-"] * 4
            rows.append([_PREDICTORS[name], *cells])
        return (
            f"{self.patients} patients, followed for {self.months:.1f} months on average, in which the Cobb angle "
            f"changed by {self.change:+.1f} degrees. Left out for want of two visits: {self.left_out}.\n\n"
            f"{markdown(rows)}"
        )


def analyse(patients: list[Visits]) -> Analysis:
    measured = [sorted(day for day in visits if not math.isnan(visits[day]["cobb"])) for visits in patients]
    followed = [(visits, days[0], days[-1]) for visits, days in zip(patients, measured, strict=True) if len(days) > 1]
    if len(followed) < _FEWEST:
        raise TrainingError(f"{len(followed)} patients have a Cobb angle on two days; the analysis needs {_FEWEST}")
    changes = np.array([visits[last]["cobb"] - visits[first]["cobb"] for visits, first, last in followed])
    baselines = [visits[first] for visits, first, _ in followed]
    return Analysis(
        patients=len(followed),
        left_out=len(patients) - len(followed),
        months=float(np.mean([(last - first).days for _, first, last in followed])) / _DAYS_PER_MONTH,
        change=float(changes.mean()),
        correlations={name: _correlate(np.array([b[name] for b in baselines]), changes) for name in baselines[0]},
    )


def _correlate(values: np.ndarray, changes: np.ndarray) -> Correlation | None:
    known = ~np.isnan(values)
    if known.sum() < _FEWEST or min(np.ptp(values[known]), np.ptp(changes[known])) < 1e-9:
        return None
    result = pearsonr(values[known], changes[known])
    return Correlation(int(known.sum()), *map(float, (result.statistic, result.pvalue, *result.confidence_interval())))
