"""Visits, and further values of them, from sheets that someone has typed."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scolionode.research.longitudinal.visits import CurveAtVisit, Tell, days_of, names_of, numbers_in
from scolionode.research.sheets.table import Table, TableError, number, read_table
from scolionode.research.sheets.visit_keys import loose_id, patient_columns

_NEEDED = ("patient", "date", "cobb", "vwi")
_NUMBERS = ("cobb", "vwi", "risser", "age")
_NOT_FURTHER = re.compile(
    r"|patient|day|cobb|vwi|curve|region|treatment|posture"
    r"|(.* )?(id|no|nr|number|uid|mrn|name|date|birth|dob|notes?|comments?|visit|accession)"
)
_UNTREATED = re.compile(r"|-|0|no|none|n/?a|false|untreated|observ\w*")
_NEAR_DAYS = 30
"""A further value counts for a visit when it is of a day this close."""


def is_head(head: Sequence[str]) -> bool:
    return len({*names_of(head)} & {*_NEEDED}) > 1


def visits_in(table: Table, order: str | None, tell: Tell) -> list[CurveAtVisit]:
    """Raises `TableError`."""
    names = names_of(table.head)
    if wrong := [name for name in _NEEDED if names.count(name) != 1]:
        raise TableError(f"it needs one column named {wrong[0]}; its first row must name {', '.join(_NEEDED)}")
    days, further = days_of(table, order, tell, needed=True), _further_values(table, tell)
    seen: dict[tuple[object, ...], CurveAtVisit] = {}
    first_spelling: dict[str, str] = {}
    for line, cells in Table(names, table.rows).records():
        if not cells["patient"]:
            raise TableError(f"line {line}: it names no patient")
        values = numbers_in(line, cells, cobb="cobb", vwi="vwi") | further[line]
        if outside := [name for name in _NUMBERS if not 0 <= values.get(name, 0) <= 180]:
            raise TableError(f"line {line}: its {outside[0]} is not between 0 and 180")
        patient = (first_spelling.setdefault(cells["patient"].casefold(), cells["patient"]),)
        treated = not _UNTREATED.fullmatch(cells["treatment"].lower())
        reason = "treated" if treated else "" if cells["posture"].lower() in ("", "standing") else "not-standing"
        visit = CurveAtVisit(patient, *days[line], (cells["curve"] or cells["region"]).lower(), values, reason)
        if seen.setdefault((patient, visit.day, visit.curve, reason), visit).values != values:
            cure = "give one row, or name each row's curve in a column named curve"
            raise TableError(f"line {line}: this patient has other values on the same day; {cure}")
    return list(seen.values())


def with_further(visits: Sequence[CurveAtVisit], path: Path, order: str | None, tell: Tell) -> list[CurveAtVisit]:
    """With the values of a sheet that has a row for each patient, or for each visit. Raises `TableError`."""
    table = read_table(path, lambda head: len(patient_columns(head)) == 1 and sum(map(bool, head)) > 1)
    if table is None:
        raise TableError("it needs one column named patient or patient ID, and one for each further value")
    names = names_of(table.head)
    dated = "date" in names or "day" in names
    if dated and any(visit.when.startswith("day") for visit in visits) == ("date" in names):
        raise TableError("a pseudonymised table goes with a sheet of aliases and days, and any other with dates")
    days, values = days_of(table, order, tell, needed=False) if dated else {}, _further_values(table, tell)
    under_id = defaultdict(set)
    for visit in visits:
        under_id[loose_id(visit.patient[0])].add(visit.patient)
    given: dict[tuple[tuple[str, ...], int | None], dict[str, float]] = defaultdict(dict)
    for line, row in table.rows:
        if len(fitting := under_id[loose_id(row[names.index("patient")])]) != 1:
            tell(f"{path}: line {line} is not used, since {'several have' if fitting else 'no patient has'} its ID.")
            continue
        if dated and days[line][0] is None:
            tell(f"{path}: line {line} is not used, since it has no date.")
            continue
        known = given[min(fitting), days[line][0] if dated else None]
        if other := [name for name, value in values[line].items() if known.setdefault(name, value) != value]:
            cure = "give one row a day" if dated else "give one row, or add a column named date"
            raise TableError(f"line {line}: another row gives this patient another {other[0]}; {cure}")
    if not any(given.values()):
        raise TableError("no row gives a number for a patient of the visits")
    farthest_first = sorted(range(-_NEAR_DAYS, _NEAR_DAYS + 1), key=abs, reverse=True)

    def further(visit: CurveAtVisit) -> dict[str, float]:
        near = [None] if visit.day is None or not dated else [visit.day + apart for apart in farthest_first]
        return {name: value for day in near for name, value in given.get((visit.patient, day), {}).items()}

    return [replace(visit, values=visit.values | further(visit)) for visit in visits]


def _further_values(table: Table, tell: Tell) -> dict[int, dict[str, float]]:
    """By line, of the columns that hold numbers or one of two words."""
    values: dict[int, dict[str, float]] = {line: {} for line, _ in table.rows}
    names = names_of(table.head)
    for at, name in enumerate(names):
        if _NOT_FURTHER.fullmatch(name):
            continue
        if names.count(name) > 1:
            raise TableError(f"two columns are named {name}; give each its own name")
        numbers, words = {}, {}
        for line, row in table.rows:
            try:
                if not math.isnan(value := number(row[at])):
                    numbers[line] = value
            except ValueError:
                words[line] = row[at].casefold()
        if name in _NUMBERS or len(words) <= len(numbers):
            for line, word in words.items():
                tell(f"Line {line}: its {name} is not a number, and counts as missing: {word[:40]}")
        elif len(kinds := sorted({*words.values()})) == 2 and not numbers:
            name, numbers = f"{name} is {kinds[1]}", {line: float(word == kinds[1]) for line, word in words.items()}
        else:
            tell(f"The column {table.head[at]} is not used, since it holds neither numbers nor one of two words.")
            continue
        for line, value in numbers.items():
            values[line][name] = value
    return values
