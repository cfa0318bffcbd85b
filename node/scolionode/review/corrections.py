"""Marks in, measured films out, by the same code that measures the model's landmarks. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast, get_args

import numpy as np

from scolio.arrays import Floats
from scolio.image.radiograph import Condition
from scolio.landmarks.landmarks import Landmarks, PointName
from scolio.landmarks.spine import Spine
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film, measure_lines
from scolio.measurements.words import film_title
from scolionode.review.checks import ImpossibleError, check
from scolionode.review.marks import Draft, Marks


@dataclass(frozen=True)
class Versions:
    """One film of a study."""

    key: str
    """What a draft calls it: its SOP Instance UID, with a number where two films share that."""
    start: FilmReport
    """What the editor opens with: the person's marks, or else the model's."""
    automated: FilmReport
    """As it was before any review."""
    rejection: str | None = None
    """Why a person has withdrawn its result. Marks for it in a draft take that back."""

    @property
    def editable(self) -> bool:
        return bool(self.start.uid and self.start.frame) and self.start.status != "skipped"


def corrected_films(films: Sequence[Versions], draft: Draft) -> list[FilmReport | None]:
    """Every film as the draft has it, signed; None for one that it leaves as it is. Raises `ImpossibleError`."""
    results = []
    for number, film in enumerate(films, 1):
        marks = draft.films.get(film.key)
        try:
            results.append(_corrected(film, marks) if film.editable and (marks or film.rejection is None) else None)
        except ImpossibleError as error:
            where = f"Film {number} ({film_title(film.start).lower()}): " if len(films) > 1 else ""
            raise ImpossibleError(f"{where}{error}") from None
    return results


def differs(film: FilmReport, automated: FilmReport) -> bool:
    return film.frame != automated.frame or not Marks.of(film).measures_as(Marks.of(automated))


def _corrected(film: Versions, marks: Marks | None) -> FilmReport:
    if marks is None:
        return replace(film.start, reviewed=True)
    # Untouched landmarks keep their intervals and warnings.
    for known in (film.start, film.automated):
        if marks.measures_as(Marks.of(known)):
            return replace(known, reviewed=True, never_prior=marks.never_prior)
    start = film.start
    assert start.frame
    frame = replace(start.frame, right_side=marks.right_side if marks.view == "frontal" else None)
    if start.status == "measured" or marks.vertebrae or marks.lines:
        measured = _about(start, _measure(marks, frame, _unsettled(start, marks)))
    else:
        measured = replace(start, view=marks.view, posture=marks.posture, frame=frame, reviewed=True)
    conditions = start.conditions
    if marks.posture != start.posture:
        conditions = (cast(Condition, marks.posture),) if marks.posture in get_args(Condition) else ()
    return replace(measured, conditions=conditions, never_prior=marks.never_prior)


def _unsettled(film: FilmReport, marks: Marks) -> list[FilmWarning]:
    """A correction settles the model's doubts about its landmarks, but not what it saw on the film."""
    was = Marks.of(film)
    stays = {"metal": True, "negative": True, "brace-suspected": marks.posture == was.posture}
    stays |= dict.fromkeys(("side-doubtful", "turned"), marks.right_side == was.right_side)
    return [warning for warning in film.warnings if stays.get(warning.code)]


def _measure(marks: Marks, frame: Frame, warnings: Sequence[FilmWarning]) -> FilmReport:
    check(marks, frame)
    if ruler := marks.ruler:
        frame = replace(frame, patient_spacing=ruler.millimetres / float(np.linalg.norm(np.subtract(*ruler.line))))
    if marks.lines:
        return measure_lines(frame, np.array(marks.lines[0]), np.array(marks.lines[1]), marks.posture)
    levels, count = marks.levels, len(marks.vertebrae)
    points: dict[PointName, Floats] = {}
    if marks.s1:
        points["s1-left"], points["s1-right"] = np.array(marks.s1)
    if marks.heads:
        points["hip-axis"] = np.mean(marks.heads, axis=0)
    spine = Spine(tuple(levels), np.array(marks.vertebrae[-len(levels) :]))
    if marks.view == "lateral":
        return measure_film(Landmarks("lateral", spine, points, marks.front), frame, warnings, marks.posture)
    ends = None if marks.curves is None else [(levels[a - count], levels[b - count]) for a, b in marks.curves]
    return measure_film(Landmarks("frontal", spine, points), frame, warnings, marks.posture, ends)


def _about(film: FilmReport, result: FilmReport) -> FilmReport:
    """A person's result, with all that says which film it is."""
    kept = ("source", "uid", "model_version", "runtime", "conditions", "stitched", "parts")
    return replace(result, reviewed=True, **{name: getattr(film, name) for name in kept})
