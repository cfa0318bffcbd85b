"""From a film's landmarks to its report."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scolio.arrays import Floats
from scolio.image.radiograph import Posture
from scolio.landmarks.landmarks import Landmarks
from scolio.landmarks.spine import Spine, tilt
from scolio.measurements.anatomy import Curve, FilmWarning, Instrumented, Vertebra, describe_curve
from scolio.measurements.catalogue import film_definitions
from scolio.measurements.curves import Span, between_levels, find_curves, largest_span, runs_off
from scolio.measurements.definition import DIGITS, Reading
from scolio.measurements.definitions.curves import MAX_COBB
from scolio.measurements.film import CUT_OFF, NEEDS_REVIEWER, SIDE_DOUBTFUL, FilmReport, Frame
from scolio.measurements.lean import with_posture
from scolio.measurements.lines import segment
from scolio.measurements.marked_film import LOWER, UPPER, MarkedFilm
from scolio.measurements.measurement import Measurement, Omission
from scolio.measurements.words import cobb_text

_WIDEST_INTERVAL = 16.0
"""Degrees. Under rods, no film has shown that a wider interval holds, and the angle would say little."""
_HIDDEN = "Metal hides too much for an angle to be given."


def measure_film(
    landmarks: Landmarks,
    frame: Frame,
    warnings: Sequence[FilmWarning] = (),
    posture: Posture | None = None,
    ends: Sequence[tuple[str, str]] | None = None,
) -> FilmReport:
    """`ends` are a person's curves, each an upper and a lower level. They are kept even under 10 degrees.

    With the warning `side-doubtful` the frame loses its side, so that nothing can name one. With `needs-reviewer`
    there is no Cobb angle.
    """
    if any(warning.code == SIDE_DOUBTFUL for warning in warnings):
        frame = replace(frame, right_side=None)
    marked = MarkedFilm(landmarks, frame)
    if landmarks.view == "frontal":
        marked = _with_curves(marked, ends)
    still_hidden = any(warning.code == NEEDS_REVIEWER for warning in warnings)
    warnings = [warning for warning in warnings if warning.code not in (CUT_OFF, NEEDS_REVIEWER)]
    if still_hidden or any(_is_hidden(marked, curve) for curve in marked.curves):
        marked = MarkedFilm(landmarks, frame, why_no_angle=_HIDDEN)
        warnings.append(FilmWarning(NEEDS_REVIEWER, f"{_HIDDEN} A reviewer must place the lines."))
    results = [each for entry in film_definitions() if entry.view == landmarks.view for each in entry.apply(marked)]
    film = FilmReport(
        status="measured",
        warnings=(*warnings, *_cut_off(landmarks.spine, marked.curves)),
        view=landmarks.view,
        posture=posture,
        front=landmarks.front,
        frame=frame,
        vertebrae=_vertebrae(landmarks.spine, frame),
        points={name: tuple(frame.stored(point).round(DIGITS).tolist()) for name, point in landmarks.points.items()},
        instrumented=Instrumented(*landmarks.instrumented) if landmarks.instrumented else None,
        curves=marked.curves,
        max_cobb=marked.largest.cobb if marked.largest else None,
        measurements=tuple(each for each in results if isinstance(each, Measurement)),
        omitted=tuple(dict.fromkeys(each for each in results if isinstance(each, Omission))),
    )
    return with_posture(film, posture) if landmarks.view == "frontal" else film


def measure_lines(frame: Frame, upper: Floats, lower: Floats, posture: Posture | None = None) -> FilmReport:
    """A frontal film measured by hand. Each line is (2, 2) in the upright frame, with its ends in either order."""
    ordered = (line[np.argsort(line[:, 0])] for line in (upper, lower))
    lines = [segment(left, right, frame.shape) for left, right in ordered]
    first, second = (float(tilt(right - left)) for left, right in lines)
    angle = round(abs(first - second), DIGITS)
    measurement = replace(MAX_COBB.measurement(Reading(angle, cobb_text(angle), lines), frame), brief=True)
    film = FilmReport(status="measured", view="frontal", frame=frame, max_cobb=angle, measurements=(measurement,))
    return with_posture(film, posture)


def remeasured(film: FilmReport, landmarks: Landmarks) -> FilmReport:
    """The same curves and intervals, with what follows from a change to the film's side or its instrumented levels."""
    assert film.frame
    ends = [(curve.upper_end, curve.lower_end) for curve in film.curves]
    new = measure_film(landmarks, film.frame, film.warnings, film.posture, ends)
    intervals = {(each.name, each.curve): each.interval for each in film.measurements}
    return replace(
        film,
        frame=new.frame,
        instrumented=new.instrumented,
        curves=tuple(replace(a, uncertainty=b.uncertainty) for a, b in zip(new.curves, film.curves, strict=True)),
        measurements=tuple(replace(each, interval=intervals.get((each.name, each.curve))) for each in new.measurements),
        omitted=new.omitted,
    )


def _with_curves(film: MarkedFilm, ends: Sequence[tuple[str, str]] | None) -> MarkedFilm:
    spine = film.landmarks.spine
    spans = list(find_curves(spine)[0]) if ends is None else [between_levels(spine, *pair) for pair in ends]
    spans.sort(key=lambda span: (span.upper, span.lower))
    largest = max(spans, key=lambda span: span.cobb) if spans else largest_span(spine)

    def curve(span: Span) -> Curve:
        found = describe_curve(spine, span, film.frame.right_side, major=span is largest)
        return replace(found, uncertainty=film.interval((found.upper_end, UPPER), (found.lower_end, LOWER)))

    return replace(film, curves=tuple(map(curve, spans)), largest=curve(largest) if largest else None)


def _is_hidden(film: MarkedFilm, curve: Curve) -> bool:
    ends = (curve.upper_end, UPPER), (curve.lower_end, LOWER)
    return film.under_metal(*ends) and (curve.uncertainty or 0) > _WIDEST_INTERVAL


def _cut_off(spine: Spine, curves: Sequence[Curve]) -> list[FilmWarning]:
    return [
        FilmWarning(CUT_OFF, f"The curve from {upper} to {lower} runs off the film, and may be larger.", edges)
        for upper, lower in ((curve.upper_end, curve.lower_end) for curve in curves)
        if (edges := runs_off(spine, between_levels(spine, upper, lower)))
    ]


def _vertebrae(spine: Spine, frame: Frame) -> tuple[Vertebra, ...]:
    confidence = np.ones(len(spine.levels)) if spine.confidence is None else spine.confidence
    corners, angles = frame.stored(spine.corners).round(DIGITS).tolist(), spine.angles.round(DIGITS).tolist()
    return tuple(
        Vertebra(level, (tuple(a), tuple(b), tuple(c), tuple(d)), upper, lower, round(float(sure), DIGITS))
        for level, (a, b, c, d), (upper, lower), sure in zip(spine.levels, corners, angles, confidence, strict=True)
    )
