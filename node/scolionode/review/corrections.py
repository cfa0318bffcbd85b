"""Marks in, measured films out, by the same code that measures the model's landmarks. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast, get_args

import numpy as np

from scolio.image.radiograph import Condition
from scolio.landmarks.landmarks import Landmarks
from scolio.landmarks.spine import Spine
from scolio.measurements.curves import THRESHOLD, between_levels, largest_span
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film, measure_lines
from scolio.measurements.words import film_title
from scolionode.review.checks import ImpossibleError, check
from scolionode.review.draft import Draft
from scolionode.review.marks import Marks, Ruler
from scolionode.review.open_warnings import open_warnings
from scolionode.review.points import HIP_CENTRES, landmark_points

_SAME_VALUE = 0.1
"""Rounding the marks moves a measurement by less."""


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
    """Why a person has withdrawn its result. Marks that are not `rejected` take that back."""
    signed: Marks | None = None
    """As the person left them, where the record has that."""

    @property
    def editable(self) -> bool:
        return bool(self.start.uid and self.start.frame) and self.start.status != "skipped"

    @property
    def frame(self) -> Frame:
        """With the header's spacing, whatever ruler has been signed. Of an editable film."""
        assert self.automated.frame
        return self.automated.frame

    @cached_property
    def marks(self) -> Marks:
        """Those of `start`, with what a report keeps only the outcome of: the ruler, and the two hips."""
        marks, signed = Marks.of(self.start), self.signed or Marks()
        hips = {name: point for name, point in signed.points.items() if name in HIP_CENTRES}
        ruler = signed.ruler or self._ruler_of_start()
        return marks.changed(rejected=self.rejection is not None, ruler=ruler, points=marks.points | hips)

    def _ruler_of_start(self) -> Ruler | None:
        """Of a calibration whose own line is not on record: one at the film's edge that gives the same spacing."""
        spacing = self.start.frame and self.start.frame.patient_spacing
        if not spacing or spacing == self.frame.patient_spacing:
            return None
        rows, columns = self.frame.shape
        millimetres, x, y = max(round(spacing * rows / 2), 1), columns / 10, rows / 4
        return Ruler(line=((x, y), (x, y + millimetres / spacing)), millimetres=millimetres, confirmed=True)


def corrected_films(films: Sequence[Versions], draft: Draft) -> list[FilmReport | None]:
    """Every film as the draft has it, signed; None for one that it leaves as it is. Raises `ImpossibleError`."""
    results: list[FilmReport | None] = []
    for film in films:
        if not film.editable or ((marks := draft.films.get(film.key, film.marks)).rejected and film.marks.rejected):
            results.append(None)
            continue
        try:
            results.append(replace(_corrected(film, marks), reviewed=True, never_prior=marks.never_prior))
        except ImpossibleError as error:
            shown = [each.key for each in films if each.editable]
            where = f"Film {shown.index(film.key) + 1} ({film_title(film.start).lower()}): " if len(shown) > 1 else ""
            raise ImpossibleError(f"{where}{error}") from None
    return results


def differs(film: FilmReport, automated: FilmReport) -> bool:
    return film.frame != automated.frame or not Marks.of(film).measures_as(Marks.of(automated))


def _corrected(film: Versions, marks: Marks) -> FilmReport:
    start = film.start
    if marks.measures_as(film.marks):
        return start
    if marks.measures_as(Marks.of(film.automated)):
        return film.automated
    frame = replace(film.frame, right_side=marks.right_side if marks.view == "frontal" else None)
    if marks.vertebrae or marks.lines or film.automated.status == "measured":
        measured = _measure(marks, frame, start)
        kept = ("source", "uid", "model_version", "runtime", "stitched", "parts")
        measured = _with_intervals(replace(measured, **{name: getattr(start, name) for name in kept}), start)
    else:
        measured = replace(film.automated, view=marks.view, posture=marks.posture, frame=frame)
    conditions = start.conditions
    if marks.posture != start.posture:
        conditions = (cast(Condition, marks.posture),) if marks.posture in get_args(Condition) else ()
    return replace(measured, conditions=conditions)


def _measure(marks: Marks, frame: Frame, start: FilmReport) -> FilmReport:
    check(marks, frame)
    assert marks.view
    if ruler := marks.ruler:
        frame = replace(frame, patient_spacing=ruler.millimetres / ruler.pixels)
    if marks.lines:
        return measure_lines(frame, np.array(marks.lines[0]), np.array(marks.lines[1]), marks.posture)
    points = landmark_points(marks.points, marks.view)
    if marks.s1:
        points["s1-left"], points["s1-right"] = np.array(marks.s1)
    spine = Spine(tuple(marks.levels), np.array(marks.vertebrae[-len(marks.levels) :]))
    rods = marks.instrumented and (marks.level(marks.instrumented[0]), marks.level(marks.instrumented[1]))
    landmarks = Landmarks(marks.view, spine, points, marks.front if marks.view == "lateral" else None, None, rods)
    ends = _curve_ends(marks, spine) if marks.view == "frontal" else None
    return measure_film(landmarks, frame, open_warnings(start, marks), marks.posture, ends)


def _curve_ends(marks: Marks, spine: Spine) -> list[tuple[str, str]] | None:
    """None has them found. No report may deny a curve that the marks show."""
    if marks.curves is None:
        return None
    ends, largest = [(marks.level(upper), marks.level(lower)) for upper, lower in marks.curves], largest_span(spine)
    if ends and largest and max(between_levels(spine, *pair).cobb for pair in ends) < THRESHOLD <= largest.cobb:
        raise ImpossibleError(
            f"The marks give {largest.cobb:.0f}° from {spine.levels[largest.upper]} to {spine.levels[largest.lower]}, "
            "but the report would deny any curve. Add that curve, or correct its endplates."
        )
    return ends


def _with_intervals(film: FilmReport, start: FilmReport) -> FilmReport:
    """The model's intervals hold for as long as its endplates and their curves do."""
    now, then = Marks.of(film), Marks.of(start)
    if any(getattr(now, name) != getattr(then, name) for name in ("view", "vertebrae", "levels", "s1")):
        return film
    if (now.curves or ()) != (then.curves or ()) or now.instrumented != then.instrumented:
        return film
    before = {(each.name, each.curve): each for each in start.measurements}
    return replace(
        film,
        curves=tuple(replace(a, uncertainty=b.uncertainty) for a, b in zip(film.curves, start.curves, strict=True)),
        measurements=tuple(
            replace(each, interval=old.interval)
            if (old := before.get((each.name, each.curve))) and abs(abs(old.value) - abs(each.value)) < _SAME_VALUE
            else each
            for each in film.measurements
        ),
    )
