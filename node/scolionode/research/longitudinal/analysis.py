"""How the values of the first visit go with the later change of the Cobb angle."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import stats

from scolio.arrays import Floats
from scolio.followup.comparison import PROGRESSION
from scolionode.research.errors import AnalysisError
from scolionode.research.longitudinal.cohort import Cohort, FollowedPatient

SIGNIFICANT = 0.05
_FEWEST = 4
_DAYS_PER_MONTH = 365.25 / 12
_FIRST = ("vwi", "cobb", "risser", "age")


@dataclass(frozen=True)
class Correlation:
    """Pearson's r, with its two-sided p and its 95% interval by Fisher's transformation."""

    patients: int
    r: float
    p: float
    low: float
    high: float


@dataclass(frozen=True)
class AdjustedEffect:
    """The change for each degree of VWI, by least squares, with its two-sided p and its 95% interval."""

    patients: int
    adjusted_for: tuple[str, ...]
    slope: float
    p: float
    low: float
    high: float
    partial_r: float


@dataclass(frozen=True)
class ChangeFigures:
    """The whole change, or the change a year."""

    columns: dict[str, Floats]
    """(patients,) each value of the first visit; NaN where it is not known."""
    changes: Floats
    correlations: dict[str, Correlation | None]
    """None where there are too few values, or all are the same."""
    adjusted: AdjustedEffect | None

    @classmethod
    def of(cls, patients: Sequence[FollowedPatient], changes: Sequence[float | None]) -> "ChangeFigures":
        given = dict.fromkeys(name for patient in patients for name in patient.first)
        names = dict.fromkeys(["vwi", *(name for name in _FIRST if name in given), *given])
        columns = {name: np.array([patient.first.get(name) for patient in patients], float) for name in names}
        degrees = np.array(changes, float)
        correlations = {name: _correlate(_known(column, degrees)) for name, column in columns.items()}
        return cls(columns, degrees, correlations, _adjust(columns, degrees))

    def points(self, name: str) -> Floats:
        """(patients, 2) a first value and the change, of those who have both."""
        return _known(self.columns[name], self.changes)


class Analysis:
    """Raises `AnalysisError` for too few patients."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort, patients = cohort, cohort.followed
        if len(patients) < _FEWEST:
            raise AnalysisError(f"{len(patients)} patients have a Cobb angle on two days; the analysis needs {_FEWEST}")
        self.months = np.array([patient.days for patient in patients]) / _DAYS_PER_MONTH
        self.whole = ChangeFigures.of(patients, [patient.change for patient in patients])
        self.yearly = ChangeFigures.of(patients, [patient.change_a_year for patient in patients])

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {
            "schema_version": 1,
            "patients": len(self.cohort.followed),
            "left_out": len(self.cohort.left_out_patients),
            "progressed": int((self.whole.changes.round(6) >= PROGRESSION).sum()),
        }
        for name, values in (
            ("months", self.months),
            ("change", self.whole.changes),
            ("change_a_year", self.yearly.changes),
        ):
            known = values[~np.isnan(values)]
            figures[name] = float(known.mean()) if len(known) else None
            figures[f"{name}_sd"] = float(known.std(ddof=1)) if len(known) > 1 else None
        for suffix, outcome in (("", self.whole), ("_a_year", self.yearly)):
            figures[f"correlations{suffix}"] = {
                name: each and asdict(each) for name, each in outcome.correlations.items()
            }
            figures[f"adjusted{suffix}"] = outcome.adjusted and asdict(outcome.adjusted)
        lists = asdict(self.cohort)
        return figures | {"values": lists.pop("followed")} | lists


def _known(*columns: Floats) -> Floats:
    rows = np.column_stack(columns)
    return rows[~np.isnan(rows).any(axis=1)]


def _varies(rows: Floats) -> bool:
    return len(rows) >= _FEWEST and np.ptp(rows, axis=0).min() > 1e-9


def _correlate(points: Floats) -> Correlation | None:
    if not _varies(points):
        return None
    result = stats.pearsonr(*points.T)
    return Correlation(len(points), *map(float, (result.statistic, result.pvalue, *result.confidence_interval())))


def _adjust(columns: dict[str, Floats], changes: Floats) -> AdjustedEffect | None:
    """For the first Cobb angle and the age. One that most patients lack, or all share, is not adjusted for."""
    usable = {name: _known(columns[name]) for name in ("cobb", "age") if name in columns}
    names = tuple(name for name, known in usable.items() if 2 * len(known) > len(changes) and _varies(known))
    rows = _known(changes, columns["vwi"], *(columns[name] for name in names))
    others, freedom = np.column_stack([np.ones(len(rows)), rows[:, 2:]]), len(rows) - len(names) - 2
    if freedom < 1 or not names:
        return None
    # The slope between what the others leave unexplained of each is VWI's in the whole regression.
    unexplained = rows[:, :2] - others @ np.linalg.lstsq(others, rows[:, :2])[0]
    if not _varies(unexplained):
        return None
    change, vwi = unexplained.T
    slope = float(change @ vwi / (vwi @ vwi))
    error = max(float(np.sum((change - slope * vwi) ** 2) / freedom / (vwi @ vwi)) ** 0.5, 1e-12)
    p, margin = float(2 * stats.t.sf(abs(slope) / error, freedom)), float(stats.t.ppf(0.975, freedom)) * error
    return AdjustedEffect(
        len(rows), names, slope, p, slope - margin, slope + margin, float(np.corrcoef(change, vwi)[0, 1])
    )
