"""Small films whose size says what spine they show, and a stand-in for the networks that reads it off."""

from dataclasses import replace

import numpy as np
from pydicom.uid import generate_uid

from scolio.landmarks.landmarks import Landmarks
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from tests.films import dx
from tests.followup.visits import TILTS, spine

_ROWS, _FRONTAL, _LATERAL = 300, 200, 201
_SLOPES = np.interp(range(17), [0, 4, 11, 16], [20, 15, -15, 15])


def film(angle=24, *, view="frontal", study=None, noise=0, **attributes):
    """Its thoracic curve has that many degrees. `study` is any text. Another `noise` gives other pixels."""
    shape = _ROWS + angle, {"frontal": _FRONTAL, "lateral": _LATERAL, "chest": 250}[view]
    if study is not None:
        attributes.setdefault("StudyInstanceUID", generate_uid(entropy_srcs=[study]))
    side = {"PatientOrientation": ["A", "F"]} if view == "lateral" else {}
    return dx(np.random.default_rng(noise).integers(0, 255, shape, np.uint8), **side | attributes)


def drawn_spine(angle, view="frontal"):
    whole = spine(TILTS * angle / 32 if view == "frontal" else _SLOPES)
    return replace(whole, corners=(whole.corners - (300, 40)) * 0.4 + (100, 10))


class DrawnModel:
    version, runtime, networks = "drawn", "cpu", {}
    runs = 0

    def __init__(self, *_):
        pass

    def report_film(self, radiograph):
        DrawnModel.runs += 1
        (rows, columns), frame = radiograph.pixels.shape, Frame.of(radiograph)
        if view := {_FRONTAL: "frontal", _LATERAL: "lateral"}.get(columns):
            marks = Landmarks(view, drawn_spine(rows - _ROWS, view), front="right" if view == "lateral" else None)
            found = measure_film(marks, frame, (), radiograph.posture)
        else:
            found = FilmReport(status="refused", reason="No spine was found.", reason_code="no-spine", frame=frame)
        return replace(found, model_version=self.version, runtime=self.runtime, conditions=radiograph.conditions)
