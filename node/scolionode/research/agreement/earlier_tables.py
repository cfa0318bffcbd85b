"""The model's values, from a table of `report` or `export`."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import cast

from scolio.image.patient import Filing, Patient
from scolio.image.radiograph import View
from scolio.measurements.anatomy import Curve
from scolio.measurements.curves import region
from scolionode.research.agreement.quantities import COBB, LOWER_BOUND, QUANTITIES, FilmValues, Value, of_curves
from scolionode.research.batch.inputs import Input
from scolionode.research.batch.survey import SurveyedFile
from scolionode.research.sheets.table import Cells, TableError, is_yes, number, read_table
from scolionode.research.sheets.visit_keys import no_date, read_dates
from scolionode.research.tables.reading import as_written, is_ours
from scolionode.research.tables.study import REGIONS, name_of
from scolionode.research.tables.visit_table import column_of

_CURVE_NAMES = dict(zip(REGIONS, ("proximal thoracic", "thoracic", "lumbar"), strict=True))

MeasuredStudy = dict[SurveyedFile, FilmValues]


def studies_in(path: Path, date_order: str | None, tell: Callable[[str], None]) -> list[MeasuredStudy]:
    """None from another file, or from a pseudonymised table, which names no film. Raises `TableError`."""
    table = read_table(path, is_ours)
    if table is None or "study_date" not in (table := as_written(table)).head:
        return []
    rows = dict(table.records())
    days, births = (_dates(rows, name, date_order, tell) for name in ("study_date", "birth_date"))
    # The node's tables name no files, and each film needs a name of its own.
    inputs = dict(
        zip(rows, inputs_of(rows[line]["source"] or f"{path.name}, line {line}" for line in rows), strict=True)
    )
    studies: dict[object, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    for line, cells in rows.items():
        study = cells["patient_id"], cells["person"], cells["visit"], cells["study_uid"] or cells["source"]
        studies[study][cells["source"], cells["film"], cells["sop_instance_uid"]].append(line)

    def film(lines: Sequence[int]) -> tuple[SurveyedFile, FilmValues]:
        cells, line = rows[lines[0]], lines[0]
        try:
            filing = _filing(cells, days[line], births[line])
            values = _of_rows([rows[each] for each in lines]) if "value" in table.head else _of_visit(cells)
        except ValueError:
            raise TableError(f"line {line}: a value of this film is not as `report` wrote it") from None
        return SurveyedFile(inputs[line], filing, cells["accession"], cells["xray_unit"]), values

    if any(cells["review"] for cells in rows.values()):
        tell(f"{path} holds reviewed studies, whose values may be a person's and not the model's.")
    return [dict(map(film, films.values())) for films in studies.values()]


def _dates(
    rows: dict[int, Cells], column: str, order: str | None, tell: Callable[[str], None]
) -> dict[int, date | None]:
    dates = read_dates({line: cells[column] for line, cells in rows.items()}, order, tell)
    if wrong := [line for line, day in dates.items() if rows[line][column] and not day]:
        raise TableError(f"line {wrong[0]}: {no_date(rows[wrong[0]][column])}")
    return dates


def inputs_of(sources: Iterable[str]) -> list[Input]:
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
    failed, warnings = cells["status"] == "failed", tuple(cells["warnings"].split())
    return FilmValues(cells["source"], views, values, reason, failed, warnings, cells["model_version"])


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
