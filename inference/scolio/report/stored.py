"""From stored reports, in the forms that releases have written, to today's types."""

from dataclasses import replace
from operator import eq
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from scolio.followup.facts import FilmFacts
from scolio.image.radiograph import Posture
from scolio.measurements.film import REJECTED, FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from scolio.report.study import StudyReport

FILM_JSON = TypeAdapter(FilmReport)
_POSTURES: tuple[Posture, ...] = ("bending", "in-brace", "supine")


def film_of_assessment(assessment: dict[str, Any], uid: str, frame: Frame | None) -> FilmReport:
    """From version 1 of the assessment JSON, which knew only frontal films and held no list of measurements."""
    posture = next((each for each in _POSTURES if each in assessment.get("conditions", ())), None)
    view = "frontal" if assessment["status"] == "measured" else None
    return FILM_JSON.validate_python(assessment | {"uid": uid, "view": view, "posture": posture, "frame": frame})


def completed(film: FilmReport) -> FilmReport:
    """A film from an assessment, as a fact that reports can follow from. Its curves stay as they were reported."""
    if film.status != "measured" or film.measurements or not film.vertebrae:
        return film
    ends = [(curve.upper_end, curve.lower_end) for curve in film.curves] or None
    for frame in [film.frame] if film.frame else _plain_frames(film):
        again = measure_film(replace(film, frame=frame).landmarks(), frame, (), film.posture, ends)
        stored, found = ([vertebra.upper_angle for vertebra in each.vertebrae] for each in (film, again))
        sides = ([curve.convexity for curve in each.curves] for each in (film, again))
        if np.allclose(stored, found, atol=0.1) and eq(*sides):
            return replace(film, frame=frame, measurements=again.measurements, omitted=again.omitted)
    reason = "An earlier version measured it, and kept too little of it. Send it again."
    return FilmReport(
        uid=film.uid, model_version=film.model_version, status="failed", reason=reason, reason_code="not-kept"
    )


def _plain_frames(film: FilmReport) -> list[Frame]:
    """An assessment has no frame. Most films lie upright with square pixels, and then one of these is theirs."""
    columns, rows = (int(end) + 2 for end in np.max([vertebra.corners for vertebra in film.vertebrae], axis=(0, 1)))
    plain = Frame(to_stored=((1, 0, 0), (0, 1, 0), (0, 0, 1)), shape=(rows, columns), stored_shape=(rows, columns))
    return [replace(plain, right_side=side) for side in (None, "left", "right")]


def film_facts(film: FilmReport, report: StudyReport) -> FilmFacts:
    """As far as a report shows them. It does not hold the model's marks beside a person's."""
    if report.review and report.rejected:
        return FilmFacts(film, rejection=report.review.comment)
    if film.reason_code == REJECTED:
        return FilmFacts(film, rejection=film.reason or "")
    return FilmFacts(completed(film), person=film if film.reviewed else None)
