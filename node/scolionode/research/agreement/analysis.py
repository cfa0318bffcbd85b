"""The model's value beside the readers' for each case, and the figures of the page and the JSON."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from scolio.arrays import Floats
from scolio.measurements.curves import THRESHOLD
from scolionode.research.agreement.matching import MatchedCase
from scolionode.research.agreement.quantities import COBB, NO_CURVE, QUANTITIES, FilmValues
from scolionode.research.agreement.statistics import THRESHOLDS, Agreement, Threshold, agreement, at_threshold, share
from scolionode.research.batch.survey import filing_of_study
from scolionode.research.bootstrap import Estimate

_MOST_READERS = 10
"""Those with the most readings are set against each other, since pairs of readers grow with their square."""
_UNKNOWN = "unknown"
_AGES = {10: "under 10", 18: "10 to 17", 50: "18 to 49", 200: "50 and over"}
_SEXES = {"F": "female", "M": "male", "O": "other"}


@dataclass(frozen=True)
class Pair:
    """One measurement of one case."""

    case: MatchedCase
    name: str
    source: str
    model: float | None
    reason: str | None
    """Why the model has no value."""
    failed: bool
    warnings: tuple[str, ...]
    groups: dict[str, str]
    """The case's X-ray unit, age and sex."""

    @property
    def readings(self) -> dict[str, float]:
        return self.case.values[self.name]

    @property
    def reference(self) -> float:
        return fmean(self.readings.values())

    @property
    def error(self) -> float:
        return 0 if self.model is None else abs(self.model - self.reference)

    def to_dict(self) -> dict[str, Any]:
        shown = ("source", "model", "reference", "readings", "reason", "warnings")
        return {"key": self.case.label, "measurement": self.name} | {name: getattr(self, name) for name in shown}


@dataclass(frozen=True)
class Figures:
    """Of one measurement in one set of cases."""

    points: Floats
    """(n, 2) the model's value and the mean of the readers'."""
    cases: int
    agreement: Agreement
    refusals: Estimate
    thresholds: tuple[Threshold, ...]

    @classmethod
    def of(cls, pairs: Sequence[Pair], *, at_thresholds: bool = False) -> "Figures":
        measured = [pair for pair in pairs if pair.model is not None]
        points = np.reshape([(pair.model, pair.reference) for pair in measured], (-1, 2))
        patients = [pair.case.patient for pair in measured]
        thresholds = tuple(at_threshold(points, patients, degrees) for degrees in THRESHOLDS if at_thresholds)
        refusals = share(np.array([pair.model is None for pair in pairs]), [pair.case.patient for pair in pairs])
        return cls(points, len(pairs), agreement(points, patients), refusals, thresholds)

    def to_dict(self) -> dict[str, Any]:
        thresholds = [_flat(asdict(each)) for each in self.thresholds]
        figures = {"cases": self.cases, **asdict(self.agreement), "refusals": asdict(self.refusals)}
        return _flat(figures) | {"thresholds": thresholds}


def pairs_of(case: MatchedCase, films: Sequence[FilmValues], largest_among: Sequence[str]) -> list[Pair]:
    """`films` are the model's values on the case's films."""
    filing, pairs = filing_of_study(case.films), []
    for name in (name for name in QUANTITIES if name in case.values):
        index = next((at for at, film in enumerate(films) if QUANTITIES[name].view in film.speaks_for), 0)
        film = films[index]
        value = film.largest_among(largest_among) if name == COBB else film.value(name)
        if value == NO_CURVE and fmean(case.values[name].values()) < THRESHOLD:
            continue  # Both say that there is no curve, and only one gives an angle.
        groups = {
            "X-ray unit": case.films[index].xray_unit or _UNKNOWN,
            "age": _UNKNOWN if filing.age is None else next(age for limit, age in _AGES.items() if filing.age < limit),
            "sex": _SEXES.get(filing.patient.sex, _UNKNOWN),
        }
        model, reason = (None, value) if isinstance(value, str) else (value, None)
        pairs.append(Pair(case, name, film.source, model, reason, film.failed, film.warnings, groups))
    return pairs


def by_group(pairs: Sequence[Pair]) -> dict[str, dict[str, Figures]]:
    """Leaves out a grouping that no header gives."""
    grouped: dict[str, dict[str, list[Pair]]] = defaultdict(lambda: defaultdict(list))
    for pair in pairs:
        for kind, group in pair.groups.items():
            grouped[kind][group].append(pair)
    order = {name: limit for limit, name in _AGES.items()} | {_UNKNOWN: 999}
    return {
        kind: {
            name: Figures.of(groups[name], at_thresholds=True)
            for name in sorted(groups, key=lambda name: (order.get(name, 0), name))
        }
        for kind, groups in grouped.items()
        if set(groups) != {_UNKNOWN}
    }


def between_readers(pairs: Sequence[Pair]) -> dict[str, Agreement]:
    """Each reader against the model, and against each other reader. Empty for a single reader."""
    counts = Counter(reader for pair in pairs for reader in pair.readings)
    busiest = dict(counts.most_common(_MOST_READERS))
    readers = [reader for reader in counts if reader in busiest]
    rows = [({"": pair.model, **pair.readings}, pair.case.patient) for pair in pairs]
    found = {}
    for first, second in itertools.combinations(["", *readers], 2) if len(readers) > 1 else ():
        if both := [(row, patient) for row, patient in rows if None not in (row.get(first), row.get(second))]:
            points = np.array([(row[first], row[second]) for row, _ in both])
            found[f"{first or 'Model'} less {second}"] = agreement(points, [patient for _, patient in both])
    return found


def flat_agreement(figures: Agreement) -> dict[str, Any]:
    return _flat(asdict(figures))


def _flat(figures: dict[str, Any]) -> dict[str, Any]:
    """An estimate `x` becomes the number `x` and the pair `x_interval`."""
    flat: dict[str, Any] = {}
    for name, figure in figures.items():
        if isinstance(figure, dict):
            value, *interval = (None if each is None else round(each, 4) for each in figure.values())
            flat |= {name: value, f"{name}_interval": None if None in interval else interval}
        else:
            flat[name] = figure
    return flat
