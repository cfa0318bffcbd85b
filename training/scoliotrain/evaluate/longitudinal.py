"""Whether what is measured at a first visit foretells the later change of the Cobb angle."""

import csv
import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import numpy as np
from scipy.stats import pearsonr

from scoliotrain.errors import TrainingError
from scoliotrain.evaluate.tables import markdown

_NEEDED = ("patient", "date", "cobb", "vwi")
_PREDICTORS = {"vwi": "VWI", "cobb": "Cobb angle", "risser": "Risser grade"}
_ABSENT = ("", "na", "n/a", "nan", "null")
_FEWEST = 4
_DAYS_PER_MONTH = 365.25 / 12

Visits = dict[date, dict[str, float]]
"""One patient's measurements by day; a missing one is NaN."""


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


def read_visits(path: Path) -> list[Visits]:
    """Each patient's visits, from a CSV as a spreadsheet saves it. Raises `TrainingError`."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
        rows = csv.reader(lines, delimiter=max(",;\t", key=next(filter(str.strip, lines), "").count))
        table = [(rows.line_num, [cell.strip() for cell in row]) for row in rows if "".join(row).strip()]
    except (UnicodeDecodeError, csv.Error):
        raise TrainingError(f"{path} is not CSV in UTF-8; save it as that") from None
    head = [name.lower() for name in table[0][1]] if table else []
    if wrong := [name for name in _NEEDED if head.count(name) != 1]:
        raise TrainingError(f"{path} needs one column named {wrong[0]}; its first row must name {', '.join(_NEEDED)}")
    patients: dict[str, Visits] = defaultdict(dict)
    for line, row in table[1:]:
        try:
            if any(row[len(head) :]):
                raise ValueError("it has more cells than the first row; is a decimal comma not quoted?")
            _add(patients, defaultdict(str, zip(head, row, strict=False)), [n for n in _PREDICTORS if n in head])
        except ValueError as error:
            raise TrainingError(f"{path}, line {line}: {error}") from None
    return list(patients.values())


def _add(patients: dict[str, Visits], cells: dict[str, str], names: list[str]) -> None:
    if not cells["patient"]:
        raise ValueError("it names no patient")
    try:
        day = datetime.fromisoformat(cells["date"].replace("/", "-")).date()
    except ValueError:
        raise ValueError(
            "write the date as 2024-03-01 or 20240301, since day and month are ambiguous otherwise"
        ) from None
    values = {name: _number(name, cells[name]) for name in names}
    earlier = patients[cells["patient"]].setdefault(day, values)
    if not np.array_equal(list(earlier.values()), list(values.values()), equal_nan=True):
        raise ValueError("this patient has other values on the same day; give one row, of the major curve")


def _number(name: str, text: str) -> float:
    if text.lower() in _ABSENT:
        return math.nan
    try:
        value = float(text.removesuffix("°").replace(",", "."))
    except ValueError:
        raise ValueError(f"its {name} is not a number") from None
    if not 0 <= value <= 180:
        raise ValueError(f"its {name} is not between 0 and 180")
    return value
