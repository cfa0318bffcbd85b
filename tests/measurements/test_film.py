import sys
from dataclasses import replace

import numpy as np
import pytest

from scolio.landmarks.landmarks import AngleErrors
from scolio.landmarks.spine import C7_TO_L5
from scolio.measurements import catalogue, definitions
from scolio.measurements.measure_film import measure_film, measure_lines
from scolio.synthetic.lateral_phantom import draw_lateral_phantom, random_slopes
from scolio.synthetic.phantom import draw_phantom, random_tilts
from tests.measurements.spines import film, frame, landmarks, lateral, tilts_through, values

DOUBLE = tilts_through(18, T5=20, T11=-20, L4=10)


def between_lines(measurement):
    first, second = (np.diff(line, axis=0)[0] @ (1, 1j) for line in measurement.lines)
    return abs(np.angle(first / second, deg=True))


def test_a_spine_that_leans_to_the_patients_right():
    leaning = film([-3] * 18, sacrum=-3)
    found = values(leaning)
    # C7's centre lies 18 pitches of 60 pixels, less half a body, above S1's endplate.
    assert found["coronal-balance"] == pytest.approx((18 * 60 - 22) * np.sin(np.radians(3)) * 0.5, abs=0.01)
    assert found["offset-t1-l5"] == pytest.approx(16 * 60 * np.sin(np.radians(3)) * 0.5, abs=0.01)
    assert found["t1-tilt"] == 3
    assert leaning.measurement("coronal-balance").text == "28 mm to the right (magnified)"
    assert leaning.measurement("t1-tilt").text == "3°, left side higher"


def test_an_unknown_side_takes_the_images_left_as_the_right_and_names_the_image():
    known, unknown = (film([-3] * 18, sacrum=0, side=side) for side in ("left", None))
    assert values(unknown) == values(known)
    assert "to image left" in unknown.measurement("coronal-balance").text
    assert unknown.measurement("t1-tilt").text == "3°, image right side higher"


def test_a_thoracic_apex_is_measured_from_c7_and_a_lumbar_one_from_the_sacrum():
    drawn = landmarks(DOUBLE, sacrum=0)
    x = dict(zip(C7_TO_L5, drawn.spine.centres[:, 0], strict=True))
    report = film(DOUBLE, sacrum=0)
    found = {report.curves[m.curve].apex: m.value for m in report.measurements if m.name == "apical-translation"}
    sacrum = (drawn.points["s1-left"][0] + drawn.points["s1-right"][0]) / 2
    assert found["T8"] == pytest.approx((x["C7"] - x["T8"]) / 2, abs=0.01) and found["T8"] > 0
    assert found[report.curves[-1].apex] == pytest.approx((sacrum - x[report.curves[-1].apex]) / 2, abs=0.01)


def test_a_length_prefers_the_patients_plane_and_needs_a_spacing():
    drawn = landmarks([-3] * 18, sacrum=0)
    detector, patient, none = (
        measure_film(drawn, frame(**known)) for known in ({"spacing": 1}, {"spacing": 1, "patient_spacing": 0.8}, {})
    )
    balance = patient.measurement("coronal-balance")
    assert balance.value == pytest.approx(0.8 * values(detector)["coronal-balance"], abs=0.01)
    assert (balance.plane, detector.measurement("coronal-balance").plane) == ("patient", "detector")
    assert patient.measurement("offset-t1-l5") == detector.measurement("offset-t1-l5")
    assert not [each for each in none.measurements if each.unit == "mm"]
    assert {each.name: each.reason for each in none.omitted}["coronal-balance"] == "The film has no pixel spacing."


def test_the_lateral_measurements():
    sacrum = np.mean([*landmarks([0] * 18, sacrum=35).points.values()], axis=0)
    upright = film([0] * 18, "lateral", sacrum=35, hip_axis=sacrum + 200 * np.array([np.sin(0.2), np.cos(0.2)]))
    tilt = np.degrees(0.2)
    expected = {"pelvic-tilt": tilt, "pelvic-incidence": tilt + 35, "pi-ll": tilt, "lordosis-l1-s1": 35}
    assert {name: values(upright)[name] for name in expected} == pytest.approx(expected, abs=0.001)
    assert values(upright)["sva"] == pytest.approx((1000 - upright.points["s1-left"][0]) / 2, abs=0.01)
    assert between_lines(upright.measurement("pelvic-incidence")) == pytest.approx(tilt + 35, abs=0.01)
    found = values(lateral(32, 8, 4))
    assert [found[f"kyphosis-{ends}"] for ends in ("t5-t12", "t2-t5", "t10-l2", "t1-t12")] == [32, 8, 4, 36]
    assert (found["t1-slope"], found["sacral-slope"]) == (21, 35)
    assert not lateral().curves and lateral().max_cobb is None


def test_what_lacks_its_landmarks_is_left_out_with_the_reason():
    reasons = {each.name: each.reason for each in lateral(sacrum=None, part=slice(3, None)).omitted}
    assert reasons["lordosis-l1-s1"] == "S1 was not found on the film."
    assert reasons["kyphosis-t2-t5"] == "T2 was not found on the film."
    assert "femoral heads" in reasons["pelvic-tilt"] and "kyphosis-t5-t12" not in reasons


