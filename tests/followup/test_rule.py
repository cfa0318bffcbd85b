import json
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from scolio.followup.comparison_words import interval
from scolio.followup.rule import compare
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.measure_film import measure_lines
from scolio.report.assembly import assemble
from scolio.report.study import StudyReport
from tests.followup.visits import TILTS, visit

THEN, NOW = "20230101", "20240301"
METAL = (FilmWarning("metal", "Metal lies over the spine."),)
LEANING = (FilmWarning("posture-unknown", "It leans."),)


def unclear(level):
    return (FilmWarning("endplate-unclear", "The endplate is poorly seen.", (level,)),)


def series(*angles, **options):
    """The last of yearly visits with a thoracic curve of these angles, against the others."""
    *earlier, today = (visit(f"{2010 + n}0101", TILTS * angle / 32) for n, angle in enumerate(angles))
    return compare(today, earlier, **options)


def said(comparison):
    return " ".join(comparison.sentences)


def angles(comparison):
    return [(c.upper_end, c.lower_end, round(c.prior_cobb), round(c.cobb)) for c in comparison.curves]


def test_a_grown_curve_is_possible_progression():
    prior = visit(THEN)
    comparison = compare(visit(NOW, TILTS * 1.25), [prior])
    assert angles(comparison) == [("T5", "T11", 32, 40), ("T11", "L4", 27, 34)]
    assert [curve.curve for curve in comparison.curves] == [0, 1]
    assert (comparison.prior.sop_instance_uid, comparison.interval_days) == (prior.main.film.uid, 425)
    assert comparison.summary == (
        "Possible progression since 2023-01-01: the thoracic curve has grown by 8°, from 32°, "
        "and the lumbar by 7°, from 27°."
    )
    assert all(words in said(comparison) for words in ("1 year 2 months", "32° to 40° (+8°)", "7° a year"))
    report = assemble([prior.main.film], "test", comparison)
    assert report.to_dict()["comparison"]["possible_progression"] and comparison.summary in report.impression
    assert StudyReport.from_dict(json.loads(json.dumps(report.to_dict()))) == report


def test_growth_shows_between_whichever_ends_show_it():
    tilts = TILTS.copy()
    tilts[6] = 28
    comparison = compare(visit(NOW, tilts), [visit(THEN)])
    moved = comparison.curves[1]
    assert "the thoracic curve has grown from 32° to 45°" in comparison.summary
    assert (moved.text, moved.possible_progression) == ("T7 to T11: 23° to 45° (+22°)", True)
    tilts[6] = 6
    tilts[5] = 16
    assert angles(compare(visit(NOW, tilts), [visit(THEN)]))[0] == ("T5", "T11", 32, 32)


@pytest.mark.parametrize(
    ("rise", "then", "now", "verdict", "words"),
    [
        (5.0, (), (), "progression", "32° to 37° (+5°)"),
        (4.7, (), (), "unchanged", "32.0° to 36.7° (+4.7°)"),
        (6.0, (), unclear("L4"), "progression", "(+6°), 5° a year"),
        (6.0, (), (FilmWarning("angle-unstable", "They disagree for T11 to L4."),), "progression", "(+6°)"),
        (6.0, (FilmWarning("levels-uncertain", "Off by one."),), (), "progression", "(+6°)"),
        (6.0, (), unclear("T5"), "doubtful", "today's film has a poorly seen endplate there"),
        (
            6.0,
            (FilmWarning("angle-unstable", "They disagree for T5 to T11."),),
            (),
            "doubtful",
            "earlier film has unstable",
        ),
        (7.0, unclear("T5"), unclear("T5"), "progression", "both films have a poorly seen endplate"),
        (12.0, (), LEANING, "doubtful", "today's film has a lean that may be bending"),
        (7.0, LEANING, LEANING, "progression", "both films have a lean"),
        (9.0, METAL, METAL, "unchanged", "No significant change since 2023-01-01."),
        (12.0, METAL, METAL, "doubtful", "both films have metal"),
        (16.0, METAL, METAL, "progression", "both films have metal"),
        (-6.0, (), (), "improved", "Improvement since 2023-01-01: the thoracic curve has decreased from 32° to 26°"),
        (-6.0, (), unclear("T5"), "unchanged", "today's film has a poorly seen endplate there"),
        (-16.0, METAL, METAL, "unchanged", "No progression since 2023-01-01."),
    ],
)
def test_when_a_rise_is_called_progression(rise, then, now, verdict, words):
    today = visit(NOW, TILTS * (1 + rise / 32) + 12 * (now == LEANING), warnings=now)
    comparison = compare(today, [visit(THEN, TILTS + 12 * (then == LEANING), warnings=then)])
    curve = comparison.curves[0]
    assert (curve.change, curve.verdict) == (pytest.approx(rise), verdict)
    assert curve.possible_progression == (verdict == "progression") and words in f"{said(comparison)} {curve.doubt}"
    assert ("quivocal" in comparison.summary) == any(c.verdict == "doubtful" for c in comparison.curves)


