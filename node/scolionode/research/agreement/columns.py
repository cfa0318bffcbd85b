"""Which columns of a site's readings name the film, and which hold what."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from scolionode.research.agreement.quantities import BY_SIZE, COBB, CURVES, LUMBAR, PROXIMAL, QUANTITIES, THORACIC
from scolionode.research.sheets.table import Table, TableError, words_of
from scolionode.research.sheets.visit_keys import date_columns, patient_columns

KeyKind = Literal["file", "accession", "study", "any"]

_KEYS: dict[KeyKind, str] = {
    "file": r"(dicom|image)?(file|image|film|source|path)(name|path|id)?",
    "accession": r"acc(ession)?(number|num|nr|no|id)?",
    "study": r"study(instance)?uid",
}
_READERS = "reader|rater|observer|radiologist"
_BARE_ANGLE = re.compile(rf"(angle|reading|{_READERS})+(\d+|[a-z])?(deg(rees)?)?")
_NAMED_READER = re.compile(rf"\b(reading|r|obs|{_READERS}) \w+")
_NUMBERED = re.compile(r"\b(\d+|i{1,3}|iv|first|second|third)\b")
_REGIONS = {
    LUMBAR: re.compile(r"\b(thoraco ?lumbar|lumbar|tl l|tll|tl)\b"),
    PROXIMAL: re.compile(r"\b((proximal|upper|high) thoracic|proximal|pt)\b"),
    THORACIC: re.compile(r"\b(thoracic|mt)\b"),
}
_OF_ANY_CURVE = {"cobb", "angle", "curve", "main", "deg", "degrees", "or"}
_NO_ANGLE = {
    *("date", "level", "levels", "side", "direction", "apex", "vertebra", "note", "notes", "comment", "class"),
    *("kyphosis", "lordosis"),
}
_NO_READER = {
    *("upper", "lower", "curve", "minor", "secondary", "pre", "post", "preop", "postop", "prior", "previous"),
    *("baseline", "follow", "visit", "brace", "bending", "supine", "sagittal", "lateral", "mean", "average"),
    *("diff", "difference", "change", "ai", "model"),
}
"""Beside another column of the same curve, one with such a word is not a second reader of the same angle."""


@dataclass(frozen=True)
class Hints:
    """What the user says of a sheet. The first four are headings that would not be recognised."""

    key: str | None = None
    patient: str | None = None
    date: str | None = None
    cobb: Sequence[str] = ()
    numbered: Literal["readers", "curves"] | None = None
    date_order: str | None = None


@dataclass(frozen=True)
class Column:
    at: int
    heading: str
    quantity: str
    reader: str
    by_size: bool = False
    """It is one of a reader's numbered curves, so each row's values say which is the largest."""


@dataclass(frozen=True)
class Columns:
    keys: dict[int, KeyKind]
    patient: int | None
    date: int | None
    reader: int | None
    measured: list[Column]


def is_head(head: list[str], hints: Hints) -> bool:
    return bool((_keys(head, hints.key) or all(_visit_columns(head, hints))) and _measured(head, hints.cobb))


def columns_of(table: Table, hints: Hints) -> Columns:
    """Raises `TableError` when they could be read two ways."""
    head, keys = table.head, _keys(table.head, hints.key)
    measured = [
        each for each in _measured(head, hints.cobb) if any(re.match(r"\W*\d", row[each.at]) for _, row in table.rows)
    ]
    if missing := [name for name in hints.cobb if words_of(name) not in (words_of(each.heading) for each in measured)]:
        raise TableError(f"no column named {missing[0]} holds a number")
    if not any(each.quantity in CURVES for each in measured):
        raise TableError("no column holds a Cobb angle as a number; give its name with --cobb")
    if twice := [each.heading for each in measured if head.count(each.heading) > 1]:
        raise TableError(f"two columns are named {twice[0]}; give each its own name")
    if not hints.cobb:
        measured = _settle_numbered(measured, hints.numbered)
        _check_readers(measured)
    patients, dates = _visit_columns(head, hints)
    for found, option, named in ((patients, "--patient", hints.patient), (dates, "--date", hints.date)):
        if named and not found:
            raise TableError(f"no column is named {named}")
        if len(found) > 1 and not keys:
            raise TableError(
                f"both {head[found[0]]} and {head[found[1]]} could name the visit; choose one with {option}"
            )
    reader = next((at for at, name in enumerate(head) if re.fullmatch(f"({_READERS})(name|id)?", _run(name))), None)
    patient, date = (found[0] if len(found) == 1 else None for found in (patients, dates))
    return Columns(keys, patient, date, reader, measured)


def _run(heading: str) -> str:
    return "".join(words_of(heading))


def _named(head: list[str], heading: str) -> list[int]:
    return [at for at, name in enumerate(head) if _run(name) == _run(heading)]


def _keys(head: list[str], named: str | None) -> dict[int, KeyKind]:
    if named:
        return dict.fromkeys(_named(head, named), "any")
    return {at: kind for at, name in enumerate(head) for kind, form in _KEYS.items() if re.fullmatch(form, _run(name))}


def _visit_columns(head: list[str], hints: Hints) -> tuple[list[int], list[int]]:
    patients = _named(head, hints.patient) if hints.patient else patient_columns(head)
    return patients, _named(head, hints.date) if hints.date else date_columns(head)


def _measured(head: list[str], cobb: Sequence[str]) -> list[Column]:
    """With `cobb`, those columns alone hold Cobb angles, and they are readings of the largest."""
    others, found = [name for name in QUANTITIES if name not in CURVES], []
    for at, heading in enumerate(head):
        words = words_of(heading)
        named = [name for name in others if f" {' '.join(words_of(name))} " in f" {' '.join(words)} "]
        if words in map(words_of, cobb):
            found.append(Column(at, heading, COBB, heading))
        elif named:
            found.append(Column(at, heading, max(named, key=len), heading))
        elif not cobb and not _NO_ANGLE & {*words} and (column := _of_curve(at, heading, " ".join(words))):
            found.append(column)
    return found


def _of_curve(at: int, heading: str, words: str) -> Column | None:
    """A bare `Reader` holds a name, and `Reader 2` an angle."""
    if region := next((name for name, form in _REGIONS.items() if form.search(words)), None):
        rest = " ".join(word for word in _REGIONS[region].sub("", words).split() if word not in _OF_ANY_CURVE)
        holds_angle = "cobb" in words or not _NAMED_READER.sub("", rest).strip()
        return Column(at, heading, region, rest or "Reader") if holds_angle else None
    bare = _BARE_ANGLE.fullmatch(run := words.replace(" ", "")) and not re.fullmatch(_READERS, run)
    return Column(at, heading, COBB, heading) if "cobb" in words or bare else None


def _settle_numbered(measured: list[Column], answer: str | None) -> list[Column]:
    """`Cobb 1` and `Cobb 2` are as often two curves as two readers."""
    alike = defaultdict(list)
    for each in (each for each in measured if each.quantity == COBB):
        words = " ".join(words_of(each.heading))
        reader = found[0] if (found := _NAMED_READER.search(words)) else ""
        rest = _NUMBERED.sub("", words.replace(reader, "")).split()
        alike[" ".join(word for word in rest if word not in (*_OF_ANY_CURVE, "st", "nd", "rd", "th")), reader].append(
            each
        )
    numbered = {
        each: " ".join(filter(None, key)) for key, columns in alike.items() if len(columns) > 1 for each in columns
    }
    if numbered and not answer:
        names = ", ".join(each.heading for each in numbered)
        raise TableError(
            f"are {names} several curves, or several readers of one curve? Say so with --numbered curves or "
            "--numbered readers, or name the largest curve's columns with --cobb"
        )
    if answer != "curves":
        return measured
    if max(map(len, alike.values()), default=0) > len(BY_SIZE):
        raise TableError(f"it has columns for more than {len(BY_SIZE)} curves")
    return [
        Column(each.at, each.heading, COBB, numbered[each] or "Reader", by_size=True) if each in numbered else each
        for each in measured
    ]


def _check_readers(measured: Sequence[Column]) -> None:
    for quantity in CURVES:
        columns = [each for each in measured if each.quantity == quantity]
        readers = {each.reader for each in columns}
        if len(readers) > 1 and any(_NO_READER & {*words_of(reader)} for reader in readers):
            names = " and ".join(each.heading for each in columns)
            raise TableError(f"{names} may not be readings of one angle; name the major curve's columns with --cobb")
