"""A study's report, with its comparison."""

from collections.abc import Sequence
from typing import Any

from pydicom import Dataset

from scolio.followup.comparison import PROGRESSION
from scolio.followup.prior import DatedFilm
from scolio.followup.rule import compare
from scolio.image.patient import age
from scolio.measurements.film import FilmReport
from scolio.study import StudyReport, assemble
from scolionode.pipeline.priors.records import prior_of


def compared_report(
    films: Sequence[FilmReport],
    headers: Sequence[Dataset | None],
    priors: Sequence[DatedFilm],
    model_version: str,
    *,
    threshold: float = PROGRESSION,
    **details: Any,
) -> StudyReport:
    """`headers` has one for each film, and None for a picture. `details` are keywords of `assemble`."""
    ages = (age(header) for header in headers if header is not None)
    details = {"age": next((years for years in ages if years is not None), None), **details}
    report = assemble(films, model_version, **details)
    today = prior_of(report, headers) if priors and not report.rejected else None
    return assemble(films, model_version, compare(today, priors, threshold), **details) if today else report