def test_an_earlier_angle_that_is_not_quoted_as_reported_is_explained():
    tilts = TILTS.copy()
    tilts[5] = 17.2
    assert (
        "the thoracic curve has grown by 5° between T6 and T11, from 29° (reported as 32° between other end vertebrae)"
        in compare(visit(NOW, tilts), [visit(THEN)]).summary
    )


def test_a_site_sets_its_own_threshold():
    assert not series(32, 37.5, threshold=6).possible_progression
    assert series(32, 38, threshold=6).possible_progression


@pytest.mark.parametrize(
    ("angles", "verdict", "words"),
    [
        (
            (21, 24, 27, 30),
            "progression",
            "since 2010-01-01: the thoracic curve has grown by 9°, from 21° (27° on 2012",
        ),
        ((21, 26, 32, 37, 43), "progression", "37° to 43° (+6°), up from 21° on 2010-01-01, 6° a year"),
        ((39, 35, 48, 56), "progression", "since 2012-01-01: the thoracic curve has grown by 8°, from 48°"),
        ((20, 30, 31, 32.9), "stable", "stable after growing from 20°"),
        ((20, 30, 27), "stable", "No significant change since 2011-01-01: the thoracic curve was 30°"),
        ((20, 30, 31, 33), "progression", "Possible progression since 2010-01-01"),
        ((20, 30, 31), "progression", "Possible progression since 2010-01-01"),
        ((20, 30, 25, 31), "progression", "25° to 31° (+6°)"),
        ((20, 46), "progression", "has crossed 25° and 45°"),
        ((24.6, 26), "unchanged", "the curve has crossed 25°"),
        ((24.4, 29.3), "unchanged", "the thoracic curve was 24.4° (now 29.3°)"),
    ],
)
def test_a_series_of_visits(angles, verdict, words):
    comparison = series(*angles)
    assert comparison.curves[0].verdict == verdict and words in said(comparison)
    assert [point.cobb for point in comparison.curves[0].history] == pytest.approx(angles, abs=0.01)
    assert all(any(each.text in sentence for sentence in comparison.sentences) for each in comparison.curves)


@pytest.mark.parametrize(
    "braced",
    [
        {"posture": "in-brace"},
        {"facts": {"conditions": ("in-brace",)}},
        {"warnings": (FilmWarning("brace-suspected", "A buckle."),)},
    ],
)
def test_a_film_in_a_brace_gives_the_correction_and_is_no_baseline(braced):
    free, treated = visit("20220101", TILTS * 38 / 32), visit(THEN, TILTS * 27 / 32, **braced)
    comparison = compare(treated, [free])
    assert comparison.summary.startswith(
        "Corrected in the brace since 2022-01-01: the thoracic curve from 38° to 27° (29%)"
    )
    shares = [round(each.value) for each in assemble([treated.main.film], "test", comparison).measurements]
    assert shares == [29, 29]
    later = visit(NOW, TILTS * 39 / 32)
    assert compare(later, [free, treated]).prior_date == date(2022, 1, 1)
    assert not any(compare(later, priors).possible_progression for priors in ([free, treated], [treated]))


@pytest.mark.parametrize(("slip", "ends"), [(1, ("T6", "T12")), (-1, ("T4", "T10"))])
def test_slipped_level_names_measure_the_same_bones(slip, ends):
    comparison = compare(visit(NOW, shape={"slip": slip, "size": 1.2}), [visit(THEN)])
    assert (comparison.level_shift, angles(comparison)[0]) == (slip, (*ends, 32, 32))
    assert f"named the same vertebrae one level {'higher' if slip > 0 else 'lower'}" in said(comparison)


