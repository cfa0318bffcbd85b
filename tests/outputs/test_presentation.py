"""The presentation state's content. conformance/test_rendering.py has DCMTK draw it."""

import numpy as np
import pytest

from tests.outputs.cases import STORAGE, STRAIGHT, case, gsps_lines, gsps_text, layer, sr_lines


@pytest.mark.parametrize("stored", STORAGE.values(), ids=STORAGE)
def test_it_has_the_reports_lines_and_every_endplate(stored):
    film = case(**stored)
    results = film.results("sr", "gsps")
    assert gsps_lines(results["gsps"]) == pytest.approx(sr_lines(results["sr"]).reshape(-1, 2, 2))
    corners = np.array([vertebra.corners for vertebra in film.assessment.vertebrae])
    assert gsps_lines(results["gsps"], "ENDPLATES") == pytest.approx(corners.reshape(-1, 2, 2) + 0.5, abs=0.01)
    assert gsps_text(results["gsps"], "CURVES") == "16° T1 to T5 32° T5 to T11 27° T11 to L4"


@pytest.mark.parametrize("mirrored", [False, True])
def test_it_marks_the_sides(mirrored):
    gsps = case(mirrored=mirrored).results("gsps")["gsps"]
    x = {
        text.UnformattedTextValue: text.BoundingBoxTopLeftHandCorner[0]
        for text in layer(gsps, "LEVELS").TextObjectSequence
    }
    assert (x["R"] > x["L"]) == mirrored


def test_a_straight_spine_has_no_empty_layer():
    gsps = case(STRAIGHT, PatientOrientation=None).results("gsps")["gsps"]
    assert [each.GraphicLayer for each in gsps.GraphicLayerSequence] == ["ENDPLATES", "LEVELS", "SUMMARY"]
    assert gsps_text(gsps).startswith("No curve of 10° or more.")
    assert gsps_text(gsps, "LEVELS").endswith("L5 side unknown")
