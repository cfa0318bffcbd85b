"""A site's readings: what each row names, and its numbers."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from scolionode.research.agreement.columns import Column, Columns, Hints, KeyKind, columns_of, is_head
from scolionode.research.agreement.quantities import BY_SIZE, COBB, CURVES, LUMBAR, THORACIC
from scolionode.research.sheets.table import TableError, number, read_table
from scolionode.research.sheets.visit_keys import no_date, read_dates

_LONGEST_LABEL = 300


@dataclass(frozen=True)
class ReadingsRow:
    line: int
    keys: tuple[tuple[KeyKind, str], ...]
    patient: str
    day: date | None
    """With `patient`, it names the study of a row that has no `keys`."""
    values: dict[str, dict[str, float]]
    """By quantity, then by reader."""
    bad_cells: tuple[str, ...] = ()
    """A sentence for each cell that is left out."""
    problem: str | None = None
    """Why the whole row is."""

    @property
    def label(self) -> str:
        named = [key for _, key in self.keys] or [str(each) for each in (self.patient, self.day) if each]
        return ", ".join(named)[:_LONGEST_LABEL]


@dataclass(frozen=True)
class Readings:
    rows: list[ReadingsRow]
    columns: dict[str, list[str]]
    """The headings that were read for each quantity."""
    largest_among: tuple[str, ...]
    """The regions that the largest angle is taken from, when no column gives it."""


def read_readings(path: Path, hints: Hints, tell: Callable[[str], None]) -> Readings:
    """Raises `TableError`."""
    table = read_table(path, lambda head: is_head(head, hints))
    if table is None:
        raise TableError(
            "found no row that names a column for the film (file, accession, study UID, or patient ID and date) and "
            "one for the Cobb angle (cobb); rename them, or give their names with --key, or --patient and --date, "
            "and --cobb"
        )
    columns, dates = columns_of(table, hints), {}
    if columns.patient is not None and columns.date is not None:
        unkeyed = {line: row[columns.date] for line, row in table.rows if not any(row[at] for at in columns.keys)}
        dates = read_dates(unkeyed, hints.date_order, tell)
    headings = defaultdict(list)
    for column in columns.measured:
        headings[column.quantity].append(column.heading)
    regions = tuple(name for name in headings if name in CURVES)
    largest_among = regions if COBB not in regions and {THORACIC, LUMBAR} <= {*regions} else ()
    if largest_among:
        headings[COBB] = [heading for name in regions for heading in headings[name]]
    rows = [_reading(line, cells, columns, dates, largest_among) for line, cells in table.rows]
    return Readings(rows, dict(headings), largest_among)


def _reading(
    line: int, cells: list[str], columns: Columns, dates: Mapping[int, date | None], largest_among: Sequence[str]
) -> ReadingsRow:
    # An apostrophe keeps a spreadsheet from reading a cell as a number or a formula.
    keys = tuple((kind, cells[at].removeprefix("'")) for at, kind in columns.keys.items() if cells[at])
    patient, who = ("" if at is None else cells[at] for at in (columns.patient, columns.reader))
    read: dict[tuple[str, str], list[float | None]] = defaultdict(list)
    bad_cells = []
    for column in columns.measured:
        reader = f"{column.reader} {who[:40]}".strip()
        try:
            value = _value(column, cells[column.at])
        except ValueError as error:
            bad_cells.append(f"Its {column.heading} is {error}: {cells[column.at][:40]}")
            value = None
        if value is None or not math.isnan(value):
            for quantity in {column.quantity, COBB if column.quantity in largest_among else column.quantity}:
                read[quantity, reader].append(value)
    by_size = any(column.by_size for column in columns.measured)
    values: dict[str, dict[str, float]] = defaultdict(dict)
    for (quantity, reader), found in read.items():
        # Beside a bad cell, nobody knows which of this reader's curves is the largest.
        if len(good := sorted((each for each in found if each is not None), reverse=True)) == len(found):
            for name, each in zip(BY_SIZE if by_size and quantity == COBB else [quantity], good, strict=False):
                values[name][reader] = each
    problem = None if values else next(iter(bad_cells), "It holds no reading.")
    if patient and line in dates and not dates[line] and columns.date is not None:
        problem = f"It names no study, since {no_date(cells[columns.date])}."
    return ReadingsRow(line, keys, patient, dates.get(line), dict(values), tuple(bad_cells), problem)


def _value(column: Column, cell: str) -> float:
    """NaN for an empty cell. Raises `ValueError`."""
    try:
        value = number(cell)
    except ValueError:
        raise ValueError("not one number") from None
    if column.quantity in CURVES and (value < 0 or value > 180):
        raise ValueError("not between 0 and 180")
    return value
