"""A table of `report` or `export`, after it may have been through a spreadsheet."""

from collections.abc import Sequence

from scolionode.research.sheets.table import Table, words_of
from scolionode.research.tables import measurement_table, visit_table

_COLUMNS = {"".join(words_of(name)): name for name in (*measurement_table.COLUMNS, *visit_table.COLUMNS, "day")}


def is_ours(head: Sequence[str]) -> bool:
    names = {*_as_written(head)}
    dated = "patient_id" in names and bool(names & {"study_date", "day"})
    return dated and ("followed_cobb" in names or {"main_film", "measurement", "value"} <= names)


def as_written(table: Table) -> Table:
    """With the columns' own names, and without rows that someone has added, such as totals."""
    head = _as_written(table.head)
    rows = (row for row in table.rows if "status" not in head or row[1][head.index("status")])
    return Table(head, list(rows))


def _as_written(head: Sequence[str]) -> list[str]:
    return [_COLUMNS.get("".join(words_of(name)), name) for name in head]
