from dataclasses import replace

import numpy as np
import pytest

from scolio.measurements.film import FilmReport
from scolionode.review.checks import ImpossibleError
from scolionode.review.corrections import Versions, corrected_films, differs, rejected_films
from scolionode.review.marks import Draft, Marks
from tests.review.films import DOUBTS, measured_frontal, measured_lateral


@pytest.fixture(scope="module")
def film():
    return measured_frontal()


def corrected(film, automated=None, **changes):
    draft = Draft(based_on=1, films={"1.2": dict(Marks.of(film)) | changes})
    return corrected_films([Versions(film, automated or film)], draft)[0]


def test_untouched_landmarks_are_signed_as_they_are(film):
    assert corrected(film) == replace(film, reviewed=True)
    assert corrected(film, never_prior=True) == replace(film, reviewed=True, never_prior=True)
    assert not differs(corrected(film, never_prior=True), film)


@pytest.mark.parametrize("seed", range(5))
def test_a_saved_angle_is_that_of_the_lines_drawn_and_the_marks_come_back(film, seed):
    corners = (np.array(Marks.of(film).vertebrae) + np.random.default_rng(seed).uniform(-4, 4, (18, 4, 2))).round(2)
    result = corrected(film, vertebrae=corners.tolist(), curves=[(4, 11)])
    upper, lower = (complex(*np.diff(plate, axis=0)[0]) for plate in (corners[4, :2], corners[11, 2:]))
    (curve,) = result.curves
    assert (curve.upper_end, curve.lower_end, curve.uncertainty) == ("T4", "T11", None)
    assert curve.cobb == pytest.approx(abs(np.angle(upper / lower, deg=True)), abs=0.001)
    assert np.array_equal(Marks.of(result).vertebrae, corners)
    assert (differs(result, film), result.uid, result.warnings) == (True, "1.2", DOUBTS[1:])
    assert corrected(result, film, **dict(Marks.of(film))) == replace(film, reviewed=True)


@pytest.mark.parametrize(
    ("changes", "first", "has"),
    [
        ({"ribs": 13}, "T1", "T13"),
        ({"ribs": 11}, "C7", "T11"),
        ({"lumbar": 6, "lowest": "L6"}, "T1", "L6"),
        ({"lumbar": 4, "lowest": "L4"}, "C7", "L4"),
    ],
)
def test_other_counts_rename_the_levels_and_keep_the_angles(film, changes, first, has):
    result = corrected(film, **changes)
    levels = [vertebra.level for vertebra in result.vertebrae]
    assert (levels[0], has in levels) == (first, True)
    assert result.max_cobb == pytest.approx(film.max_cobb, abs=0.02)
    assert dict(Marks.of(result)).items() >= changes.items()


def test_side_posture_and_ruler(film):
    result = corrected(
        film, right_side="right", posture="supine", ruler={"line": [(0, 0), (0, 200)], "millimetres": 80}
    )
    assert {film.curves[0].convexity, result.curves[0].convexity} == {"left", "right"}
    assert (result.posture, result.conditions) == ("supine", ("supine",))
    assert film.measurement("coronal-balance") is None
    marks = Marks.of(film)
    pixels = np.mean(marks.vertebrae[0], axis=0)[0] - np.mean(marks.s1, axis=0)[0]
    assert result.measurement("coronal-balance").value == pytest.approx(0.4 * pixels, abs=0.1)


def test_the_hip_axis_lies_midway_between_the_heads():
    film = measured_lateral()
    (axis,) = np.array(Marks.of(film).heads)
    result = corrected(film, heads=[tuple(axis + shift) for shift in (-5, 5)])
    incidences = [each.measurement("pelvic-incidence").value for each in (film, result)]
    assert incidences[0] == pytest.approx(incidences[1], abs=0.05)
    with pytest.raises(ImpossibleError, match="which way"):
        corrected(film, front=None)


def test_a_refused_film_is_measured_with_two_lines(film):
    refused = FilmReport(uid="1.2", status="refused", reason_code="no-spine", frame=film.frame)
    assert corrected(refused, never_prior=True, posture="supine").status == "refused"
    result = corrected(refused, lines=[[(300, 200), (100, 200)], [(100, 600), (300, 800)]])
    assert (result.status, result.max_cobb, result.reason_code, result.uid) == ("measured", 45, None, "1.2")
    assert Marks.of(result).lines[1] == ((100, 600), (300, 800))


def test_a_rejected_film_keeps_no_number_and_opens_again_as_the_model_left_it(film):
    (rejected,) = rejected_films([Versions(film, film)])
    assert (rejected.status, rejected.max_cobb, rejected.vertebrae, rejected.reviewed) == ("refused", None, (), True)
    assert Versions(rejected, film).start == film


def with_t5(film, change):
    corners = np.array(Marks.of(film).vertebrae)
    corners[5] = change(corners[5])
    return {"vertebrae": corners.tolist()}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda corners: corners[[2, 3, 0, 1]], "lower endplate of T5 crosses"),
        (lambda corners: corners[[1, 0, 2, 3]], "upper endplate of T5 has its left end on the right"),
        (lambda corners: corners[[0, 1, 2, 2]], "lower endplate of T5 has no length"),
        (lambda corners: corners + 1e9, "T5 lies outside the film"),
        (lambda corners: corners - (0, 150), "T5 does not lie below T4"),
        ({"s1": [(100, 100), (200, 100)]}, "S1 does not lie below L5"),
        ({"curves": [(9, 4)]}, "must lie above"),
        ({"curves": [(4, 18)]}, "must lie above"),
        ({"curves": [(0, 4)]}, "above T1"),
        ({"curves": [(2, 8), (7, 12)]}, "overlap at T7"),
        ({"lowest": "L6"}, "no such level"),
        ({"vertebrae": []}, "3 vertebrae or more"),
        ({"ruler": {"line": [(0, 0), (0, 200)], "millimetres": 2}}, "film is 18 mm long"),
        ({"lines": [[(1, 1), (1, 1)], [(1, 1), (90, 9)]]}, "no length"),
    ],
)
def test_impossible_marks_are_named(film, changes, message):
    with pytest.raises(ImpossibleError, match=message):
        corrected(film, **(with_t5(film, changes) if callable(changes) else changes))
