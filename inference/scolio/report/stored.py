"""From stored reports, in the forms that releases have written, to today's types."""

from typing import Any

from pydantic import TypeAdapter

from scolio.followup.facts import FilmFacts
from scolio.image.radiograph import Posture
from scolio.measurements.film import REJECTED, FilmReport, Frame
from scolio.report.study import StudyReport

FILM_JSON = TypeAdapter(FilmReport)
_POSTURES: tuple[Posture, ...] = ("bending", "in-brace", "supine")


def film_of_assessment(assessment: dict[str, Any], uid: str, frame: Frame | None) -> FilmReport:
    """From version 1 of the assessment JSON, which knew only frontal films and held no list of measurements."""
    posture = next((each for each in _POSTURES if each in assessment.get("conditions", ())), None)
    view = "frontal" if assessment["status"] == "measured" else None
    return FILM_JSON.validate_python(assessment | {"uid": uid, "view": view, "posture": posture, "frame": frame})


def film_facts(film: FilmReport, report: StudyReport) -> FilmFacts:
    """As far as a report shows them. It does not hold the model's marks beside a person's."""
    if report.review and report.rejected:
        return FilmFacts(film, rejection=report.review.comment)
    if film.reason_code == REJECTED:
        return FilmFacts(film, rejection=film.reason or "")
    return FilmFacts(film, person=film if film.reviewed else None)
