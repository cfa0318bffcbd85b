"""A table in a CSV or XLSX file, as people save and type one."""

import csv
import io
import math
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import charset_normalizer

_MAX_BYTES = 256 * 2**20
"""Of a file, and of a workbook once unpacked."""
_TITLE_ROWS = 30
_ABSENT = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "none")
_NUMBER = re.compile(r"'?([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?(?:[°%]|deg(?:rees?)?\.?|mm)?")

NumberedRow = tuple[int, list[str]]
"""The number of a line or of a sheet's row, and its cells."""
Cells = defaultdict[str, str]
"""A row by its headings. A column that the table lacks is empty."""


class TableError(Exception):
    """The message is one line, to follow the file's name, and names the cure."""


@dataclass(frozen=True)
class Table:
    head: list[str]
    rows: list[NumberedRow]
    """Without empty rows. Each has as many cells as `head`."""

    def records(self) -> Iterator[tuple[int, Cells]]:
        return ((line, defaultdict(str, zip(self.head, row, strict=True))) for line, row in self.rows)


def read_table(path: Path, is_head: Callable[[list[str]], bool]) -> Table | None:
    """The table under the first row that `is_head` accepts, or None. Raises `TableError`.

    Every cell is trimmed text, in which each run of spaces of any kind is one plain space.
    """
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    _check_size(len(content))
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise TableError("this is an old XLS file, or has a password; save it as XLSX or CSV")
    if content.startswith(b"PK\x03\x04"):
        tables = [table for sheet in _sheets(content) if (table := _table(sheet, is_head))]
        if len(tables) > 1:
            raise TableError("several sheets hold such a table; keep one")
        return next(iter(tables), None)
    text = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    return next(filter(None, (_table(_lines(str(text), mark), is_head) for mark in "\t;,|")), None)


def number(cell: str) -> float:
    """With a decimal point or comma, and with or without its unit; NaN for an empty cell. Raises `ValueError`."""
    if cell.lower() in _ABSENT:
        return math.nan
    typed = unicodedata.normalize("NFKC", re.sub("[º˚]", "°", cell)).lower()
    if not (found := _NUMBER.fullmatch(re.sub("[\N{MINUS SIGN}\N{EN DASH}]", "-", typed))):
        raise ValueError("not a number")
    return float(found[1].replace(",", "."))


def is_yes(cell: str) -> bool:
    """A spreadsheet may have turned our 1 into TRUE or 1.0."""
    return cell.lower() in ("1", "1.0", "true")


def words_of(heading: str) -> list[str]:
    """`CobbAngle_2 (°)` is cobb, angle, 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower().replace("º", ""))


def _table(rows: Iterable[tuple[int, Sequence[object]]], is_head: Callable[[list[str]], bool]) -> Table | None:
    filled = ((line, cells) for line, row in rows if any(cells := list(map(_text, row))))
    head = None
    # Quotes are only wrong once the delimiter is known to be right.
    with suppress(TableError):
        head = next((cells for _, (_, cells) in zip(range(_TITLE_ROWS), filled, strict=False) if is_head(cells)), None)
    if head is None:
        return None
    table = Table(head, [])
    for line, cells in filled:
        if any(cells[len(head) :]):
            raise TableError(f"line {line}: it has more cells than the row of names; is a decimal comma not quoted?")
        if cells != head:
            table.rows.append((line, (cells + [""] * len(head))[: len(head)]))
    return table


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, str) and value.isascii() and value.isprintable():
        return " ".join(value.split())
    visible = re.sub("[\u200b-\u200f\u202a-\u202e\u2060\ufeff\x00\x1a]", "", "" if value is None else str(value))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def _lines(text: str, delimiter: str) -> Iterator[NumberedRow]:
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise TableError(f"line {line}: a quotation mark is not closed, or has text after it") from None


def _sheets(content: bytes) -> list[list[tuple[int, Sequence[object]]]]:
    import openpyxl

    try:
        _check_size(sum(entry.file_size for entry in ZipFile(io.BytesIO(content)).infolist()))
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book,
        ):
            shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for sheet in shown:
                # Some programs state a sheet's size wrongly.
                sheet.reset_dimensions()
            return [list(enumerate(sheet.values, 1)) for sheet in shown]
    except TableError:
        raise
    except Exception:  # A damaged workbook raises errors of many types.
        raise TableError("this is no XLSX workbook, or it is damaged; save it as XLSX or CSV") from None


def _check_size(size: int) -> None:
    if size > _MAX_BYTES:
        raise TableError(f"it is larger than the limit of {_MAX_BYTES >> 20} MB")
