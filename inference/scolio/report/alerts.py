"""Findings that call for attention. Each needs its value to be past the limit by more than its doubt."""

from collections.abc import Iterator
from dataclasses import dataclass

from scolio.measurements.anatomy import Curve
from scolio.measurements.curves import THRESHOLD
from scolio.measurements.definitions.sagittal import USUAL_KYPHOSIS
from scolio.measurements.film import FilmReport
from scolio.measurements.findings import ADULT
from scolio.measurements.measurement import Measurement
from scolio.measurements.words import lasting_name, zone
from scolio.report.study import StudyReport

BALANCE_LIMITS = {"coronal-balance": 20.0, "sva": 50.0}
"""Millimetres either way."""
READER_ERROR = 3.0
"""The doubt in degrees of an angle that has no interval, as a person's has not."""

_LENGTH_ERRORS = {"coronal-balance": 4.0, "sva": 8.0}
"""Millimetres by which C7 and S1 may be misplaced."""
_MAGNIFICATION = 1.15
"""The most that is usual on a long film."""
_EARLY_ONSET = 10
"""Years of age."""
_AS_LARGE = 5.0
"""Degrees under the major curve within which another one is not merely compensatory."""


@dataclass(frozen=True)
class Alert:
    title: str
    """A few words, for a list."""
    sentence: str


def alerts(report: StudyReport) -> Iterator[Alert]:
    """But for imbalance and an unusual kyphosis, which the impression gives with the lateral angles."""
    main = report.main
    if main and not main.bent and not main.has_metal:
        sure = [curve for curve in main.curves if _is_sure(curve)]
        if (report.age or 0) < ADULT and any(_is_atypical(curve, main) for curve in sure):
            yield Alert("Atypical curve", "A left thoracic curve is atypical: consider an underlying cause.")
        if report.age is not None and report.age < _EARLY_ONSET and sure:
            yield Alert("Early onset", "Early onset (under 10 years).")
    for finding in report.findings:
        if finding.name in ("wedged-vertebra", "junctional-kyphosis"):
            yield Alert(finding.label, finding.reasons[0])


def balance_of(film: FilmReport | None) -> Measurement | None:
    """The coronal balance or the sagittal vertical axis of a spine that bears its weight."""
    name = "sva" if film and film.view == "lateral" else "coronal-balance"
    return film.measurement(name) if film and film.upright else None


def is_out_of_balance(balance: Measurement) -> bool:
    least = abs(balance.value) / (_MAGNIFICATION if balance.plane == "detector" else 1) - _LENGTH_ERRORS[balance.name]
    return least > BALANCE_LIMITS[balance.name]


def unusual_kyphosis(kyphosis: Measurement) -> str | None:
    """`high` or `low`."""
    doubt = kyphosis.interval or READER_ERROR
    low, high = USUAL_KYPHOSIS
    return "high" if kyphosis.value - doubt > high else "low" if kyphosis.value + doubt < low else None


def _is_sure(curve: Curve) -> bool:
    return curve.cobb - (curve.uncertainty or READER_ERROR) > THRESHOLD


def _is_atypical(curve: Curve, film: FilmReport) -> bool:
    thoracic = (zone(curve), lasting_name(curve)) == ("main thoracic", "thoracic")
    return thoracic and curve.convexity == "left" and curve.cobb > (film.max_cobb or 0) - _AS_LARGE
