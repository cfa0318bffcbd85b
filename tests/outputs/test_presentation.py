"""The presentation state's content. conformance/test_rendering.py has DCMTK draw it."""

import numpy as np
import pytest

from scolio.measurements.anatomy import FilmWarning
from tests.outputs.cases import STORAGE, STRAIGHT, case, gsps_lines, gsps_text, lateral, layer, sr_lines


@pytest.mark.parametrize("stored", STORAGE.values(), ids=STORAGE)
def test_it_has_the_reports_lines_and_every_endplate(stored):
    film = case(**stored)
    results = film.results("sr", "gsps")
    assert gsps_lines(results["gsps"])[:6] == pytest.approx(sr_lines(results["sr"]).reshape(-1, 2, 2))
    corners = np.array([vertebra.corners for vertebra in film.film.vertebrae])
    assert gsps_lines(results["gsps"], "ENDPLATES")[:-1] == pytest.approx(corners.reshape(-1, 2, 2) + 0.5, abs=0.01)
    assert (
        gsps_text(results["gsps"], "CURVES")
        == "16° T1 to T5 32° T5 to T11 27° T11 to L4 7 mm to the left Coronal balance"
    )


@pytest.mark.parametrize("mirrored", [False, True])
def test_it_marks_the_sides(mirrored):
    gsps = case(mirrored=mirrored).results("gsps")["gsps"]
    x = {
        text.UnformattedTextValue: text.BoundingBoxTopLeftHandCorner[0]
        for text in layer(gsps, "LEVELS").TextObjectSequence
    }
    assert (x["R"] > x["L"]) == mirrored


@pytest.mark.parametrize("front", ["left", "right"])
def test_a_lateral_film_is_marked_front_and_back(front):
    gsps = lateral(front).results("gsps")["gsps"]
    x = {
        text.UnformattedTextValue: text.BoundingBoxTopLeftHandCorner[0]
        for text in layer(gsps, "LEVELS").TextObjectSequence
    }
    assert (x["Front"] > x["Back"]) == (front == "right")
    assert "Kyphosis T5 to T12" in gsps_text(gsps, "CURVES")


def test_a_straight_spine_shows_its_largest_angle():
    gsps = case(STRAIGHT, PatientOrientation=None).results("gsps")["gsps"]
    assert gsps_text(gsps, "CURVES").startswith("4° Largest angle")
    assert gsps_text(gsps, "LEVELS").endswith("L5 side unknown")


def test_a_long_text_with_a_backslash_is_split_into_valid_notes():
    gsps = case().having(warnings=(FilmWarning("long", "Левая\\правая side. " * 200),)).results("gsps")["gsps"]
    assert max(len(text.UnformattedTextValue.encode()) for text in layer(gsps, "SUMMARY").TextObjectSequence) <= 1024
    assert gsps_text(gsps).count("side") == 200
