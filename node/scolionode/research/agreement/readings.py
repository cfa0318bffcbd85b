"""A site's readings: which columns hold what, and the numbers of each row."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scolio.measurements.catalogue import film_definitions
from scolionode.research.spreadsheets import Table, TableError, number, read_table, words_of

COBB = "max-cobb"
KeyKind = Literal["file", "accession", "study", "any"]

_KEYS: dict[KeyKind, str] = {
    "file": r"(dicom|image)?(file|image|film|source|path)(name|path|id)?",
    "accession": r"acc(ession)?(number|num|nr|no|id)?",
    "study": r"study(instance)?uid",
}
_READERS = "reader|rater|observer|radiologist"
_BARE_ANGLE = re.compile(rf"(angle|reading|{_READERS})+(\d+|[a-z])?(deg(rees)?)?")
_NO_ANGLE = {"date", "level", "levels", "side", "direction", "apex", "vertebra", "note", "notes", "comment", "class"}
_NO_READER = {
    *("thoracic", "lumbar", "thoracolumbar", "proximal", "upper", "lower", "pt", "mt", "tl", "curve", "minor"),
    *("secondary", "pre", "post", "preop", "postop", "prior", "previous", "baseline", "follow", "visit", "brace"),
    *("bending", "supine", "sagittal", "lateral", "mean", "average", "diff", "difference", "change", "ai", "model"),
}
"""Beside another Cobb column, one with such a word is not a second reader of the same angle."""


@dataclass(frozen=True)
class Reading:
    line: int
    keys: tuple[tuple[KeyKind, str], ...]
    values: dict[str, dict[str, float]]
    """By measurement, then by reader."""
    problem: str | None = None

    @property
    def label(self) -> str:
        return ", ".join(key for _, key in self.keys)


@dataclass(frozen=True)
class Readings:
    rows: list[Reading]
    columns: dict[str, list[str]]
    """The headings that were read for each measurement."""


def read_readings(path: Path, key: str | None = None, cobb: Sequence[str] = ()) -> Readings:
    """`key` and `cobb` name columns that would not be found by their headings. Raises `TableError`."""
    table = read_table(path, lambda head: bool(_keys(head, key) and _measured(head, cobb)))
    if table is None:
        raise TableError(
            "found no row that names a column for the film (file, accession or study UID) and one for the Cobb "
            "angle (cobb); rename them, or give their names with --key and --cobb"
        )
    columns = {at: name for at, name in _measured(table.head, cobb).items() if _holds_numbers(table, at)}
    headings = {name: [table.head[at] for at in columns if columns[at] == name] for name in columns.values()}
    if missing := [name for name in cobb if words_of(name) not in map(words_of, headings.get(COBB, ()))]:
        raise TableError(f"no column named {missing[0]} holds a number")
    if COBB not in headings:
        raise TableError("no column holds a Cobb angle as a number; give its name with --cobb")
    if not cobb and len(headings[COBB]) > 1 and any(_NO_READER & {*words_of(name)} for name in headings[COBB]):
        names = " and ".join(headings[COBB])
        raise TableError(f"{names} may not be readings of one angle; name the major curve's columns with --cobb")
    if twice := [name for name in headings[COBB] if table.head.count(name) > 1]:
        raise TableError(f"two columns are named {twice[0]}; give each reader's its own name")
    keys = _keys(table.head, key)
    reader = next((at for at, name in enumerate(table.head) if re.fullmatch(f"({_READERS})(name|id)?", _run(name))), -1)
    return Readings([_reading(line, cells, table.head, keys, columns, reader) for line, cells in table.rows], headings)


def _run(heading: str) -> str:
    return "".join(words_of(heading))


def _keys(head: list[str], named: str | None) -> dict[int, KeyKind]:
    if named:
        return {at: "any" for at, name in enumerate(head) if _run(name) == _run(named)}
    return {at: kind for at, name in enumerate(head) for kind, form in _KEYS.items() if re.fullmatch(form, _run(name))}


def _measured(head: list[str], cobb: Sequence[str]) -> dict[int, str]:
    others = [each.name for each in film_definitions() if each.of_film and each.name != COBB]
    found = {}
    for at, heading in enumerate(head):
        words = words_of(heading)
        other = next((name for name in others if f" {' '.join(words_of(name))} " in f" {' '.join(words)} "), None)
        if words in map(words_of, cobb) if cobb else not other and _names_cobb(words):
            found[at] = COBB
        elif other:
            found[at] = other
    return found


def _names_cobb(words: list[str]) -> bool:
    """A bare `Reader` holds a name, and `Reader 2` an angle."""
    if any("cobb" in word for word in words):
        return not _NO_ANGLE & {*words}
    return bool(_BARE_ANGLE.fullmatch("".join(words))) and not re.fullmatch(_READERS, "".join(words))


def _holds_numbers(table: Table, column: int) -> bool:
    return any(re.match(r"\W*\d", cells[column]) for _, cells in table.rows)


def _reading(
    line: int, cells: list[str], head: list[str], keys: dict[int, KeyKind], columns: dict[int, str], reader: int
) -> Reading:
    # An apostrophe keeps a spreadsheet from reading a cell as a number or a formula.
    named = tuple((kind, cells[at].removeprefix("'")) for at, kind in keys.items() if cells[at])
    values: dict[str, dict[str, float]] = {}
    for at, name in columns.items():
        try:
            value = number(cells[at])
        except ValueError:
            return Reading(line, named, {}, f"Its {head[at]} is not one number: {cells[at][:40]}")
        if name == COBB and (value < 0 or value > 180):
            return Reading(line, named, {}, f"Its {head[at]} is not between 0 and 180: {cells[at]}")
        if not math.isnan(value):
            values.setdefault(name, {})[f"{head[at]} {cells[reader] if reader >= 0 else ''}".strip()] = value
    return Reading(line, named, values, None if values else "It holds no reading.")
