"""Which film or study each row of the readings is about. A row that could mean two is listed, never guessed."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scolionode.research.agreement.readings import Reading
from scolionode.research.batch.survey import Entry, Group, studies_of


@dataclass(frozen=True)
class Case:
    films: Group
    """The one film that a row names, or all of the study that it names."""
    label: str
    values: dict[str, dict[str, float]]
    """By measurement, then by reader."""


@dataclass(frozen=True)
class LeftOut:
    line: int
    key: str
    kind: Literal["unmatched", "ambiguous", "unusable"]
    reason: str


def match(rows: Sequence[Reading], entries: Sequence[Entry]) -> tuple[list[Case], list[LeftOut]]:
    index, cases, left_out = _Index(entries), [], []
    claims: dict[Group, list[Reading]] = defaultdict(list)
    for row in rows:
        found = LeftOut(row.line, row.label, "unusable", row.problem) if row.problem else index.find(row)
        if isinstance(found, LeftOut):
            left_out.append(found)
        else:
            claims[found].append(row)
    for films, claiming in claims.items():
        if values := _merged(claiming):
            cases.append(Case(films, claiming[0].label, values))
        else:
            reason = f"Lines {', '.join(str(row.line) for row in claiming)} give different readings of the same film."
            left_out += [LeftOut(row.line, row.label, "ambiguous", reason) for row in claiming]
    return cases, sorted(left_out, key=lambda each: each.line)


def _merged(rows: Sequence[Reading]) -> dict[str, dict[str, float]] | None:
    """None if one reader has two values: they may be two curves, two visits or a slip."""
    merged: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows:
        for name, readers in row.values.items():
            if any(merged[name].setdefault(reader, value) != value for reader, value in readers.items()):
                return None
    return dict(merged)


class _Index:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._files: dict[str, list[tuple[list[str], Entry]]] = defaultdict(list)
        self._studies: dict[tuple[str, str], set[Group]] = defaultdict(set)
        for study in studies_of(entries):
            for entry in study:
                self._studies["study", entry.filing.study_uid if entry.filing else ""].add(study)
                self._studies["accession", _accession(entry.accession)].add(study)
                path = Path(os.path.abspath(entry.input.source))  # noqa: PTH100 - a link keeps its own name
                named = [path, *(parent for parent in path.parents if parent.suffix.lower() == ".zip")]
                # The end of a UID is no suffix.
                named += [path.with_suffix("")] * (not path.suffix[1:].isdigit())
                for parts in map(_parts, dict.fromkeys(map(str, named))):
                    self._files[parts[-1]].append((parts, entry))

    def find(self, row: Reading) -> Group | LeftOut:
        """Every key of the row that names something must allow the answer."""
        files = [named for kind, key in row.keys if kind in ("file", "any") and (named := self._named(key))]
        studies = [found for kind, key in row.keys if kind != "file" and (found := self._numbered(kind, key))]
        if not (files or studies):
            return LeftOut(row.line, row.label, "unmatched", _why_unmatched(row))
        allowed = set.intersection(*studies) if studies else set()
        if files:
            members = {entry for study in allowed for entry in study}
            allowed = {(entry,) for entry in set.intersection(*files) if entry in members or not studies}
        if len(allowed) == 1:
            return allowed.pop()
        many = f"It could mean any of {len(allowed)} {'files; add the folder' if files else 'studies'}."
        return LeftOut(row.line, row.label, "ambiguous", many if allowed else "Its columns name different films.")

    def _named(self, key: str) -> set[Entry]:
        """A full path from another machine need only agree from the folder that was given."""
        wanted, full = _parts(key), re.match(r"[/\\]|[A-Za-z]:", key)
        found = set()
        for parts, entry in self._files.get(wanted[-1], ()) if wanted else ():
            depth = min(len(wanted), len(entry.input.name.parts) + 1) if full else len(wanted)
            if parts[-depth:] == wanted[-depth:]:
                found.add(entry)
        return found

    def _numbered(self, kind: str, key: str) -> set[Group]:
        by_uid = self._studies.get(("study", key), set()) if kind != "accession" else set()
        return by_uid | (self._studies.get(("accession", _accession(key)), set()) if kind != "study" else set())


def _parts(path: str) -> list[str]:
    folded = " ".join(unicodedata.normalize("NFC", path).casefold().split())
    return [part for part in re.split(r"[/\\]", folded) if part not in ("", ".")]


def _accession(key: str) -> str:
    """A spreadsheet drops a number's leading zeros and may group its digits. Two studies can then be ambiguous."""
    if re.fullmatch(r"\d{1,3}([ ,.]\d{3})+", key):
        key = re.sub(r"\D", "", key)
    return (found[1] if (found := re.fullmatch(r"0*(\d+)(\.0)?", key)) else key).casefold()


def _why_unmatched(row: Reading) -> str:
    if not row.keys:
        return "It names no film."
    if any(re.fullmatch(r"\d[.,]?\d*E\+\d+", key, re.IGNORECASE) for _, key in row.keys):
        return "The spreadsheet has rounded this number; format the column as text, and enter it again."
    return "No film was found for it."
