"""A study's report, with its comparison."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydicom import Dataset

from scolio.followup.prior import Report
from scolio.followup.rule import compare
from scolio.image.patient import age
from scolio.measurements.film import FilmReport
from scolio.measurements.film_assessment import assessment_of
from scolio.study import StudyReport, assemble
from scolionode.dicom.subject import acquired, patient_of


def compared_report(
    films: Sequence[FilmReport],
    headers: Sequence[Dataset | None],
    priors: Sequence[Report],
    model_version: str,
    *,
    threshold: float = 5.0,
    **details: Any,
) -> StudyReport:
    """`headers` has one for each film, and None for a picture. `details` are keywords of `assemble`."""
    ages = (age(header) for header in headers if header is not None)
    details = {"age": next((years for years in ages if years is not None), None), **details}
    report = assemble(films, model_version, **details)
    if not priors or report.main_film is None or (header := headers[report.main_film]) is None:
        return report
    film = films[report.main_film]
    assert film.frame
    today = Report(
        assessment=assessment_of(film),
        spine=film.landmarks().spine,
        right_side=film.frame.right_side,
        spacing=film.frame.spacing,
        patient=patient_of(header),
        study_uid=str(header.get("StudyInstanceUID", "")),
        source_uid=film.uid or "",
        acquired=acquired(header),
        created=datetime.now(),
    )
    return assemble(films, model_version, compare(today, priors), **details)
