"""How the templates show values. Jinja escapes what these return."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from scolio.measurements.words import cobb_text, film_title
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


def sentence(clause: str) -> str:
    """Unlike Jinja's `capitalize`, it leaves AE titles and keys as they are."""
    return clause[:1].upper() + clause[1:]


def person(dicom_name: str) -> str:
    """`Family, Given Middle`, in the first script that the name has."""
    family, *others = next(filter(None, dicom_name.split("=")), "").split("^")
    return ", ".join(filter(None, (family, " ".join(filter(None, others))))) or "No name"


FILTERS: dict[str, Callable[..., Any]] = {
    "grouped": "{:,}".format,
    "tenths": "{:z.1f}°".format,
    "plots": plots_of,
    **{each.__name__: each for each in (moment, date, duration, person, sentence, cobb_text, film_title)},
}
