"""Which film or study each row of the readings is about. A row that could mean two is listed, never guessed."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Literal

from scolio.followup.identity import contradict, real_id
from scolionode.research.agreement.columns import KeyKind
from scolionode.research.agreement.readings import ReadingsRow
from scolionode.research.batch.survey import SurveyedFile, SurveyedStudy, filing_of_study
from scolionode.research.patients import place_visits
from scolionode.research.sheets.visit_keys import loose_id

_LINES_NAMED = 4
_DEEPEST = 64
"""Folders of a path that are looked at."""

Films = tuple[int, int | None]
"""The index of a study, and that of one of its films or None for all of them."""


@dataclass(frozen=True)
class MatchedCase:
    films: SurveyedStudy
    """The one film that a row names, or all of the study that it names."""
    label: str
    patient: str
    """The same for all the cases of one patient."""
    values: dict[str, dict[str, float]]
    """By quantity, then by reader."""


@dataclass(frozen=True)
class UnusedRow:
    line: int
    key: str
    kind: Literal["unmatched", "ambiguous", "unusable"]
    reason: str


def match(rows: Sequence[ReadingsRow], studies: Sequence[SurveyedStudy]) -> tuple[list[MatchedCase], list[UnusedRow]]:
    index, patients, cases, left_out = _Index(studies), _patients(studies), [], []
    claims: dict[Films, list[ReadingsRow]] = defaultdict(list)
    for row in rows:
        found = UnusedRow(row.line, row.label, "unusable", row.problem) if row.problem else index.find(row)
        if isinstance(found, UnusedRow):
            left_out.append(found)
        else:
            claims[found[0], found[1] if len(studies[found[0]]) > 1 else None].append(row)
    for (study, film), claiming in claims.items():
        if values := _merged(claiming):
            films = studies[study] if film is None else (studies[study][film],)
            patient = patients[study] or loose_id(claiming[0].patient) or films[0].input.source
            cases.append(MatchedCase(films, claiming[0].label, patient, values))
        else:
            lines = ", ".join(str(row.line) for row in claiming[:_LINES_NAMED])
            more = f" and {len(claiming) - _LINES_NAMED} more" * (len(claiming) > _LINES_NAMED)
            reason = f"Lines {lines}{more} give different readings of the same film."
            left_out += [UnusedRow(row.line, row.label, "ambiguous", reason) for row in claiming]
    return cases, sorted(left_out, key=lambda each: each.line)


def _merged(rows: Sequence[ReadingsRow]) -> dict[str, dict[str, float]] | None:
    """None if one reader has two values: they may be two curves, two visits or a slip."""
    merged: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows:
        for name, readers in row.values.items():
            if any(merged[name].setdefault(reader, value) != value for reader, value in readers.items()):
                return None
    return dict(merged)


def _patients(studies: Sequence[SurveyedStudy]) -> list[str]:
    """Empty without a real ID. Studies that may be one patient's count as such, which can only widen an interval."""
    filings, under_id = list(map(filing_of_study, studies)), defaultdict(set)
    for filing in filings:
        under_id[real_id(filing.patient)].add(filing.patient)
    shared = {key for key, each in under_id.items() if key and any(contradict(*two) for two in combinations(each, 2))}
    placed = place_visits(filings, [study[0].input.source for study in studies])
    return [
        f"{filing.patient.id} ({visit.person})" if filing.patient.id in shared else loose_id(real_id(filing.patient))
        for filing, visit in zip(filings, placed, strict=True)
    ]


