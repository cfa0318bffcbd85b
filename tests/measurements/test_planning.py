"""The further measurements that a surgeon plans with, on spines whose values are known."""

from dataclasses import replace

import numpy as np
import pytest

from scolio.measurements.findings import planning_vertebrae
from scolio.measurements.measure_film import measure_film
from tests.measurements.spines import film, frame, landmarks, lateral, tilts_through, values

POINTS = {
    "clavicle_left": (800, 210),
    "clavicle_right": (1200, 190),
    "iliac_crest_left": (800, 1090),
    "iliac_crest_right": (1200, 1110),
    "femoral_head_left": (850, 1400),
    "femoral_head_right": (1150, 1384),
}


def with_rods(marks, *levels):
    return measure_film(replace(marks, instrumented=levels), frame(right_side="left"))


def test_the_apex_is_the_vertebra_farthest_to_the_side_and_not_from_the_chord():
    shape = np.interp(range(18), [5, 11], [15, -15])
    assert [film(shape + lean).curves[0].apex for lean in (0, 10, -10)] == ["T8", "T10", "T6"]


def test_tilts_and_heights():
    found = film([0] * 16 + [-7, 0], sacrum=4, **POINTS)
    slope = np.degrees(np.arctan(20 / 400))
    expected = {"l4-tilt": 7, "sacral-obliquity": -4, "clavicle-angle": slope, "pelvic-obliquity": -slope}
    expected |= {"femoral-head-difference": 8, "height-t1-t12": (11 * 60 + 44) / 2, "height-t1-s1": 17 * 60 / 2}
    assert {name: values(found)[name] for name in expected} == pytest.approx(expected, abs=0.3)
    assert found.measurement("femoral-head-difference").text == "8 mm higher on the left side (magnified)"
    assert found.measurement("pelvic-obliquity").text == "3°, right side higher"


def test_what_a_film_could_not_have_had_is_not_listed_as_left_out():
    assert not film([0] * 18, sacrum=0).omitted
    assert {each.name for each in lateral().omitted} == {"pelvic-incidence", "pelvic-tilt", "pi-ll", "t1-pelvic-angle"}


def test_the_further_lateral_angles():
    found = film(np.interp(range(18), [0, 3, 13, 17], [20, 30, -25, 15]), "lateral", sacrum=40)
    assert (values(found)["kyphosis-max"], values(found)["lordosis-l4-s1"]) == (55, 35)
    assert found.measurement("kyphosis-max").label == "Largest kyphosis, T3 to L1"
    # T1 lies straight above S1, so the angle is the pelvic tilt less what T1 lies behind the hips.
    upright = film([0] * 18, "lateral", sacrum=0, hip_axis=(1100, 1288))
    assert values(upright)["t1-pelvic-angle"] == pytest.approx(45 - np.degrees(np.arctan(100 / 1098)), abs=0.01)


def test_the_junctions():
    frontal = with_rods(landmarks([0] * 15 + [-9, -3, 0], sacrum=0), "T4", "L3")
    assert (values(frontal)["liv-tilt"], values(frontal)["subjacent-disc-angle"]) == (9, 6)
    assert frontal.measurement("subjacent-disc-angle").text == "6°, open to the left"
    profile = landmarks([0, 0, 22, 15, 10] + [0] * 9 + [-4, -11, 0, 0], "lateral", sacrum=30)
    found = values(with_rods(profile, "T4", "L2"))
    assert (found["proximal-junctional-angle"], found["distal-junctional-angle"]) == (12, 7)
    to_the_pelvis = with_rods(profile, "T1", "S1")
    assert not [name for name in values(to_the_pelvis) if "junction" in name]
    assert [each.name for each in to_the_pelvis.omitted if "junction" in each.name] == ["proximal-junctional-angle"]


@pytest.mark.parametrize(("level", "beside", "expected"), [("L2", 6, "L2"), ("L1", 7, "L1"), ("L5", 200, None)])
def test_the_stable_and_the_last_touched_vertebra(level, beside, expected):
    shape = tilts_through(18, T5=25, T11=-25, L4=-15)
    spine = landmarks(shape).spine
    x = spine.centres[spine.levels.index(level), 0] + beside
    found = {
        each.name: each.text
        for each in planning_vertebrae(film(shape, s1_left=(x - 40, 1200), s1_right=(x + 40, 1200)))
    }
    assert found.get("stable-vertebra") == expected
    assert found.get("last-touched-vertebra") == {"L2": "L1", "L1": "T12", None: None}[expected]
