"""Each patient's one curve from the first usable visit to the last, and who was left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from scolio.followup.comparison import PROGRESSION
from scolio.measurements.words import uncapital
from scolionode.research.errors import AnalysisError
from scolionode.research.longitudinal import from_sheets, from_tables
from scolionode.research.longitudinal.visits import CurveAtVisit, Tell
from scolionode.research.sheets.table import Table, TableError, read_table
from scolionode.research.tables.followed_curve import NOT_FOLLOWED
from scolionode.research.tables.reading import is_ours

_REASONS = NOT_FOLLOWED | {
    "treated": "The sheet names a treatment.",
    "no-angle": "It has no Cobb angle.",
    "another-curve": "It does not give the curve that is followed.",
}
_FEWEST_DAYS_FOR_RATE = 60
"""As in follow-up: over less, a year's change is mostly the method's noise."""


@dataclass(frozen=True)
class FollowedPatient:
    patient: str
    curve: str
    first_visit: str
    last_visit: str
    days: int
    first: dict[str, float]
    """`cobb`, `vwi` and the other values of the first visit."""
    change: float
    """The last Cobb angle less the first, in degrees."""
    change_a_year: float | None


@dataclass(frozen=True)
class LeftOut:
    patient: str
    visit: str | None
    """None when it is the patient who is left out."""
    reason_code: str
    reason: str


@dataclass(frozen=True)
class Cohort:
    followed: list[FollowedPatient]
    left_out_patients: list[LeftOut]
    left_out_visits: list[LeftOut]

    def add(self, name: str, visits: Sequence[CurveAtVisit]) -> None:
        used, unused = _sift(visits)
        left_out = [
            LeftOut(name, each.when, each.left_out, _REASONS.get(each.left_out, each.left_out)) for each in unused
        ]
        self.left_out_visits.extend(left_out)
        if len(used) > 1:
            first, last = used[0], used[-1]
            days, change = (last.day or 0) - (first.day or 0), last.values["cobb"] - first.values["cobb"]
            rate = change * 365.25 / days if days >= _FEWEST_DAYS_FOR_RATE else None
            self.followed.append(
                FollowedPatient(name, first.curve, first.when, last.when, days, first.values, change, rate)
            )
        elif left_out:
            first_out = left_out[0]
            reason = f"Fewer than two visits are left, and one was left out since {uncapital(first_out.reason)}"
            self.left_out_patients.append(replace(first_out, visit=None, reason=reason))
        else:
            self.left_out_patients.append(LeftOut(name, None, "one-visit", "The patient has only one visit."))


def read_cohort(path: Path, sheet: Path | None, order: str | None, tell: Tell) -> Cohort:
    """`sheet` has further values, and `order` is that of the dates. Raises `AnalysisError`."""
    with _reading(path):
        table = read_table(path, lambda head: is_ours(head) or from_sheets.is_head(head)) or Table([], [])
        visits = (from_tables if is_ours(table.head) else from_sheets).visits_in(table, order, tell)
    if sheet:
        with _reading(sheet):
            visits = from_sheets.with_further(visits, sheet, order, tell)
    patients, cohort = defaultdict(list), Cohort([], [], [])
    for visit in sorted(visits, key=lambda visit: (visit.patient, visit.day or 0, -visit.values.get("cobb", 0))):
        patients[visit.patient].append(visit)
    sharing = Counter(patient[0] for patient in patients)
    for (name, *others), own in patients.items():
        told_apart = f" ({', '.join(filter(None, others))})" if sharing[name] > 1 else ""
        cohort.add(f"{name or 'No ID'}{told_apart}", own)
    return cohort


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except TableError as error:
        raise AnalysisError(f"{path}: {error}") from None


def _sift(visits: Sequence[CurveAtVisit]) -> tuple[list[CurveAtVisit], list[CurveAtVisit]]:
    """One for each usable day, of the first such day's largest curve, and those that are left out. Oldest first."""
    days = defaultdict(list)
    for visit in visits:
        missing = "no-date" if visit.day is None else "" if "cobb" in visit.values else "no-angle"
        days[visit.day].append(replace(visit, left_out=visit.left_out or missing))
    used: list[CurveAtVisit] = []
    unused: list[CurveAtVisit] = []
    for day in days.values():
        unused += [visit for visit in day if visit.left_out]
        if not (usable := [visit for visit in day if not visit.left_out]):
            continue
        same = [visit for visit in usable if visit.curve == (used or usable)[0].curve]
        if same and same[0].values["cobb"] - same[-1].values["cobb"] < PROGRESSION:
            used.append(same[0])
        else:
            unused.append(replace(usable[0], left_out="several-films" if same else "another-curve"))
    return used, unused
