"""The model's value beside the readers' for each case, and the figures of the page and the JSON."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from scolio.arrays import Floats
from scolio.image.patient import age, patient_of
from scolio.measurements.catalogue import film_definitions
from scolionode.dicom.subject import unit_of
from scolionode.engine.tasks import Outcome
from scolionode.research.agreement.matching import Case
from scolionode.research.agreement.readings import COBB
from scolionode.research.agreement.statistics import (
    THRESHOLDS,
    Agreement,
    Threshold,
    agreement,
    at_threshold,
    share,
)
from scolionode.research.bootstrap import Estimate

_UNKNOWN = "unknown"
_AGES = {10: "under 10", 18: "10 to 17", 50: "18 to 49", 200: "50 and over"}
_SEXES = {"F": "female", "M": "male", "O": "other"}


@dataclass(frozen=True)
class Pair:
    """One measurement of one case."""

    case: Case
    name: str
    source: str | None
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
    def of(cls, pairs: Sequence[Pair]) -> "Figures":
        points = np.reshape([(pair.model, pair.reference) for pair in pairs if pair.model is not None], (-1, 2))
        thresholds = tuple(at_threshold(points, degrees) for degrees in THRESHOLDS if pairs[0].name == COBB)
        refusals = share(np.array([pair.model is None for pair in pairs]))
        return cls(points, len(pairs), agreement(points), refusals, thresholds)

    def to_dict(self) -> dict[str, Any]:
        thresholds = [_flat(asdict(each)) for each in self.thresholds]
        figures = {"cases": self.cases, **asdict(self.agreement), "refusals": asdict(self.refusals)}
        return _flat(figures) | {"thresholds": thresholds}


def pairs_of(case: Case, outcome: Outcome) -> list[Pair]:
    report, pairs = outcome.report, []
    for definition in (each for each in film_definitions() if each.name in case.values):
        index = (report.main_film if definition.view == "frontal" else report.lateral_film) or 0
        film, header = report.films[index], outcome.headers[index]
        found = film.measurement(definition.name)
        omitted = next((each.reason for each in film.omitted if each.name == definition.name), None)
        reason = film.reason or omitted or f"No {definition.view} film was measured."
        if found and found.at_least:
            found, reason = None, "The curve runs off the film, so its angle is only a lower bound."
        years = None if header is None else age(header)
        groups = {
            "X-ray unit": _UNKNOWN if header is None else unit_of(header),
            "age": _UNKNOWN if years is None else next(name for limit, name in _AGES.items() if years < limit),
            "sex": _UNKNOWN if header is None else _SEXES.get(patient_of(header).sex, _UNKNOWN),
        }
        value, why = (found.value, None) if found else (None, reason)
        warnings = tuple(warning.code for warning in film.warnings)
        pairs.append(Pair(case, definition.name, film.source, value, why, film.status == "failed", warnings, groups))
    return pairs


def by_group(pairs: Sequence[Pair]) -> dict[str, dict[str, Figures]]:
    """Leaves out a grouping that no header gives."""
    grouped: dict[str, dict[str, list[Pair]]] = defaultdict(lambda: defaultdict(list))
    for pair in pairs:
        for kind, group in pair.groups.items():
            grouped[kind][group].append(pair)
    order = {name: limit for limit, name in _AGES.items()} | {_UNKNOWN: 999}
    return {
        kind: {name: Figures.of(groups[name]) for name in sorted(groups, key=lambda name: (order.get(name, 0), name))}
        for kind, groups in grouped.items()
        if set(groups) != {_UNKNOWN}
    }


def between_readers(pairs: Sequence[Pair]) -> dict[str, Agreement]:
    """Each reader against the model, and against each other reader. Empty for a single reader."""
    readers = list(dict.fromkeys(reader for pair in pairs for reader in pair.readings))
    rows = [{"": pair.model, **pair.readings} for pair in pairs]
    found = {}
    for first, second in itertools.combinations(["", *readers], 2) if len(readers) > 1 else ():
        both = [(row[first], row[second]) for row in rows if None not in (row.get(first), row.get(second))]
        if both:
            found[f"{first or 'Model'} less {second}"] = agreement(np.array(both))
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
