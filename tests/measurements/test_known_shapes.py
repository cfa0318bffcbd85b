from dataclasses import replace

import numpy as np
import pytest

from scolio.measurements.curves import angle_matrix, first_component, region, severity
from scolio.report.stored import FILM_JSON
from tests.measurements.spines import assess, spine, tilts_through


def ends_and_angles(film):
    return [(curve.upper_end, curve.lower_end, round(curve.cobb, 1)) for curve in film.curves]


@pytest.mark.parametrize("lean", [0, 7])
def test_a_straight_spine_has_no_curve(lean):
    result = assess(spine([lean] * 17))
    assert (result.curves, result.max_cobb, result.severity) == ((), 0, "normal-mild")


@pytest.mark.parametrize(("half", "count"), [(4.99, 0), (5, 1)])
def test_a_curve_starts_at_ten_degrees(half, count):
    result = assess(spine(tilts_through(T5=half, T12=-half)))
    assert len(result.curves) == count
    assert result.max_cobb == pytest.approx(2 * half)


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ({"T5": 8, "T12": -9}, [("T5", "T12", 17)]),
        ({"T4": 8, "T11": -20, "L4": 12}, [("T4", "T11", 28), ("T11", "L4", 32)]),
        ({"T1": -9, "T5": 20, "T11": -25, "L4": 14}, [("T1", "T5", 29), ("T5", "T11", 45), ("T11", "L4", 39)]),
        (
            {"T1": 9, "T4": -12, "T8": 15, "T12": -14, "L4": 8},
            [("T1", "T4", 21), ("T4", "T8", 27), ("T8", "T12", 29), ("T12", "L4", 22)],
        ),
        ({"T1": 0, "T6": 50, "T12": -50, "L4": 0}, [("T1", "T6", 50), ("T6", "T12", 100), ("T12", "L4", 50)]),
    ],
    ids=["single", "double", "triple", "four", "over-90"],
)
def test_any_number_of_curves(ends, expected):
    result = assess(spine(tilts_through(**ends)))
    assert ends_and_angles(result) == expected
    assert [curve.cobb for curve in result.curves if curve.major] == [result.max_cobb]
    assert result.max_cobb == pytest.approx(max(angle for *_, angle in expected))


@pytest.mark.parametrize(
    ("first_tilt", "curves", "grade"),
    [
        (9, [("T6", "T12", "right", 23.3), ("T12", "L4", "left", 25.7)], "moderate"),
        (-14, [("T1", "T7", "left", 42.4), ("T7", "L2", "right", 50.9)], "severe"),
        (5, [("T1", "T7", "right", 12.0), ("T7", "T12", "left", 13.4), ("T12", "L4", "right", 15.8)], "normal-mild"),
        (-2, [("T2", "T6", "left", 10.4), ("T6", "L1", "right", 26.0), ("L1", "L4", "left", 15.8)], "moderate"),
        (7, [("T5", "T10", "right", 16.0), ("T10", "L3", "left", 17.8)], "normal-mild"),
    ],
    ids=list("abcde"),
)
def test_the_patterns_of_the_papers_table_6(first_tilt, curves, grade):
    ends = {curves[0][0]: first_tilt}
    for upper, lower, side, cobb in curves:
        ends[lower] = ends[upper] + (-cobb if side == "right" else cobb)
    result = assess(spine(tilts_through(18, **ends)), right_side="left")
    assert [(c.upper_end, c.lower_end, c.convexity, round(c.cobb, 1)) for c in result.curves] == curves
    assert result.severity == grade


def test_a_small_counter_bend_does_not_split_a_curve():
    result = assess(spine(tilts_through(T2=9, T7=-2, T10=2, L3=-15)))
    assert ends_and_angles(result) == [("T2", "L3", 24)]


def test_c7_ends_no_curve():
    result = assess(spine(tilts_through(18, C7=-14, T7=28, L2=-22)))
    assert result.curves[0].upper_end == "T1"
    assert result.curves == assess(spine(tilts_through(18, C7=-14, T7=28, L2=-22)[1:])).curves


def test_l5_ends_no_curve():
    assert ends_and_angles(assess(spine(tilts_through(T11=-9, L5=15))))[0][:2] == ("T11", "L4")


def test_an_end_vertebra_is_the_one_with_the_most_tilted_endplate():
    wedges = np.zeros(17)
    wedges[5] = 8
    shape = spine(tilts_through(T5=9, T12=-9), wedges)
    (curve,) = assess(shape).curves
    assert curve.upper_end == "T6"
    assert curve.cobb == pytest.approx(shape.angles[5, 0] + 9, abs=1e-3)


def test_named_end_vertebrae_replace_the_svd():
    shape = spine(tilts_through(T5=15, T12=-15))
    (curve,) = assess(replace(shape, ends=(5, 10))).curves
    assert (curve.upper_end, curve.lower_end) == ("T6", "T11")
    assert curve.cobb == pytest.approx(shape.angles[5, 0] - shape.angles[10, 1], abs=1e-3)


@pytest.mark.parametrize(("right_side", "side"), [(None, "image-left"), ("left", "right"), ("right", "left")])
def test_apex_and_side_follow_the_bulge(right_side, side):
    shape = spine(tilts_through(T5=9, T11=-9))
    assert shape.centres[7, 0] < shape.centres[[4, 10], 0].min()
    (curve,) = assess(shape, right_side=right_side).curves
    assert (curve.apex, curve.region, curve.convexity) == ("T8", "thoracic", side)


def test_the_wedging_index_is_the_mean_over_the_curve():
    wedges = np.zeros(17)
    wedges[[0, 6, 7, 8]] = 1, 4, -1, 2
    (curve,) = assess(spine(tilts_through(T5=9, T11=-9), wedges)).curves
    assert curve.vwi == pytest.approx(1)


def test_pc1_is_the_centred_tilt_in_degrees():
    tilts = tilts_through(T5=20, T12=-11)
    component = first_component(angle_matrix(spine(tilts, np.linspace(-3, 5, 17))))
    assert component == pytest.approx(tilts - tilts.mean(), abs=1e-4)


def test_the_offset_needs_a_spacing():
    shape = spine([-30] * 17)
    assert assess(shape).measurement("offset-t1-l5") is None
    assert assess(shape, spacing=0.5).measurement("offset-t1-l5").value == pytest.approx(16 * 60 * 0.5 * 0.5)


def test_regions_and_grades():
    regions = ["cervicothoracic", "thoracic", "thoracic", "thoracolumbar", "thoracolumbar", "lumbar"]
    assert [region(level) for level in ("T1", "T2", "T11", "T12", "L1", "L2")] == regions
    assert [severity(cobb) for cobb in (19.9, 20, 39.9, 40)] == ["normal-mild", "moderate", "moderate", "severe"]


def test_a_film_survives_its_json():
    result = assess(spine(tilts_through(T5=20, T12=-11)), spacing=0.2, conditions=("in-brace",))
    assert FILM_JSON.validate_python(FILM_JSON.dump_python(result, mode="json") | {"a_later_key": 1}) == result
