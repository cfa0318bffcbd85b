"""How a sheet names a visit: by a patient's ID and a date."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date

from scolionode.research.sheets.table import TableError, words_of

_PATIENT = re.compile(r"(patient|pat|pt|subject|participant)(id|no|nr|num|number|code)?|mrn|medicalrecord(number|no)")
_OF_VISIT = r"(study|exam|examination|visit|xray|radiograph|film|image|imaging|scan|acquisition)"
_DATE = re.compile(rf"{_OF_VISIT}date|date(of)?{_OF_VISIT}|date")
_FORMAT_HINT = re.compile(r"dd|mm|yy|yyyy")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ORDERS = {"dmy": "day", "mdy": "month", "ymd": "year"}
_CLUTTER = re.compile(r"[t ,]+\d\d?:\d\d.*|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b")


def patient_columns(head: Sequence[str]) -> list[int]:
    """Beside `Patient ID`, a bare `Patient` holds the name. A bare `ID` counts only when nothing else does."""
    names = ["".join(words_of(name)) for name in head]
    found = [at for at, name in enumerate(names) if _PATIENT.fullmatch(name)]
    bare = [at for at, name in enumerate(names) if name == "id"]
    return [at for at in found if names[at] != "patient"] or found or bare


def date_columns(head: Sequence[str]) -> list[int]:
    """Beside `Study date`, a bare `Date` may be that of the reading."""
    names = ["".join(word for word in words_of(name) if not _FORMAT_HINT.fullmatch(word)) for name in head]
    found = [at for at, name in enumerate(names) if _DATE.fullmatch(name)]
    return [at for at in found if names[at] != "date"] or found


def loose_id(typed: str) -> str:
    """A spreadsheet drops a number's leading zeros and may group its digits. Two IDs can then be ambiguous."""
    # An apostrophe keeps a spreadsheet from reading a cell as a number or a formula.
    typed = typed.removeprefix("'")
    if re.fullmatch(r"\d{1,3}([ ,.]\d{3})+", typed):
        typed = re.sub(r"\D", "", typed)
    return (found[1] if (found := re.fullmatch(r"0*(\d+)(\.0)?", typed)) else typed).casefold()


def read_dates(cells: Mapping[int, str], order: str | None, tell: Callable[[str], None]) -> dict[int, date | None]:
    """A column's dates by their lines, with None for a cell that is no date. `order` is such as `dmy`.

    Without it, a date that can be read two ways is read in the only order that fits the whole column.
    Raises `TableError` when there is no such order.
    """
    readings = {line: _readings(cell) for line, cell in cells.items()}
    fitting = [order] if order else [each for each in _ORDERS if all(each in r for r in readings.values() if r)]
    dates, told = {}, bool(order)
    for line, reading in readings.items():
        possible = {reading.get(each) for each in fitting} or set(reading.values())
        if len(possible) > 1:
            ways = " or ".join(sorted(map(str, possible)))
            raise TableError(
                f"line {line}: the date {cells[line]} is ambiguous, since it could be {ways}; "
                "write the date as 2024-03-01, or give --date-order dmy, mdy or ymd"
            )
        if len(set(reading.values())) > 1 and not told:
            told = True
            tell(f"Dates such as {cells[line]} are read with the {_ORDERS[fitting[0]]} first, as the others show.")
        dates[line] = next(iter(possible), None)
    return dates


def no_date(cell: str) -> str:
    """Why a cell gave none."""
    if re.fullmatch(r"\d{5}([.,]\d+)?", cell):
        return f"{cell} is a spreadsheet's count of days; format the column as dates"
    return f"there is no such date as {cell[:40]}; write it as 2024-03-01" if cell else "it has no date"


def _readings(cell: str) -> dict[str, date]:
    """The date in each order that gives one. A date that starts with its whole year, or names its month, fits all."""
    bare = re.sub(r"^'?(\d{4})(\d\d)(\d\d)(?:[t ]?\d{6}\S*)?$", r"\1-\2-\3", _CLUTTER.sub("", cell.lower()).strip())
    parts = re.findall(r"\d+|[^\W\d]+", bare)
    if len(parts) != 3:
        return {}
    found = {order: day for order in _ORDERS if (day := _date(*(parts[order.index(part)] for part in "ymd")))}
    if (len(parts[0]) == 4 and parts[0].isdigit()) or not all(map(str.isdigit, parts)):
        return dict.fromkeys(_ORDERS, next(iter(found.values()))) if found else {}
    return found


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    try:
        full = int(year) if len(year) == 4 else int(year) + (2000 if int(year) <= date.today().year % 100 else 1900)
        return date(full, int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1, int(day))
    except (ValueError, OverflowError):
        return None
