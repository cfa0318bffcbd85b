import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from scolio.followup.rule import compare
from tests.followup.visits import TILTS, visit

THEN, NOW = "20230101", "20240301"


def angles(comparison):
    return [(c.upper_end, c.lower_end, round(c.prior_cobb), round(c.cobb)) for c in comparison.curves]


def test_a_grown_curve_is_possible_progression():
    prior = visit(THEN)
    comparison = compare(visit(NOW, TILTS * 1.25), [prior])
    assert angles(comparison) == [("T5", "T11", 32, 40), ("T11", "L4", 27, 34)]
    assert [curve.curve for curve in comparison.curves] == [0, 1]
    assert (comparison.prior.sop_instance_uid, comparison.interval_days) == (prior.uid, 425)
    assert comparison.summary.startswith("Possible progression against the automated measurement of 2023-01-01")
    assert "1 year 2 months" in comparison.summary and "32° to 40° (+8°)" in comparison.summary
    assert json.loads(json.dumps(comparison.to_dict()))["prior_date"] == "2023-01-01"


def test_today_is_measured_between_the_priors_end_vertebrae():
    tilts = TILTS.copy()
    tilts[5] = 19
    today = visit(NOW, tilts)
    assert (today.assessment.curves[0].upper_end, today.assessment.max_cobb) == ("T6", pytest.approx(36, abs=0.01))
    assert angles(compare(today, [visit(THEN)]))[0] == ("T5", "T11", 32, 32)


@pytest.mark.parametrize(
    ("rise", "then", "now", "note"),
    [
        (5.0, {}, {}, None),
        (4.7, {}, {}, "under 5° before rounding"),
        (7.0, {"uncertainty": 5.0}, {"uncertainty": 5.0}, "uncertainty of 7.1°"),
        (7.2, {"uncertainty": 5.0}, {"uncertainty": 5.0}, None),
        (9.0, {"uncertainty": None}, {}, "does not state its uncertainty"),
        (9.0, {"warned": True}, {}, "the prior's measurement carries a warning"),
        (9.0, {}, {"warned": True}, "today's measurement carries a warning"),
    ],
)
def test_when_a_rise_is_called_progression(rise, then, now, note):
    comparison = compare(visit(NOW, TILTS * (1 + rise / 32), **now), [visit(THEN, **then)])
    curve = comparison.curves[0]
    assert curve.change == pytest.approx(rise)
    assert curve.possible_progression == comparison.possible_progression == (note is None)
    assert ("Possible progression" in comparison.summary) == (note is None)
    assert curve.note is None if note is None else note in curve.note


def test_an_improved_curve_has_a_negative_change():
    curve = compare(visit(NOW, TILTS * 0.75), [visit(THEN)]).curves[0]
    assert (curve.change, curve.possible_progression, curve.note) == (pytest.approx(-8), False, None)


@pytest.mark.parametrize(("slip", "ends"), [(1, ("T6", "T12")), (-1, ("T4", "T10"))])
def test_slipped_level_names_measure_the_same_bones(slip, ends):
    comparison = compare(visit(NOW, shape={"slip": slip, "size": 1.2}), [visit(THEN)])
    assert (comparison.level_shift, angles(comparison)[0]) == (slip, (*ends, 32, 32))


def test_a_curve_whose_end_slipped_off_the_list_is_not_compared():
    tilts = np.array([18, 14, 6, -3, -10, -15, -16, -12, -5, 3, 9, 13, 14, 10, 5, 2, 0])
    first, second, *_ = compare(visit(NOW, tilts, shape={"slip": -1}), [visit(THEN, tilts)]).curves
    assert (first.change, first.text) == (None, "T1 to T7: not compared")
    assert "not measured on today's film" in first.note
    assert second.change == 0


@pytest.mark.parametrize("sides", [("left", "right"), (None, "right"), ("left", None), (None, None)])
def test_a_film_stored_mirrored_gives_the_same_change(sides):
    today = visit(NOW, TILTS * 1.25, side=sides[1], shape={"mirrored": True})
    assert angles(compare(today, [visit(THEN, side=sides[0])]))[0] == ("T5", "T11", 32, 40)


@pytest.mark.parametrize("today", [{"side": "right"}, {"shape": {"mirrored": True}}])
def test_headers_that_disagree_about_the_side_are_not_compared(today):
    comparison = compare(visit(NOW, **today), [visit(THEN)])
    assert (comparison.reason_code, comparison.curves) == ("sides-disagree", ())


def test_spines_of_different_shape_are_not_compared():
    comparison = compare(visit(NOW, 22 * np.sin(np.arange(17) * 1.1)), [visit(THEN)])
    assert (comparison.reason_code, comparison.curves) == ("not-aligned", ())
    assert comparison.summary.endswith("the two spines could not be aligned.")


