"""A curve at a visit, and the cells that every table of visits has."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from scolionode.research.sheets.table import Cells, Table, TableError, number, words_of
from scolionode.research.sheets.visit_keys import date_columns, no_date, patient_columns, read_dates

Tell = Callable[[str], None]
Days = dict[int, tuple[int | None, str]]
"""The `day` and the `when` of each line."""

_HEADINGS = {
    **dict.fromkeys(("cobb angle", "max cobb", "major cobb"), "cobb"),
    **dict.fromkeys(("risser grade", "risser sign", "risser score", "risser stage"), "risser"),
    # Beside a more exact heading.
    "patient": "name",
    "date": "other date",
}


@dataclass(frozen=True)
class CurveAtVisit:
    patient: tuple[str, ...]
    """The ID, and what tells apart those who share it."""
    day: int | None
    """Days since some day that is the same for all of this patient's visits."""
    when: str
    """The date, or in a pseudonymised table the day."""
    curve: str = ""
    values: dict[str, float] = field(default_factory=dict)
    """`cobb`, `vwi`, `age` and any further ones. One that is not known is absent."""
    left_out: str = ""
    """The code of the reason why this visit cannot be used."""


def names_of(head: Sequence[str]) -> list[str]:
    """Headings in plain words, without their units."""
    bare = (" ".join(word for word in words_of(name) if word not in ("deg", "degrees", "years")) for name in head)
    keys = dict.fromkeys(patient_columns(head), "patient") | dict.fromkeys(date_columns(head), "date")
    return [keys.get(at) or _HEADINGS.get(name, name) for at, name in enumerate(bare)]


def days_of(table: Table, order: str | None, tell: Tell, *, needed: bool) -> Days:
    """From the column of dates, or else from that named `day`. Raises `TableError`."""
    names = names_of(table.head)
    cells = {line: row[names.index("date" if "date" in names else "day")] for line, row in table.rows}
    if "date" not in names:
        return {line: _counted_day(line, cell) for line, cell in cells.items()}
    dates = read_dates(cells, order, tell)
    if wrong := [line for line, day in dates.items() if not day and (needed or cells[line])]:
        raise TableError(f"line {wrong[0]}: {no_date(cells[wrong[0]])}")
    return {line: (day.toordinal(), str(day)) if day else (None, "") for line, day in dates.items()}


def _counted_day(line: int, cell: str) -> tuple[int | None, str]:
    """Days are whole, so a mark before three digits only groups them."""
    day = number_in(line, "day", re.sub(r"(?<=\d)[ ,.](?=\d{3}\b)", "", cell))
    return (int(day), f"day {day:.0f}") if math.isfinite(day) else (None, "")


def numbers_in(line: int, cells: Cells, **columns: str) -> dict[str, float]:
    """Those that are not empty, under the keywords' names."""
    found = {name: number_in(line, column, cells[column]) for name, column in columns.items()}
    return {name: value for name, value in found.items() if not math.isnan(value)}


def number_in(line: int, column: str, cell: str) -> float:
    try:
        return number(cell)
    except ValueError:
        raise TableError(f"line {line}: its {column} is not a number") from None
