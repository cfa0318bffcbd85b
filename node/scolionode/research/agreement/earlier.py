"""The results of an earlier run of `report`, so that their films are not measured again."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from scolio.image.radiograph import View
from scolio.report.study import StudyReport
from scolionode.research.agreement.earlier_tables import MeasuredStudy, inputs_of, studies_in
from scolionode.research.agreement.quantities import FilmValues
from scolionode.research.batch.inputs import OVERLAY
from scolionode.research.batch.out_folder import PROGRESS
from scolionode.research.batch.survey import SurveyedFile, SurveyedStudy, surveyed
from scolionode.research.errors import CallError
from scolionode.research.sheets.table import TableError

_JSON = (".json", ".jsonl")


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
    """Of two runs' results of one study, the later counts."""

    def __init__(self, paths: Sequence[Path], date_order: str | None, tell: Callable[[str], None]) -> None:
        by_key: dict[object, list[MeasuredStudy]] = {}
        self._pictures: dict[str, Path] = {}
        for path in paths:
            folder = path if path.is_dir() else path.parent
            saved = sorted(folder.rglob("*.json")) if (folder / PROGRESS).exists() else []
            try:
                runs = _runs(path, saved, date_order, tell)
            except TableError as error:
                raise CallError(f"{path}: {error}", "PATH") from None
            if not any(runs):
                tell(f"{path}: skipped, since it holds no results of `report` that name their films")
            for run in runs:
                of_run = defaultdict(list)
                for study in run:
                    of_run[_key_of(tuple(study))].append(study)
                by_key |= of_run
            for file in saved:
                picture = file.with_name(file.name.removesuffix(".json") + OVERLAY)
                self._pictures |= {film.source or "": picture for each in _reports(file) for film in each.films}
        measured = [study for studies in by_key.values() for study in studies]
        self.studies: list[SurveyedStudy] = list(map(tuple, measured))
        self.values = {file: values for study in measured for file, values in study.items()}
        self._keys = set(by_key)

    def holds(self, study: SurveyedStudy) -> bool:
        return _key_of(study) in self._keys

    def picture(self, source: str) -> bytes:
        """The PNG that `--out` saved of the film's study, or nothing."""
        path = self._pictures.get(source)
        return path.read_bytes() if path and path.exists() else b""


def _runs(
    path: Path, saved: Sequence[Path], order: str | None, tell: Callable[[str], None]
) -> list[list[MeasuredStudy]]:
    """Oldest first. `saved` are a folder's JSON files, which serve when it has no table that names its films."""
    if not path.is_dir():
        return [_of_reports([path]) if path.suffix.lower() in _JSON else studies_in(path, order, tell)]
    tables = sorted(path.glob("measurements*.csv"), key=lambda each: (len(each.name), each.name))
    runs = [studies_in(table, order, tell) for table in tables]
    return runs if any(runs) else [_of_reports(saved)]


def _of_reports(paths: Sequence[Path]) -> list[MeasuredStudy]:
    """A report names no patient, so the headers are read from those of its films that are still there."""
    studies = []
    for report in (report for path in paths for report in _reports(path)):
        files = (surveyed(each) or SurveyedFile(each) for each in inputs_of(film.source or "" for film in report.films))
        studies.append(dict(zip(files, values_of(report), strict=True)))
    return studies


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
