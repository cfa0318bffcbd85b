"""Reports of drawn spines, one for each kind of study that an impression template must cope with."""

from dataclasses import replace
from datetime import date

import numpy as np

from scolio.arrays import Floats
from scolio.followup.facts import FilmFacts, StudyFacts
from scolio.image.patient import Filing, Patient
from scolio.image.radiograph import Posture, Side, View
from scolio.landmarks.landmarks import Landmarks
from scolio.landmarks.spine import C7_TO_L5, Spine, corners_of, direction
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film, measure_lines
from scolio.report.assembly import derive
from scolio.report.study import StudyReport

_FRAME = Frame(to_stored=((1, 0, 0), (0, 1, 0), (0, 0, 1)), shape=(1400, 1000), stored_shape=(1400, 1000))
_TILTS = np.array([0, 3, 8, 14, 20, 24, 16, 4, -10, -20, -25, -18, -8, 2, 8, 11, 9, 4], float)
_SLOPES = np.array([19, 21, 21, 19, 16, 11, 5, -1, -6, -11, -14, -17, -19, -18, -15, -8, 3, 20], float)
_FRONT: dict[View, Side] = {"lateral": "right"}


def sample_studies() -> dict[str, StudyReport]:
    """By a description that can follow the word `on`."""
    known, bend = replace(_FRAME, right_side="left", spacing=0.4), np.linspace(40, 0, 18)
    standing, lateral = _film("frontal", _TILTS, known, "standing"), _film("lateral", _SLOPES, known)
    bent = [_film("frontal", 0.6 * _TILTS + side * bend, known, "bending") for side in (-1, 1)]
    warned = replace(
        _film("frontal", _TILTS, _FRAME),
        warnings=(FilmWarning("levels-uncertain", "The level names may be off by one."),),
    )
    by_hand = measure_lines(_FRAME, np.array([[0, 100.0], [200, 150]]), np.array([[0, 500.0], [200, 450]]))
    refused = FilmReport(status="refused", reason="No spine was found.", reason_code="no-spine")
    before, straight = [_study(2024, _film("frontal", 0.83 * _TILTS, known))], _film("frontal", 0.1 * _TILTS, known)
    operated = _film("frontal", 0.4 * _TILTS, known, rods=("T3", "L3"))
    return {
        "a study of four films": derive(_study(2025, standing, lateral, *bent), before),
        "a film with a warning, and no side, spacing or age": derive(StudyFacts(Filing(), (FilmFacts(warned),))),
        "a straight spine": derive(_study(2025, straight), [_study(2024, straight)]),
        "a film after surgery": derive(_study(2025, operated), before),
        "a lateral film alone": derive(_study(2025, lateral), [_study(2024, lateral)]),
        "a film measured by hand": derive(_study(2025, by_hand), before),
        "a refused film": derive(_study(2025, refused)),
    }


def _study(year: int, *films: FilmReport) -> StudyFacts:
    filing = Filing(Patient("SAMPLE", birth_date="20110101", sex="F"), str(year), date(year, 1, 1), year - 2011)
    return StudyFacts(filing, tuple(map(FilmFacts, films)))


def _film(
    view: View, tilts: Floats, frame: Frame, posture: Posture | None = None, rods: tuple[str, str] | None = None
) -> FilmReport:
    """C7 to L5 stacked along their tilts, with S1 below."""
    tilts = np.append(tilts, tilts[-1])
    down = 60 * direction(tilts + 90)
    centres = np.array([500, 100]) + np.cumsum(down, axis=0) - down / 2
    middles = np.stack([centres - 0.4 * down, centres + 0.4 * down], axis=1)
    corners = corners_of(middles, 40 * direction(np.c_[tilts, tilts]))
    spine, front = Spine(C7_TO_L5, corners[:-1]), _FRONT.get(view)
    landmarks = Landmarks(
        view, spine, {"s1-left": corners[-1, 0], "s1-right": corners[-1, 1]}, front, instrumented=rods
    )
    return measure_film(landmarks, frame, posture=posture)