def test_a_new_curve_is_measured_on_the_prior_too():
    curve = compare(visit(NOW, TILTS * 0.75), [visit(THEN, TILTS * 0.25)]).curves[0]
    assert (curve.new, curve.text, curve.possible_progression) == (True, "T5 to T11: 8° to 24° (+16°)", True)


def test_a_curve_that_fell_under_ten_degrees_is_still_reported():
    curve = compare(visit(NOW, TILTS * 0.25), [visit(THEN, TILTS * 0.5)]).curves[0]
    assert (curve.curve, curve.text) == (None, "T5 to T11: 16° to 8° (-8°)")


def test_two_straight_spines():
    comparison = compare(visit(NOW, TILTS * 0.1), [visit(THEN, TILTS * -0.1)])
    assert (comparison.curves, comparison.reason) == ((), None)


def test_the_trend_follows_the_same_bones_through_every_standing_film():
    reports = [
        visit("20220101", TILTS * 0.75, side="right", shape={"mirrored": True}, warned=True),
        visit(THEN),
        visit("20210101", TILTS * 0.5, shape={"slip": 1, "size": 0.8}),
        visit("20230601", TILTS * 0.4, conditions=("in-brace",)),
        visit("20230901", None),
    ]
    comparison = compare(visit(NOW, TILTS * 1.25), reports)
    assert comparison.prior_date == date(2023, 1, 1)
    trend = [(point.date.year, round(point.cobb), point.doubted) for point in comparison.curves[0].history]
    assert trend == [(2021, 16, False), (2022, 24, True), (2023, 32, False), (2024, 40, False)]


@pytest.mark.parametrize("condition", ["bending", "supine", "in-brace"])
def test_other_than_standing_films_are_not_compared(condition):
    assert compare(visit(NOW, conditions=(condition,)), [visit(THEN)]).reason_code == "not-standing"
    assert compare(visit(NOW), [visit(THEN, conditions=(condition,))]).reason_code == "prior-not-standing"


def test_refusals():
    assert compare(visit(NOW, None), [visit(THEN)]) is None
    assert compare(visit(NOW), [visit(THEN, None)]).reason_code == "prior-not-measured"


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ({"PatientID": "TEST-0002"}, {}),
        ({"PatientID": "test-0001"}, {}),
        ({"PatientBirthDate": "20100102"}, {}),
        ({"PatientBirthDate": ""}, {}),
        ({"PatientBirthDate": ""}, {"PatientBirthDate": ""}),
        ({"PatientID": ""}, {"PatientID": ""}),
        ({"IssuerOfPatientID": "NORTH"}, {"IssuerOfPatientID": "SOUTH"}),
        ({"IssuerOfPatientID": "NORTH"}, {}),
        ({}, {"IssuerOfPatientID": "NORTH"}),
        ({"StudyInstanceUID": "2.25.1"}, {"StudyInstanceUID": "2.25.1"}),
        ({"SOPInstanceUID": "2.25.2"}, {"SOPInstanceUID": "2.25.2"}),
    ],
)
def test_only_another_study_of_the_same_patient_is_a_prior(then, now):
    assert compare(visit(NOW, **now), [visit(THEN, **then)]) is None


@pytest.mark.parametrize(("then", "now"), [(NOW, NOW), ("20240302", NOW), ("", NOW), (THEN, "")])
def test_only_an_earlier_day_is_a_prior(then, now):
    assert compare(visit(now), [visit(then, StudyTime="060000")]) is None


def test_a_superseded_report_is_never_used():
    first = visit(THEN, TILTS * 0.75)
    by_name = replace(visit(THEN), predecessors=(first.uid,), created=first.created - timedelta(hours=1))
    by_time = replace(visit(THEN), source_uid=first.source_uid, created=first.created + timedelta(hours=1))
    for corrected in (by_name, by_time):
        for reports in ([first, corrected], [corrected, first]):
            assert compare(visit(NOW), reports).prior.sop_instance_uid == corrected.uid
    withdrawn = replace(visit(THEN, None), predecessors=(first.uid,))
    assert compare(visit(NOW), [first, withdrawn]).reason_code == "prior-not-measured"


def test_several_films_of_one_day():
    clean, today = visit(THEN), visit(NOW)
    others = [visit(THEN, TILTS * 0.5, conditions=("bending",)), visit(THEN, TILTS * 0.7, warned=True)]
    assert compare(today, [*others, clean]).prior.sop_instance_uid == clean.uid
    assert compare(today, [clean, visit(THEN, TILTS * 1.05)]).reason is None
    assert compare(today, [clean, visit(THEN, TILTS * 0.5)]).reason_code == "several-films"


@pytest.mark.parametrize(
    ("days", "words"), [(1, "1 day"), (59, "59 days"), (183, "6 months"), (360, "1 year"), (761, "2 years 1 month")]
)
def test_the_interval_in_words(days, words):
    assert replace(compare(visit(NOW), [visit(THEN)]), interval_days=days).interval == words
