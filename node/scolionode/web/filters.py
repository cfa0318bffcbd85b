"""How the templates show values. Jinja escapes what these return."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from scolio.followup.comparison_words import headline, rises
from scolio.followup.history import History
from scolio.measurements.words import capital, cobb_text, film_title
from scolio.report.study import StudyReport
from scolionode.outputs import summary
from scolionode.outputs.summary import Row
from scolionode.outputs.trend import Trend, trend_of, visits_table
from scolionode.web.plots import plots_of


def moment(seconds: float | None) -> str:
    """In the node's time zone, like its log."""
    if seconds is None:
        return "\N{EN DASH}"
    time = datetime.fromtimestamp(seconds)
    return f"Today {time:%H:%M:%S}" if time.date() == datetime.now().date() else f"{time:%Y-%m-%d %H:%M}"


def date(dicom_date: str) -> str:
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", dicom_date)


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"


def person(dicom_name: str) -> str:
    """`Family, Given Middle`, in the first script that the name has."""
    family, *others = next(filter(None, dicom_name.split("=")), "").split("^")
    return ", ".join(filter(None, (family, " ".join(filter(None, others))))) or "No name"


@dataclass(frozen=True)
class Table:
    """A section of the PDF's table, with what the picture has no room for folded away."""

    title: str
    rows: list[Row]
    folded: list[Row]
    notes: tuple[str, ...]


def tables(report: StudyReport) -> Iterator[Table]:
    for section in summary.sections(report, brief=False):
        short = [] if section.film is None else summary.short_list(report.films[section.film])
        folded = [row for row in section.rows if row.measurement and row.measurement not in short]
        yield Table(section.title, [row for row in section.rows if row not in folded], folded, section.notes)


def trend(history: History, view: str) -> Trend | None:
    """Of one view's angles, so that a phone has room for the lines."""
    return trend_of(replace(history, series=tuple(each for each in history.series if each.view == view)))


FILTERS: dict[str, Callable[..., Any]] = {
    "grouped": "{:,}".format,
    "tenths": "{:z.1f}°".format,
    "percent": "{:.1%}".format,
    "plots": plots_of,
    "sentence": capital,
    **{each.__name__: each for each in (moment, date, duration, person, tables, trend, visits_table)},
    **{each.__name__: each for each in (cobb_text, film_title, headline, rises)},
    **{each.__name__: each for each in (summary.age_and_sex, summary.instrumented, summary.follow_up)},
    **{each.__name__: each for each in (summary.comment, summary.unmeasured)},
}
