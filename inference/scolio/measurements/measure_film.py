"""From a film's landmarks to its report."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scolio.image.radiograph import Posture
from scolio.landmarks.landmarks import Landmarks
from scolio.measurements import curves
from scolio.measurements.assessment import Doubt, Vertebra
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.frontal import describe_curve


def measure_film(
    landmarks: Landmarks, frame: Frame, warnings: Sequence[Doubt] = (), posture: Posture | None = None
) -> FilmReport:
    spine, errors = landmarks.spine, landmarks.errors
    confidence = np.ones(len(spine.levels)) if spine.confidence is None else spine.confidence
    corners, angles = frame.stored(spine.corners).round(3).tolist(), spine.angles.round(3).tolist()
    film = FilmReport(
        status="measured",
        warnings=tuple(warnings),
        view=landmarks.view,
        posture=posture,
        front=landmarks.front,
        frame=frame,
        vertebrae=tuple(
            Vertebra(level, (tuple(a), tuple(b), tuple(c), tuple(d)), upper, lower, round(float(sure), 3))
            for level, (a, b, c, d), (upper, lower), sure in zip(spine.levels, corners, angles, confidence, strict=True)
        ),
        points={name: tuple(frame.stored(point).round(3).tolist()) for name, point in landmarks.points.items()},
    )
    if landmarks.view == "lateral":
        return film
    spans, largest = curves.find_curves(spine)
    major = max(spans, key=lambda span: span.cobb, default=None)
    found = [describe_curve(spine, span, frame.right_side, span is major) for span in spans]
    if errors:
        found = [replace(c, uncertainty=errors.interval((c.upper_end, 0), (c.lower_end, 1))) for c in found]
    return replace(film, curves=tuple(found), max_cobb=round(largest, 3), severity=curves.severity(round(largest, 3)))
