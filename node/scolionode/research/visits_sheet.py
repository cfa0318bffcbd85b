"""Patients' visits, from a table with a row for each visit or from the CSV that `scolionode report` writes."""

import math
import re
from collections import defaultdict
from datetime import date
from pathlib import Path

import numpy as np

from scolionode.research.spreadsheets import Table, TableError, number, read_table, words_of
from scoliotrain.errors import TrainingError

Visits = dict[date, dict[str, float]]
"""One patient's measurements by day; a missing one is NaN."""

_NEEDED = ("patient", "date", "cobb", "vwi")
_MEASURED: tuple[str, ...] = ("vwi", "cobb", "risser")
_OF_REPORT = {"patient_id", "study_date", "main_film", "measurement", "value"}
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.] ?(\d\d?)[-/.] ?(\d\d?)|(\d\d)(\d\d))(?:[T ].*)?")


def read_visits(path: Path) -> list[Visits]:
    """Raises `TrainingError`."""
    try:
        table = read_table(path, lambda head: set(head) >= _OF_REPORT or len({*_names(head)} & {*_NEEDED}) > 1)
        if table and set(table.head) >= _OF_REPORT:
            return _reported(table)
        return _typed(table or Table([], []))
    except TableError as error:
        raise TrainingError(f"{path}: {error}") from None


def _names(head: list[str]) -> list[str]:
    """A unit may follow a name."""
    return [" ".join(word for word in words_of(name) if word not in ("deg", "degrees")) for name in head]


def _typed(table: Table) -> list[Visits]:
    head = _names(table.head)
    if wrong := [name for name in _NEEDED if head.count(name) != 1]:
        raise TableError(f"it needs one column named {wrong[0]}; its first row must name {', '.join(_NEEDED)}")
    patients: dict[str, Visits] = defaultdict(dict)
    for line, row in table.rows:
        cells = dict(zip(head, row, strict=True))
        if not cells["patient"]:
            raise TableError(f"line {line}: it names no patient")
        values = {name: _number(line, name, cells[name]) for name in _MEASURED if name in head}
        earlier = patients[cells["patient"].casefold()].setdefault(_day(line, cells["date"]), values)
        if not np.array_equal(list(earlier.values()), list(values.values()), equal_nan=True):
            raise TableError(
                f"line {line}: this patient has other values on the same day; give one row, of the major curve"
            )
    return list(patients.values())


def _reported(table: Table) -> list[Visits]:
    """The major curve of each study's main film, if that is a plain standing one. Of one day's, the first counts."""
    patients: dict[tuple[str, ...], Visits] = defaultdict(dict)
    films: dict[tuple[object, ...], str] = {}
    for line, row in table.rows:
        cells = defaultdict(str, zip(table.head, row, strict=True))
        main, major, at_least = (cells[name].lower() in ("1", "true") for name in ("main_film", "major", "at_least"))
        name = {"max-cobb": "cobb", "vwi": "vwi" * major}.get(cells["measurement"])
        plain = cells["posture"] in ("", "standing") and not cells["conditions"]
        if name and main and plain and not at_least and cells["patient_id"] and cells["study_date"]:
            patient = cells["patient_id"], cells["patient_issuer"], cells["birth_date"]
            day = _day(line, cells["study_date"])
            if films.setdefault((patient, day), cells["source"]) == cells["source"]:
                visit = patients[patient].setdefault(day, {"vwi": math.nan, "cobb": math.nan})
                visit[name] = _number(line, name, cells["value"])
    return list(patients.values())


def _day(line: int, cell: str) -> date:
    found = _YEAR_FIRST.fullmatch(cell)
    if not found:
        raise TableError(
            f"line {line}: write the date as 2024-03-01 or 20240301, since day and month are ambiguous otherwise"
        )
    try:
        return date(*(int(part) for part in found.groups() if part))
    except ValueError:
        raise TableError(f"line {line}: there is no such date as {cell}; write year, month and day") from None


def _number(line: int, name: str, cell: str) -> float:
    try:
        value = number(cell)
    except ValueError:
        raise TableError(f"line {line}: its {name} is not a number") from None
    if value < 0 or value > 180:
        raise TableError(f"line {line}: its {name} is not between 0 and 180")
    return value
