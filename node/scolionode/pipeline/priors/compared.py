"""A study's report, with its comparison."""

from collections.abc import Sequence
from datetime import datetime

from pydicom import Dataset

from scolio.followup.prior import Report
from scolio.followup.rule import compare
from scolio.measurements.film import FilmReport
from scolio.measurements.film_assessment import assessment_of
from scolio.study import StudyReport, assemble
from scolionode.dicom.subject import acquired, patient_of


def compared_report(
    films: Sequence[FilmReport], headers: Sequence[Dataset | None], priors: Sequence[Report], model_version: str
) -> StudyReport:
    """`headers` has one for each film, and None for a picture."""
    report = assemble(films, model_version)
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
    return assemble(films, model_version, compare(today, priors))
