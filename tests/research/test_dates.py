from datetime import date

import pytest

from scolionode.research.sheets.table import TableError
from scolionode.research.sheets.visit_keys import read_dates

DAY = date(2024, 3, 1)


def read(*cells, order=None, tell=pytest.fail):
    return list(read_dates(dict(enumerate(cells, 2)), order, tell).values())


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-01", "2024/3/1", "2024. 3. 1.", "20240301", "20240301101010", "'20240301", "2024-03-01 00:00:00"),
        *("2024-03-01T10:30:00+01:00", "1-Mar-24", "01MAR2024", "March 1st, 2024", "Friday, 1 March 2024"),
    ],
)
def test_a_date_that_has_one_reading(cell):
    assert read(cell) == read(cell, order="mdy") == [DAY]


@pytest.mark.parametrize(
    "cells", [["01/03/2024"], ["1.3.2024", "2024-03-25"], ["25/03/24"], ["1/3/2024", "13/1/2024", "1/13/2024"]]
)
def test_one_that_has_two_is_never_guessed(cells):
    with pytest.raises(TableError, match=f"line 2: the date {cells[0]} is ambiguous.*--date-order"):
        read(*cells)


def test_the_option_or_the_rest_of_the_column_settles_it():
    assert (
        read("01/03/24", order="dmy") == read("3/1/2024 2:30 PM", order="mdy") == read("24-03-01", order="ymd") == [DAY]
    )
    said = []
    assert read("01/03/2024", "25/03/2024", tell=said.append) == [DAY, date(2024, 3, 25)] and "day first" in said[0]
    assert read("03/03/2024") == [date(2024, 3, 3)]


def test_cells_that_are_no_dates():
    assert read("", "45352", "2024-02-30", "March 2024", "soon") + read("25/03/2024", order="mdy") == [None] * 6