class _Index:
    """A row is found in a time that does not grow with the films, however many share its key."""

    def __init__(self, studies: Sequence[SurveyedStudy]) -> None:
        self._studies: dict[tuple[object, ...], set[int]] = defaultdict(set)
        self._by_end: dict[tuple[str, ...], set[Films]] = defaultdict(set)
        self._by_given_folder: dict[tuple[str, ...], set[Films]] = defaultdict(set)
        self._sizes, self._by_keys = list(map(len, studies)), cache(self._search)
        for index, study in enumerate(studies):
            filing = filing_of_study(study)
            self._studies["study", filing.study_uid].add(index)
            self._studies["visit", loose_id(filing.patient.id), filing.day].add(index)
            for place, file in enumerate(study):
                self._studies["accession", loose_id(file.accession)].add(index)
                for parts in _names_of(file):
                    self._by_given_folder[parts[-len(file.input.name.parts) - 1 :]].add((index, place))
                    for start in range(len(parts)):
                        self._by_end[parts[start:]].add((index, place))

    def find(self, row: ReadingsRow) -> Films | UnusedRow:
        if row.keys:
            found = self._by_keys(row.keys)
        elif row.patient and row.day and (studies := self._studies.get(("visit", loose_id(row.patient), row.day))):
            several = f"That day has {len(studies)} studies under this ID; add the accession number."
            found = (min(studies), None) if len(studies) == 1 else several
        else:
            found = None
        if found is None:
            return UnusedRow(row.line, row.label, "unmatched", _why_unmatched(row))
        return UnusedRow(row.line, row.label, "ambiguous", found) if isinstance(found, str) else found

    def _search(self, keys: tuple[tuple[KeyKind, str], ...]) -> Films | str | None:
        """Every key that names something must allow the answer. Text says why there is more than one, or none."""
        files = [named for kind, key in keys if kind in ("file", "any") and (named := self._named(key))]
        studies = [found for kind, key in keys if kind != "file" and (found := self._numbered(kind, key))]
        if not (files or studies):
            return None
        fewest_files, fewest_studies = min(files, key=len, default=()), min(studies, key=len, default=())
        candidates: Iterable[Films] = fewest_files
        if not files:
            candidates = ((study, None) for study in fewest_studies)
        elif studies and len(fewest_studies) < len(fewest_files):
            candidates = ((study, film) for study in fewest_studies for film in range(self._sizes[study]))
        allowed = (
            each
            for each in candidates
            if all(each in named for named in files) and all(each[0] in found for found in studies)
        )
        if (first := next(allowed, None)) is None:
            return "Its columns name different films."
        return f"It could mean several {'files; add the folder' if files else 'studies'}." if any(allowed) else first

    def _named(self, key: str) -> set[Films]:
        """A full path from another machine need only agree from the folder that was given."""
        wanted, full = _parts(key), re.match(r"[/\\]|[A-Za-z]:", key)
        if (found := self._by_end.get(wanted)) or not full:
            return found or set()
        ends = (wanted[start:] for start in range(max(len(wanted) - _DEEPEST, 0), len(wanted)))
        return next(filter(None, map(self._by_given_folder.get, ends)), set())

    def _numbered(self, kind: str, key: str) -> set[int]:
        by_uid = self._studies.get(("study", key)) if kind != "accession" else None
        return by_uid or (self._studies.get(("accession", loose_id(key))) if kind != "study" else None) or set()


def _names_of(file: SurveyedFile) -> set[tuple[str, ...]]:
    """Its path with and without the suffix, and that of the ZIP file that holds it."""
    path = Path(os.path.abspath(file.input.source))  # noqa: PTH100 - a link keeps its own name
    named = [path, *(parent for parent in path.parents if parent.suffix.lower() == ".zip")]
    # The end of a UID is no suffix.
    named += [path.with_suffix("")] if path.suffix and not path.suffix[1:].isdigit() else []
    return {_parts(str(each)) for each in named}


def _parts(path: str) -> tuple[str, ...]:
    folded = " ".join(unicodedata.normalize("NFC", path).casefold().split())
    return tuple(part for part in re.split(r"[/\\]", folded) if part not in ("", "."))


def _why_unmatched(row: ReadingsRow) -> str:
    if not (row.keys or (row.patient and row.day)):
        return "It names no film."
    if any(re.fullmatch(r"\d[.,]?\d*E\+\d+", key, re.IGNORECASE) for _, key in row.keys or [("", row.patient)]):
        return "The spreadsheet has rounded this number; format the column as text, and enter it again."
    return "No film was found for it." if row.keys else "No study of that day was found under this ID."
