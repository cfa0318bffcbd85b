"""An evaluation as a table, as JSON and as one CSV row for each film."""

import csv
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from scolio.measurements.curves import severity
from scolionode.research.bootstrap import Estimate
from scoliotrain.evaluate.metrics import SEVERITIES, TITLES, confusion, summarise
from scoliotrain.evaluate.running import Scored
from scoliotrain.evaluate.scoring import Angles, Errors
from scoliotrain.evaluate.tables import markdown

_FORMAT_VERSION = 1
_BY_SEVERITY = (
    "measured",
    "major_mae",
    "mmae",
    "bias",
    "within_5",
    "endplate_mae",
    "warned",
    "silent_misses",
    "coverage",
)


@dataclass(frozen=True)
class Group:
    films: int
    cases: int
    metrics: dict[str, Estimate | None]
    confusion: list[list[int]]

    @classmethod
    def of(cls, results: Sequence[Scored]) -> "Group":
        scores, cases = [r.score for r in results], [f"{r.film.folder}/{r.film.case}" for r in results]
        return cls(len(results), len(set(cases)), summarise(scores, cases), confusion(scores))

    def cell(self, key: str) -> str:
        estimate, digits = self.metrics[key], 0 if TITLES[key].endswith("%") and key != "smape" else 2
        if estimate is None:
            return "-"
        interval = "" if estimate.low is None else f" ({estimate.low:.{digits}f} to {estimate.high:.{digits}f})"
        return f"{estimate.value:.{max(digits, 1)}f}{interval}"


@dataclass(frozen=True)
class Report:
    model_version: str
    overall: Group
    by_data: dict[str, Group]
    by_severity: dict[str, Group]
    """By the labels' severity."""

    @classmethod
    def of(cls, model_version: str, results: Sequence[Scored]) -> "Report":
        names = folder_names([result.film.folder for result in results])
        classes = {name: [r for r in results if severity(r.score.labels.max_cobb) == name] for name in SEVERITIES}
        return cls(
            model_version,
            Group.of(results),
            {name: Group.of([r for r in results if r.film.folder == folder]) for folder, name in names.items()},
            {name: Group.of(members) for name, members in classes.items() if members},
        )

    def tables(self) -> str:
        data = list(self.by_data.items()) + [("all", self.overall)] * (len(self.by_data) > 1)
        return (
            f"Model {self.model_version}. In brackets: 95% intervals, by a bootstrap over cases.\n\n"
            f"{_table('Data', data, list(TITLES))}\n\n"
            f"{_table('Labelled severity', list(self.by_severity.items()), _BY_SEVERITY)}"
        )

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"format_version": _FORMAT_VERSION} | asdict(self), indent=1) + "\n")


def folder_names(folders: Sequence[Path]) -> dict[Path, str]:
    """Each folder's own name, or its whole path where two share a name."""
    names = {folder: folder.resolve().name for folder in folders}
    return names if len(set(names.values())) == len(names) else {folder: str(folder) for folder in names}


def _table(title: str, groups: Sequence[tuple[str, Group]], keys: Sequence[str]) -> str:
    return markdown(
        [
            [title, *(name for name, _ in groups)],
            ["Films (cases)", *(f"{group.films} ({group.cases})" for _, group in groups)],
            *([TITLES[key], *(group.cell(key) for _, group in groups)] for key in keys),
        ]
    )


def save_films(results: Sequence[Scored], path: Path) -> None:
    rows = [
        {
            "file": _text(str(result.film.path)),
            "case": _text(result.film.case),
            "reason_code": result.score.reason_code,
            "warnings": " ".join(result.score.warnings),
            "uncertainty": result.score.uncertainty,
            **_columns("labels_", result.score.labels, Angles),
            **_columns("found_", result.score.found, Angles),
            **_columns("", result.score.errors, Errors),
        }
        for result in results
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _columns(prefix: str, values: Angles | Errors | None, kind: type[Angles | Errors]) -> dict[str, object]:
    columns = {field.name: getattr(values, field.name, None) for field in fields(kind)}
    if "challenge" in columns:
        columns |= {f"challenge_{n}": angle for n, angle in enumerate(columns.pop("challenge") or [None] * 3, 1)}
    return {prefix + name: round(value, 5) if isinstance(value, float) else value for name, value in columns.items()}


def _text(value: str) -> str:
    """A spreadsheet must not take a name for a formula."""
    return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
