"""Visits from the tables that `report` and `export` write."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from scolio.followup.identity import real_id
from scolio.image.patient import Patient
from scolio.measurements.film import BRACE_SUSPECTED, METAL
from scolio.measurements.film_roles import POSTURE_UNKNOWN
from scolionode.research.longitudinal.visits import CurveAtVisit, Days, Tell, days_of, numbers_in
from scolionode.research.sheets.table import Cells, Table, is_yes
from scolionode.research.tables.reading import as_written

_LEVELS = [f"{part}{count}" for part, last in (("C", 7), ("T", 13), ("L", 6)) for count in range(1, last + 1)]

Rows = Sequence[tuple[int, Cells]]


def visits_in(table: Table, order: str | None, tell: Tell) -> list[CurveAtVisit]:
    """Raises `TableError`."""
    table = as_written(table)
    days = days_of(table, order, tell, needed=False)
    return _followed(table, days) if "followed_cobb" in table.head else list(_of_first_release(table, days))


def _followed(table: Table, days: Days) -> list[CurveAtVisit]:
    """Every row of a study says which curve is followed, or why none is."""
    studies: dict[tuple[object, ...], CurveAtVisit] = {}
    for line, cells in table.records():
        patient = cells["patient_id"], cells["person"]
        values = numbers_in(line, cells, cobb="followed_cobb", vwi="followed_vwi", age="age", risser="risser")
        visit = CurveAtVisit(patient, *days[line], cells["followed_curve"], values, cells["not_followed"])
        if cells["not_compared"] in ("no-patient-id", "id-unconfirmed"):
            visit = replace(visit, left_out=cells["not_compared"])
        visit = studies.setdefault((patient, visit.day, cells["visit"], cells["study_uid"]), visit)
        if cells["measurement"] == "risser":
            visit.values.update(numbers_in(line, cells, risser="text"))
    return list(studies.values())


def _of_first_release(table: Table, days: Days) -> Iterator[CurveAtVisit]:
    """The CSV of 0.1.0 names no followed curve, and has no landmarks to find it by."""
    patients: dict[tuple[str, ...], dict[object, list[tuple[int, Cells]]]] = defaultdict(lambda: defaultdict(list))
    for line, cells in table.records():
        if is_yes(cells["main_film"]):
            patient = cells["patient_id"], cells["patient_issuer"], cells["birth_date"]
            patients[patient][days[line], cells["source"]].append((line, cells))
    for key, films in patients.items():
        first, operated = None, False
        for rows in sorted(films.values(), key=lambda rows: days[rows[0][0]][0] or 0):
            day, curve = days[rows[0][0]], _same_curve(first, rows)
            reason = _objection(rows[0][1], curve, first) or "after-surgery" * operated
            operated |= reason == "surgery"
            if reason or curve is None:
                yield CurveAtVisit(key, *day, left_out=reason)
                continue
            first, values = first or curve, numbers_in(*rows[0], age="age")
            for line, cells in rows:
                if cells["curve"] == curve["curve"] and (name := cells["measurement"]) in ("cobb", "vwi"):
                    values |= numbers_in(line, cells, **{name: "value"})
            yield CurveAtVisit(key, *day, f"{first['upper_end']} to {first['lower_end']}", values)


def _objection(film: Cells, curve: Cells | None, first: Cells | None) -> str:
    marks = {film["posture"], *film["conditions"].split(), *film["warnings"].split()}
    causes = {
        "no-patient-id": not real_id(Patient(film["patient_id"])),
        "no-date": not film["study_date"],
        "surgery": METAL in marks,
        "brace": marks & {"in-brace", BRACE_SUSPECTED},
        "not-standing": marks & {"bending", "traction", "supine", "sitting"},
        "may-be-bending": POSTURE_UNKNOWN in marks,
        "another-curve" if first else "no-curve": curve is None,
        "curve-cut-off": curve and is_yes(curve["at_least"]),
    }
    return next((code for code, holds in causes.items() if holds), "")


def _same_curve(first: Cells | None, rows: Rows) -> Cells | None:
    """The one that bends the same way and shares most levels with `first`. Without that, the major one."""
    curves = [cells for _, cells in rows if cells["measurement"] == "cobb"]
    if first is None:
        return next((curve for curve in curves if is_yes(curve["major"])), None)
    fitting = [curve for curve in curves if _shared_levels(first, curve) > 1]
    return max(fitting, key=lambda curve: _shared_levels(first, curve), default=None)


def _shared_levels(first: Cells, other: Cells) -> int:
    """0 for curves that bend apart. A side of the image may be either of the patient's."""
    sides = {first["convexity"], other["convexity"]}
    ends = [curve[end] for end in ("upper_end", "lower_end") for curve in (first, other)]
    if sides in ({"left", "right"}, {"image-left", "image-right"}) or not {*ends} <= {*_LEVELS}:
        return 0
    upper, other_upper, lower, other_lower = map(_LEVELS.index, ends)
    return min(lower, other_lower) - max(upper, other_upper)