def test_a_curve_whose_end_is_not_on_the_other_film():
    partial = visit(THEN, TILTS[5:])
    assert [change.text for change in compare(visit(NOW), [partial]).curves] == [
        "T6 to T11: 29° to 29° (0°)",
        "T11 to L4: 27° to 27° (0°)",
    ]
    lacking = compare(visit(NOW, TILTS[7:]), [visit(THEN, np.r_[15, 10, 0, -8, -5, 0, TILTS[6:]])])
    assert lacking.curves[0].text == "T1 to T4: not compared" and "on today's film" in lacking.curves[0].note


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
    assert "differ too much" in comparison.summary and comparison.verdict is None
    assert "measured 32° from T5 to T11 and 27° from T11 to L4." in said(comparison)
    assert "Today's largest angle is 12° more" in said(comparison)


def test_an_older_film_stands_in_for_one_that_cannot_be_aligned_and_the_result_says_so():
    comparison = compare(visit(NOW), [visit("20220101"), visit(THEN, 22 * np.sin(np.arange(17) * 1.1))])
    assert comparison.prior_date == date(2022, 1, 1) and "The film of 2023-01-01, which measured" in said(comparison)


def test_a_film_measured_with_two_lines_gives_its_own_angle():
    prior = visit(THEN)
    film = measure_lines(prior.main.film.frame, np.array([[9, 9.0], [99, 99]]), np.array([[9, 500.0], [99, 500]]))
    comparison = compare(visit(NOW), [replace(prior, films=(replace(prior.films[0], person=film),))])
    assert said(comparison).endswith("names no levels. The film of 2023-01-01 measured 45°.")


def test_a_new_curve_is_measured_on_the_prior_too():
    curve = compare(visit(NOW, TILTS * 0.75), [visit(THEN, TILTS * 0.25)]).curves[0]
    assert (curve.new, curve.text, curve.possible_progression) == (True, "T5 to T11: 8° to 24° (+16°)", True)


def test_a_new_curve_is_told_as_one_that_was_under_ten_degrees():
    summary = compare(visit(NOW, TILTS * 0.75), [visit(THEN, TILTS * 0.25)]).summary
    assert "the thoracic curve has grown from under 10° to 24° and the lumbar from under 10° to 20°." in summary


def test_a_curve_that_fell_under_ten_degrees_is_still_reported():
    curve = compare(visit(NOW, TILTS * 0.25), [visit(THEN, TILTS * 0.5)]).curves[0]
    assert (curve.curve, curve.text) == (None, "T5 to T11: 16° to 8° (-8°)")


def test_two_straight_spines():
    comparison = compare(visit(NOW, TILTS * 0.1), [visit(THEN, TILTS * -0.1)])
    assert (comparison.curves, comparison.reason) == ((), None)


def test_the_trend_follows_the_same_bones_through_every_standing_film():
    reports = [
        visit("20220101", TILTS * 0.75, side="right", shape={"mirrored": True}, warnings=unclear("T5")),
        visit(THEN),
        visit("20210101", TILTS * 0.5, shape={"slip": 1, "size": 0.8}),
        visit("20230601", TILTS * 0.4, posture="in-brace"),
        visit("20230901", None),
    ]
    comparison = compare(visit(NOW, TILTS * 1.25), reports)
    assert comparison.prior_date == date(2023, 1, 1)
    trend = [(point.date.year, round(point.cobb), point.doubted) for point in comparison.curves[0].history]
    assert trend == [(2021, 16, False), (2022, 24, True), (2023, 32, False), (2024, 40, False)]


@pytest.mark.parametrize("posture", ["bending", "traction", "supine", "sitting"])
def test_only_films_of_like_posture_are_compared(posture):
    assert compare(visit(NOW, posture=posture), [visit(THEN)]).reason_code == "not-standing"
    assert compare(visit(NOW), [visit(THEN, posture=posture)]).reason_code == "prior-not-standing"
    alike = compare(visit(NOW, posture=posture), [visit(THEN, posture=posture)])
    assert bool(alike.curves) == (posture in ("supine", "sitting"))


