from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from scolio.landmarks.landmarks import PointName
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import FilmReport
from scolio.measurements.measure_film import measure_film
from scolionode.review.checks import ImpossibleError
from scolionode.review.corrections import Versions, corrected_films, differs
from scolionode.review.draft import Draft
from scolionode.review.marks import Marks
from scolionode.review.points import POINT_SETS
from tests.review.films import WARNINGS, measured_frontal, measured_lateral


@pytest.fixture(scope="module")
def film():
    return measured_frontal()


def corrected(film, automated=None, **changes):
    draft = Draft(based_on=1, films={"1.2": dict(Marks.of(film)) | changes})
    return corrected_films([Versions("1.2", film, automated or film)], draft)[0]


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
    assert (differs(result, film), result.uid, result.warnings) == (True, "1.2", WARNINGS)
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
    axis = np.array(Marks.of(film).points["hip-centre-1"])
    result = corrected(film, points={"hip-centre-1": tuple(axis - 5), "hip-centre-2": tuple(axis + 5)})
    incidences = [each.measurement("pelvic-incidence").value for each in (film, result)]
    assert incidences[0] == pytest.approx(incidences[1], abs=0.05)
    with pytest.raises(ImpossibleError, match="which way"):
        corrected(film, front=None)


def test_a_refused_film_is_measured_with_two_lines(film):
    refused = FilmReport(uid="1.2", status="refused", reason_code="no-spine", frame=film.frame)
    assert corrected(refused, never_prior=True, posture="supine").status == "refused"
    lines = [[(300, 200), (100, 200)], [(100, 600), (300, 800)]]
    with pytest.raises(ImpossibleError, match="Set the view"):
        corrected(refused, lines=lines)
    result = corrected(refused, view="frontal", lines=lines)
    assert (result.status, result.max_cobb, result.reason_code, result.uid) == ("measured", 45, None, "1.2")
    assert Marks.of(result).lines[1] == ((100, 600), (300, 800))


def test_a_rejected_film_stays_so_until_its_marks_take_that_back(film):
    rejected = Versions("1.2", film, film, "Wrong")
    for changes, kept in (({}, True), ({"posture": "supine"}, True), ({"rejected": False}, False)):
        draft = Draft(based_on=1, films={"1.2": rejected.marks.changed(**changes)})
        assert (corrected_films([rejected], draft) == [None]) == kept


def test_every_point_can_be_placed_and_comes_back(film):
    places = [name for each in POINT_SETS if each.view == "frontal" for name in each.places]
    assert {*places, "s1-left", "s1-right", "hip-axis"} == set(get_args(PointName))
    points = {name: (100.0 + 50 * number, 900.0) for number, name in enumerate(places)}
    assert Marks.of(corrected(film, points=points)).points == points


def test_instrumented_levels_are_set_and_cleared_with_their_warning(film):
    fused = corrected(film, instrumented=(3, 18))
    assert (fused.instrumented.upper, fused.instrumented.lower, Marks.of(fused).instrumented) == ("T3", "S1", (3, 18))
    assert not corrected(fused, film, instrumented=None, posture="standing").has_metal


def test_a_calibration_whose_ruler_is_not_on_record_can_be_seen_and_removed(film):
    calibrated = Versions("1.2", replace(film, frame=replace(film.frame, patient_spacing=0.37)), film)
    ruler = calibrated.marks.ruler
    assert ruler.millimetres / ruler.pixels == pytest.approx(0.37)
    draft = Draft(based_on=1, films={"1.2": calibrated.marks.changed(ruler=None, posture="supine")})
    assert corrected_films([calibrated], draft)[0].frame == film.frame


def few_vertebrae(*tilts):
    """Down to L5."""
    box = np.array([-40 - 20j, 40 - 20j, -40 + 20j, 40 + 20j])
    corners = np.array([box * np.exp(1j * np.radians(tilt)) + 300 + 70j * n for n, tilt in enumerate(tilts, 5)])
    return {"vertebrae": np.stack([corners.real, corners.imag], axis=-1).tolist(), "s1": None}


@pytest.mark.parametrize(("tilts", "angle"), [((4, 8, 2, -8), 16), ((8, 2, -8), 16), ((3, 0, -3), 6)])
def test_a_few_drawn_vertebrae_give_their_largest_angle(film, tilts, angle):
    result = corrected(film, curves=None, **few_vertebrae(*tilts))
    assert result.max_cobb == pytest.approx(angle, abs=0.01)
    assert [(curve.upper_end, curve.lower_end) for curve in result.curves] == [("L3", "L5")] * (angle >= 10)


def test_no_choice_of_curves_makes_the_report_deny_one_that_is_marked(film):
    with pytest.raises(ImpossibleError, match="16° from L3 to L5"):
        corrected(film, curves=[(0, 1)], **few_vertebrae(4, 8, 2, -8))
    assert corrected(film, curves=[], **few_vertebrae(4, 8, 2, -8)).max_cobb == pytest.approx(16, abs=0.01)


def test_a_warning_stays_until_what_it_is_about_is_changed(film):
    codes = ("levels-uncertain", "side-doubtful", "brace-suspected", "from-a-later-model")
    unclear = FilmWarning("endplate-unclear", "Poorly seen at T5.", ("T5",))
    warned = replace(
        film,
        warnings=(unclear, *(FilmWarning(code, "") for code in codes)),
        curves=tuple(replace(curve, uncertainty=4.0) for curve in film.curves),
    )

    def settled(**changes):
        return {each.code for each in warned.warnings} - {each.code for each in corrected(warned, **changes).warnings}

    ruler = {"line": [(0, 0), (0, 200)], "millimetres": 80}
    assert settled(ruler=ruler) == settled(curves=None) == set()
    assert corrected(warned, ruler=ruler).curves[0].uncertainty == 4
    assert settled(**with_t5(film, lambda corners: corners + 1)) == {"endplate-unclear"}
    assert settled(right_side="left") == {"side-doubtful"}
    assert settled(posture="standing") == {"brace-suspected"}
    assert settled(ribs=13) == {"levels-uncertain"}
    assert corrected(warned, ribs=13).warnings[0] == FilmWarning("endplate-unclear", "Poorly seen at T6.", ("T6",))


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
        ({"instrumented": (9, 4)}, "upper instrumented level"),
        ({"instrumented": (9, 19)}, "upper instrumented level"),
        ({"points": {"clavicle-left": (300, 9), "clavicle-right": (100, 9)}}, "clavicles have changed sides"),
        ({"points": {"clavicle-left": (1e9, 9)}}, "outside the film"),
        ({"lowest": "L6"}, "no such level"),
        ({"vertebrae": []}, "3 vertebrae or more"),
        ({"ruler": {"line": [(0, 0), (0, 200)], "millimetres": 2}}, "film is 18 mm long"),
        ({"lines": [[(1, 1), (1, 1)], [(1, 1), (90, 9)]]}, "no length"),
    ],
)
def test_impossible_marks_are_named(film, changes, message):
    with pytest.raises(ImpossibleError, match=message):
        corrected(film, **(with_t5(film, changes) if callable(changes) else changes))


def test_an_angle_that_metal_hides_is_not_signed_with_a_ruler_alone(film):
    warned = measure_film(film.landmarks(), film.frame, [FilmWarning("needs-reviewer", "")])
    hidden = replace(warned, uid="1.2")
    assert corrected(hidden, ruler={"line": [(0, 0), (0, 200)], "millimetres": 80}).max_cobb is None
    assert corrected(hidden, curves=[(5, 11)]).max_cobb == pytest.approx(film.max_cobb, abs=0.02)