def test_intervals_come_from_the_models_errors():
    drawn = landmarks([0] * 18, "lateral", sacrum=30)
    errors = AngleErrors((*C7_TO_L5, "S1"), np.zeros((2, 19, 2)), np.tile([3.0, 4.0], (19, 1)), 2.0)
    report = measure_film(replace(drawn, errors=errors), frame(spacing=1))
    assert [report.measurement(name).interval for name in ("kyphosis-t5-t12", "sacral-slope", "sva")] == [10, 6, None]


@pytest.mark.parametrize("view", ["frontal", "lateral"])
def test_mirroring_changes_no_value_and_every_angle_is_that_of_its_lines(view):
    rng = np.random.default_rng(0)
    for _ in range(15):
        *tilts, sacrum = random_slopes(rng) if view == "lateral" else [*random_tilts(rng, 18), 0]
        shape = {"sacrum": sacrum, "hip_axis": (1000, 1400)}
        plain, mirrored = film(tilts, view, **shape), film(tilts, view, mirrored=True, side="right", **shape)
        for one, other in zip(plain.measurements, mirrored.measurements, strict=True):
            assert (one.value, one.label) == (pytest.approx(other.value, abs=0.002), other.label)
            assert all(0 <= x <= 2000 and 0 <= y < 1500 for line in one.lines for x, y in line)
            if one.unit == "deg" and one.lines:
                assert between_lines(other) == pytest.approx(abs(one.value), abs=0.01), one.name


@pytest.mark.parametrize(
    ("part", "cut"), [(slice(3, None), None), (slice(6, None), "T6"), (slice(0, 15), "L2"), (slice(1, 17), None)]
)
def test_a_curve_that_runs_off_the_film_is_a_lower_bound(part, cut):
    report = film(DOUBLE, part=part)
    open_ended = [curve for curve in report.curves if curve.at_least and curve.upper_end != "T3"]
    assert [cut in (curve.upper_end, curve.lower_end) for curve in open_ended] == [True] * bool(cut)
    assert [(d.code, d.levels) for d in report.warnings if d.levels != ("T3",)] == [("curve-cut-off", (cut,))] * bool(
        cut
    )
    assert report.measurement("max-cobb").text.startswith("at least") == (cut == "T6")
    assert measure_film(report.landmarks(), report.frame, report.warnings).warnings == report.warnings


@pytest.mark.parametrize(("ribs", "lumbar"), [(11, 5), (11, 6), (13, 4), (13, 5), (12, 6)])
def test_other_counts_of_vertebrae(ribs, lumbar):
    levels = (*(f"T{n + 1}" for n in range(ribs)), *(f"L{n + 1}" for n in range(lumbar)))
    tilts = 15 * np.sin(np.clip(ribs - 1 - np.arange(len(levels)), -3, 3) * np.pi / 6)
    frontal = film(tilts, levels=levels, sacrum=0)
    assert [(curve.apex, curve.region) for curve in frontal.curves] == [(f"T{ribs}", "thoracolumbar")]
    assert frontal.whole and not frontal.warnings
    kyphosis = film(tilts, "lateral", levels=levels).measurement("kyphosis-t5-t12")
    assert kyphosis.label == f"Kyphosis T5 to T{min(ribs, 12)}"


def test_a_persons_ends_replace_the_curves_that_were_found():
    report = film(DOUBLE, ends=[("L2", "L4"), ("T5", "T11")])
    assert [(curve.upper_end, curve.major) for curve in report.curves] == [("T5", True), ("L2", False)]
    assert film(DOUBLE, ends=[]).curves == ()


def test_a_film_measured_with_two_lines():
    report = measure_lines(frame(), np.array([[200, 200.0], [100, 100]]), np.array([[100, 700.0], [300, 700]]))
    assert (report.max_cobb, report.severity, report.vertebrae) == (45, "severe", ())
    assert between_lines(report.measurement("max-cobb")) == pytest.approx(45)


def test_a_new_file_is_all_that_a_new_measurement_needs(tmp_path, monkeypatch, request):
    (tmp_path / "l4_tilt.py").write_text(
        "from scolio.measurements.definition import *\n"
        "L4 = Definition(name='l4-tilt', view='frontal', code=Code('L4', '99X', 'L4 tilt'), label='L4 tilt',"
        " of_film=lambda film: Reading(film.tilt(('L4', 0))))"
    )
    monkeypatch.setattr(definitions, "__path__", [*definitions.__path__, str(tmp_path)])
    request.addfinalizer(catalogue.film_definitions.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop(f"{definitions.__name__}.l4_tilt"))
    catalogue.film_definitions.cache_clear()
    assert film(DOUBLE).measurement("l4-tilt").text == "10°" and "l4-tilt" in catalogue.all_codes()


def test_codes_are_distinct_and_fit_dicom():
    codes = catalogue.all_codes().values()
    assert len({code.value for code in codes}) == len(codes)
    assert all(len(code.value) <= 16 and len(code.meaning) <= 64 for code in codes)


def test_the_phantoms_landmarks_lie_on_drawn_edges():
    for phantom in (draw_phantom(), draw_lateral_phantom(front="left")):
        marks = phantom.landmarks
        x, y = ((marks.points["s1-left"] + marks.points["s1-right"]) / 2).round().astype(int)
        assert marks.spine.levels == C7_TO_L5 and marks.points["s1-left"][0] < x
        assert phantom.pixels[y + 10 : y + 16, x].mean() > phantom.pixels[y - 10 : y - 6, x].mean() + 5
    assert values(measure_film(marks, frame()))["sacral-slope"] == 37
