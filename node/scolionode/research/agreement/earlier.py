"""The results of an earlier run of `report`, so that their films are not measured again."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import cast

from scolio.image.patient import Filing, Patient
from scolio.image.radiograph import View
from scolio.measurements.anatomy import Curve
from scolio.measurements.curves import region
from scolio.report.study import StudyReport
from scolionode.research.agreement.quantities import COBB, LOWER_BOUND, QUANTITIES, FilmValues, Value, of_curves
from scolionode.research.batch.inputs import OVERLAY, Input
from scolionode.research.batch.out_folder import PROGRESS
from scolionode.research.batch.survey import SurveyedFile, SurveyedStudy, surveyed
from scolionode.research.errors import CallError
from scolionode.research.sheets.table import Cells, TableError, is_yes, number, read_table
from scolionode.research.sheets.visit_keys import no_date, read_dates
from scolionode.research.tables.reading import as_written, is_ours
from scolionode.research.tables.study import REGIONS, name_of
from scolionode.research.tables.visit_table import column_of

_JSON = (".json", ".jsonl")
_CURVE_NAMES = dict(zip(REGIONS, ("proximal thoracic", "thoracic", "lumbar"), strict=True))


def holds_results(path: str) -> bool:
    """A folder that `report --out` wrote, one of the tables, or the lines of `--json`."""
    named = Path(path)
    return (named / PROGRESS).exists() if named.is_dir() else named.suffix.lower() in (".csv", ".xlsx", *_JSON)


def values_of(report: StudyReport) -> list[FilmValues]:
    main: dict[View, int | None] = {"frontal": report.main_film, "lateral": report.lateral_film}
    return [
        FilmValues.of(film, tuple(view for view in main if main[view] == at)) for at, film in enumerate(report.films)
    ]


class EarlierResults:
    """Of two results of one study, the later counts."""

    def __init__(self, paths: Sequence[Path], date_order: str | None, tell: Callable[[str], None]) -> None:
        self.values: dict[SurveyedFile, FilmValues] = {}
        self.model_versions: set[str] = set()
        self._studies: dict[object, SurveyedStudy] = {}
        self._pictures: dict[str, Path] = {}
        self._date_order, self._tell = date_order, tell
        for path in paths:
            try:
                self._read(path)
            except TableError as error:
                raise CallError(f"{path}: {error}", "PATH") from None

    @property
    def studies(self) -> list[SurveyedStudy]:
        return list(self._studies.values())

    def holds(self, study: SurveyedStudy) -> bool:
        return _key_of(study) in self._studies

    def picture(self, source: str) -> bytes:
        """The PNG that `--out` saved of the film's study, or nothing."""
        path = self._pictures.get(source)
        return path.read_bytes() if path and path.exists() else b""

    def _read(self, path: Path) -> None:
        folder = path if path.is_dir() else path.parent
        files = sorted(folder.rglob("*.json")) if (folder / PROGRESS).exists() else []
        if path.is_dir():
            tables = sorted(path.glob("measurements*.csv"), key=lambda each: (len(each.name), each.name))
            found = sum(map(self._add_table, tables)) or self._add_reports(files)
        else:
            found = self._add_reports([path]) if path.suffix.lower() in _JSON else self._add_table(path)
        if not found:
            raise TableError("it holds no results of `report`, or pseudonymised ones, which name no film")
        for file in files:
            picture = file.with_name(file.name.removesuffix(".json") + OVERLAY)
            self._pictures |= {film.source: picture for each in _reports(file) for film in each.films if film.source}

    def _add_reports(self, paths: Sequence[Path]) -> bool:
        """A report names no patient, so the headers are read from those of its films that are still there."""
        found = False
        for report in (report for path in paths for report in _reports(path)):
            inputs = _inputs(film.source or "" for film in report.films)
            self._add([surveyed(each) or SurveyedFile(each) for each in inputs], values_of(report))
            self.model_versions.add(report.model_version)
            found = True
        return found

    def _add_table(self, path: Path) -> bool:
        """Whether it is one of ours that names its films."""
        table = read_table(path, is_ours)
        if table is None or "study_date" not in (table := as_written(table)).head:
            return False
        rows = dict(table.records())
        days, births = (self._dates(rows, name) for name in ("study_date", "birth_date"))
        studies: dict[object, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
        for line, cells in rows.items():
            study = cells["patient_id"], cells["person"], cells["visit"], cells["study_uid"] or cells["source"]
            studies[study][cells["source"], cells["film"], cells["sop_instance_uid"]].append(line)
            self.model_versions.add(cells["model_version"])
        inputs = {each.path: each for each in _inputs({cells["source"] for cells in rows.values()})}
        for films in studies.values():
            files, values = [], []
            for lines in films.values():
                cells = rows[lines[0]]
                try:
                    filing = _filing(cells, days[lines[0]], births[lines[0]])
                    values.append(
                        _of_rows([rows[line] for line in lines]) if "value" in table.head else _of_visit(cells)
                    )
                except ValueError:
                    raise TableError(f"line {lines[0]}: a value of this film is not as `report` wrote it") from None
                files.append(SurveyedFile(inputs[cells["source"]], filing, cells["accession"], cells["xray_unit"]))
            self._add(files, values)
        if reviewed := sum(bool(rows[min(min(films.values()))]["review"]) for films in studies.values()):
            self._tell(f"{path}: {reviewed} studies were reviewed, so their values may be a person's, not the model's.")
        return True

    def _dates(self, rows: dict[int, Cells], column: str) -> dict[int, date | None]:
        dates = read_dates({line: cells[column] for line, cells in rows.items()}, self._date_order, self._tell)
        if wrong := [line for line, day in dates.items() if rows[line][column] and not day]:
            raise TableError(f"line {wrong[0]}: {no_date(rows[wrong[0]][column])}")
        return dates

    def _add(self, files: Sequence[SurveyedFile], values: Sequence[FilmValues]) -> None:
        # The node's tables name no files, and each film needs a name of its own.
        files = [
            replace(file, input=replace(file.input, path=file.input.path or f"film {len(self.values) + at + 1}"))
            for at, file in enumerate(files)
        ]
        self._studies[_key_of(tuple(files))] = tuple(files)
        self.values |= zip(files, values, strict=True)


def _key_of(study: SurveyedStudy) -> object:
    named = [(each.patient.id, each.study_uid, each.day) for file in study if (each := file.filing) and each.study_uid]
    return min(named, key=str) if named else os.path.abspath(study[0].input.source)  # noqa: PTH100 - as in matching


def _reports(path: Path) -> Iterator[StudyReport]:
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for line in lines:
            try:
                yield StudyReport.from_dict(json.loads(line))
            except (ValueError, AttributeError):
                continue


def _inputs(sources: Iterable[str]) -> list[Input]:
    """Named from the folder that holds them all, as if that had been given."""
    paths = list(sources)
    levels = zip(*(Path(path).parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [Input(path, PurePosixPath(*Path(path).parts[shared:]), False) for path in paths]


def _filing(cells: Cells, day: date | None, born: date | None) -> Filing | None:
    if not (cells["patient_id"] or cells["study_uid"]):
        return None
    patient = Patient(cells["patient_id"], cells["patient_issuer"], f"{born:%Y%m%d}" if born else "", sex=cells["sex"])
    return Filing(patient, cells["study_uid"], day, None if math.isnan(age := number(cells["age"])) else age)


def _film(cells: Cells, speaks_for: Iterable[str], values: dict[str, Value]) -> FilmValues:
    reason = None if cells["status"] == "measured" else f"It was {cells['status']} as {cells['reason_code']}."
    views = cast(tuple[View, ...], tuple(speaks_for))
    return FilmValues(
        cells["source"], views, values, reason, cells["status"] == "failed", (*cells["warnings"].split(),)
    )


def _is_given(cell: str) -> bool:
    return not math.isnan(number(cell))


def _of_rows(rows: Sequence[Cells]) -> FilmValues:
    values: dict[str, Value] = {
        row["measurement"]: LOWER_BOUND if is_yes(row["at_least"]) else number(row["value"])
        for row in rows
        if row["measurement"] in QUANTITIES and _is_given(row["value"])
    }
    curves = [row for row in rows if row["measurement"] == "cobb" and _is_given(row["value"])]
    if COBB in values:
        values |= of_curves([(number(row["value"]), _curve_name(row), is_yes(row["at_least"])) for row in curves])
    film = rows[0]
    lateral = (
        is_yes(film["lateral_film"])
        if film["lateral_film"]
        else (film["view"], film["status"]) == ("lateral", "measured")
    )
    return _film(film, ["frontal"] * is_yes(film["main_film"]) + ["lateral"] * lateral, values)


def _curve_name(row: Cells) -> str:
    """The table of release 0.1.0 has only the apex."""
    if row["curve_name"]:
        return row["curve_name"]
    return name_of(Curve(row["upper_end"], row["lower_end"], row["apex"], region(row["apex"]), 0, "left", 0, False))


def _of_visit(cells: Cells) -> FilmValues:
    bounds = cells["at_least"].split()
    given = {name: column for name in QUANTITIES if _is_given(cells[column := column_of(name)])}
    values: dict[str, Value] = {name: LOWER_BOUND if at in bounds else number(cells[at]) for name, at in given.items()}
    if COBB in values:
        angles = {f"{region}_cobb": name for region, name in _CURVE_NAMES.items()}
        values |= of_curves(
            [(number(cells[at]), name, at in bounds) for at, name in angles.items() if _is_given(cells[at])]
        )
    return _film(cells, {QUANTITIES[name].view for name in values}, values)