def test_refusals():
    assert compare(visit(NOW, None), [visit(THEN)]) is None
    assert compare(visit(NOW), [visit(THEN, None)]).reason_code == "prior-not-measured"


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ({"PatientID": "TEST-0002"}, {}),
        ({"PatientID": "test-0001"}, {}),
        ({"PatientID": ""}, {"PatientID": ""}),
        ({"PatientID": "ANON"}, {"PatientID": "ANON"}),
    ],
)
def test_a_study_under_another_id_or_none_is_no_prior(then, now):
    assert compare(visit(NOW, **now), [visit(THEN, **then)]) is None


@pytest.mark.parametrize(
    ("then", "now", "why"),
    [
        ({"PatientBirthDate": "20100102"}, {}, "the birth dates differ"),
        ({"PatientBirthDate": "", "PatientName": "Other^Child"}, {}, "neither the name nor the birth date"),
        ({"IssuerOfPatientID": "NORTH"}, {"IssuerOfPatientID": "SOUTH"}, "the issuers"),
        ({"IssuerOfPatientID": "NORTH", "PatientBirthDate": "19000101"}, {}, "only one has an issuer"),
    ],
)
def test_a_study_under_the_same_id_that_is_not_used_is_explained(then, now, why):
    comparison = compare(visit(NOW, **now), [visit(THEN, **then)])
    assert comparison.reason_code == "another-person" and why in comparison.summary and "°" not in comparison.summary


@pytest.mark.parametrize(
    "then", [{"PatientBirthDate": ""}, {"IssuerOfPatientID": "NORTH"}, {"StudyInstanceUID": "2.25.1"}]
)
def test_a_missing_value_or_a_reused_study_uid_does_not_end_follow_up(then):
    assert compare(visit(NOW, StudyInstanceUID="2.25.1"), [visit(THEN, **then)]).curves


def test_a_visit_that_fits_two_patients_joins_neither():
    unborn, twin = visit(THEN, PatientBirthDate=""), visit("20220101", PatientBirthDate="20050505")
    assert not compare(visit(NOW), [unborn, twin]).curves
    assert not compare(visit(NOW, PatientBirthDate=""), [visit(THEN), twin]).curves


@pytest.mark.parametrize(("then", "now"), [(NOW, NOW), ("20240302", NOW), ("", NOW), (THEN, "")])
def test_only_an_earlier_day_is_a_prior(then, now):
    assert compare(visit(now), [visit(then, StudyTime="060000")]) is None


def test_a_persons_facts_outrank_the_models():
    automated, today = visit(THEN, TILTS * 0.75), visit(NOW)

    def against(**facts):
        return compare(today, [replace(automated, films=(replace(automated.films[0], **facts),))])

    signed = visit(THEN, facts={"reviewed": True}).main.film
    assert against(person=signed).curves[0].change == 0 and against(person=signed).prior_reviewed
    assert against(rejection="Wrong levels") is None
    assert against(person=replace(signed, never_prior=True)) is None


@pytest.mark.parametrize(
    ("name", "sex", "used"),
    [("Other^Child", "M", False), ("Other^Child", "F", True), ("Other^Child", "", True), ("zoe^TEST^B", "M", True)],
)
def test_a_prior_whose_name_and_sex_both_differ_is_not_used(name, sex, used):
    today = visit(NOW, PatientName="Test^Zoë", PatientSex="F")
    other, own = visit(THEN, PatientName=name, PatientSex=sex), visit("20220101", PatientSex="F")
    alone, beside = compare(today, [other]), compare(today, [own, other])
    assert (bool(alone.curves), beside.prior_date.year) == (used, 2023 if used else 2022)
    assert all(("the name and the sex differ" in said(each)) != used for each in (alone, beside))
    assert used or "°" not in alone.summary


def test_several_films_of_one_day():
    clean, today = visit(THEN), visit(NOW)
    others = [visit(THEN, TILTS * 0.5, posture="bending"), visit(THEN, TILTS * 0.7, warnings=unclear("T5"))]
    assert compare(today, [*others, clean]).prior.sop_instance_uid == clean.main.film.uid
    assert compare(today, [clean, visit(THEN, TILTS * 1.05)]).reason is None
    assert compare(today, [clean, visit(THEN, TILTS * 0.5)]).reason_code == "several-films"


@pytest.mark.parametrize(
    ("days", "words"), [(1, "1 day"), (59, "59 days"), (183, "6 months"), (360, "1 year"), (761, "2 years 1 month")]
)
def test_the_interval_in_words(days, words):
    assert interval(days) == words
