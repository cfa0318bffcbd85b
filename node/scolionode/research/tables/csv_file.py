"""CSV files that are safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


class CsvFile:
    """It is made with its first rows, and closed after each, so that an interrupted run keeps what it measured."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self.path, self._columns, self._made = path, columns, False

    def add(self, rows: Iterable[Mapping[str, object]]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # Without the byte order mark, Excel does not read UTF-8.
        with self.path.open("a" if self._made else "x", encoding="utf-8-sig", newline="") as file:
            if not self._made:
                csv.writer(file).writerow(self._columns)
            self._made = True
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerows([_cell(row.get(column)) for column in self._columns] for row in rows)


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe.

    So does text after a semicolon, where a spreadsheet set for another locale starts a new cell.
    """
    if not isinstance(value, str):
        return value
    if not value.isprintable():
        value = "".join(letter if letter.isprintable() else " " for letter in value)
    parts = value.split(";")
    return ";".join("'" * part.lstrip(' "').startswith(("=", "+", "-", "@")) + part for part in parts)
