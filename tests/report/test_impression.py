import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

import scolio
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import FilmReport
from scolio.report.assembly import ReportSettings, assemble, derive
from scolio.report.priority import priority
from scolio.report.study import Review, StudyReport
from scolio.report.template import TemplateError
from scolio.synthetic.phantom import draw_phantom
from scolio.synthetic.sample_studies import sample_studies
from scolionode.config.template import load_template
from tests.films import dx
from tests.measurements.spines import film, lateral, tilts_through
from tests.report.studies import changed, double, findings, report, shifted, single, study, words

HEART = FilmWarning("side-doubtful", "The heart seems to lie on the header's right side.")
BUCKLE = FilmWarning("brace-suspected", "A strap buckle is seen.")
FEW = FilmWarning("few-training-films", "The model learnt the lateral view from only 21 films.")


def templated(template, *films):
    return derive(study(2026, *films), settings=ReportSettings(template)).impression


def test_the_impression_of_a_follow_up_with_both_views():
    profile = shifted(lateral(28), 10)
    assert words([double(24, 22), profile], [shifted(double(31, 22), 5), profile]).splitlines() == [
        "Right thoracic scoliosis, 31° (T5 to T11, apex T8), with a left lumbar curve of 22° (T11 to L4).",
        "Possible progression since 2025-01-01: the thoracic curve has grown by 7°, from 24°. "
        "The lumbar curve is unchanged.",
        "Kyphosis 28°, within the usual range. Lordosis 47°. Balanced in both planes.",
    ]


@pytest.mark.parametrize(
    ("angle", "text"),
    [
        (9.4, "No scoliosis: the largest angle is 9°."),
        (9.6, "No scoliosis: the largest angle is 9.6°."),
        (10, "Right thoracic scoliosis, 10° (T5 to T11, apex T8)."),
        (19.96, "Right thoracic scoliosis, 20° (T5 to T11, apex T8)."),
    ],
)
def test_an_angle_that_is_not_scoliosis_never_reads_ten_degrees(angle, text):
    assert words(single(angle)) == text


def test_a_proximal_curve_is_told_from_a_main_one_and_from_a_long_one_that_leans():
    assert "a left proximal thoracic curve of 25° (T1 to T5)" in words(film(tilts_through(T1=-5, T5=20, T11=-20)))
    assert words(film(np.interp(range(18), [3, 12], [2, -18]))).startswith("Right thoracic scoliosis, 20° (T3 to T12")


def test_doubts_stand_beside_the_impression_once_each_until_it_is_signed():
    levels = FilmWarning("levels-uncertain", "The level names may be off by one.")
    unstable = [FilmWarning("angle-unstable", "They disagree.", ends) for ends in (("T5", "T11"), ("T11", "L4"))]
    refused = FilmReport(status="refused", reason="It is blank.", reason_code="blank")
    found = report([double(30, 22, warnings=[levels, *unstable]), lateral(warnings=[levels, FEW]), refused])
    assert found.impression == words([double(30, 22), lateral()])
    assert found.shown_cautions == (
        levels.message,
        "Frontal: repeated measurements disagree for T5 to T11 and T11 to L4.",
        FEW.message,
        "Another film was not measured. It is blank.",
    )
    assert replace(found, review=Review("approved", datetime.now(UTC))).shown_cautions == ()
    assert not report(double(30, 22)).cautions


@pytest.mark.parametrize(
    ("frontal", "age", "said"),
    [
        (single(-30), 13, True),
        (single(-30), None, True),
        (single(30), 13, False),
        (single(-30, side=None), 13, False),
        (changed(single(-11), interval=3), 13, False),
        (changed(single(-14), interval=3), 13, True),
        (changed(single(-14), interval=5), 13, False),
        (single(-30), 66, False),
        (changed(single(-30), rods=("T3", "L4")), 13, False),
        (double(-25, -45), 13, False),
    ],
)
def test_a_left_thoracic_curve_is_atypical_only_beyond_doubt(frontal, age, said):
    assert ("atypical" in words(frontal, age=age)) == said


@pytest.mark.parametrize(
    ("angle", "age", "said"), [(30, 9.9, True), (30, 10, False), (30, None, False), (5, 6, False), (11, 6, False)]
)
def test_a_child_under_ten(angle, age, said):
    assert ("Early onset" in words(single(angle), age=age)) == said


@pytest.mark.parametrize(
    ("millimetres", "frame", "text"),
    [
        (20.4, {}, "Balanced in the coronal plane."),
        (26, {}, "C7 lies 26 mm to the right (magnified)."),
        (26, {"patient_spacing": 0.5}, "Coronal imbalance: C7 lies 26 mm to the right."),
        (-29, {}, "Coronal imbalance: C7 lies 29 mm to the left (magnified)."),
    ],
)
def test_coronal_balance(millimetres, frame, text):
    assert words(shifted(film([0] * 18), millimetres, **frame)).splitlines()[-1] == text


@pytest.mark.parametrize(
    ("kyphosis", "axis", "start", "end"),
    [
        (62, 55, "Kyphosis 62°, high (usual 10° to 40°).", "°. C7 lies 55 mm in front (magnified)."),
        (44, 80, "Kyphosis 44°. Lordosis", "Sagittal imbalance: C7 lies 80 mm in front (magnified)."),
        (0, -20, "Kyphosis 0°, low", "Balanced in the sagittal plane."),
    ],
)
def test_a_lateral_film_alone(kyphosis, axis, start, end):
    text = words(changed(shifted(lateral(kyphosis), axis), interval=8))
    assert text.startswith(start) and text.endswith(end) and "\n" not in text


def test_a_side_that_the_heart_contradicts_is_not_named_until_a_reviewer_sets_it():
    doubted = double(-30, -22, sacrum=3, warnings=[HEART])
    stored_by_a_release = replace(changed(double(-30, -22, sacrum=3), interval=4), warnings=(HEART,))
    for frontal in (doubted, stored_by_a_release, replace(doubted, reviewed=True)):
        found = report(frontal)
        texts = " ".join([found.impression, *(f"{each.label} {each.text}" for each in found.main.measurements)])
        assert not {"left", "right"} & set(texts.lower().replace("image left", "").replace("image right", "").split())
        assert found.main.frame.right_side is None and len(found.cautions) == 1 and "heart" in found.cautions[0]
    assert report(stored_by_a_release).main.curves[0].uncertainty == 4
    settled = changed(replace(doubted, warnings=(), frame=replace(doubted.frame, right_side="right")))
    assert words(settled).startswith("Right thoracic scoliosis") and not report(settled).cautions


def test_a_partial_film_says_nothing_of_the_rest():
    straight = words(single(4, part=slice(4, 17)))
    assert "scoliosis" not in straight.lower() and "shows only T4 to L4" in straight
    assert words(single(30, part=slice(6, None))).startswith("Right thoracic scoliosis, at least 25°")


def test_a_curve_of_a_few_drawn_vertebrae_may_end_on_l5():
    assert "16° (L3 to L5, apex L4)" in words(film([6, 8, 0, -8]))


def test_a_bending_film_has_no_class_and_appears_even_when_its_levels_cannot_be_matched():
    assert words(single(30, posture="bending")) == "Bending: right thoracic curve, 30° (T5 to T11)."
    short = film(np.interp(range(18), [12, 16], [-30, -12]), posture="bending", part=slice(10, None))
    found = report([double(40, 30), short])
    assert not found.measurements and "\nBending to the right: left lumbar curve, 18° (T12 to L4)." in found.impression


@pytest.mark.parametrize(("wedging", "beside", "said"), [(21, 5, True), (14, 0, False), (21, 11, False)])
def test_a_wedged_vertebra(wedging, beside, said):
    wedged = film([0] * 18, wedges=[0] * 9 + [wedging, beside] + [0] * 7)
    assert ("T9 is wedged by 21°." in words(wedged)) == ("wedged-vertebra" in findings(wedged)) == said
    assert "wedged" not in words(changed(wedged, rods=("T3", "L1")))


def test_a_worklist_puts_findings_before_the_tools_doubts():
    studies = {
        "Possible progression": report(single(24), single(31)),
        "New curve of 71°": report(single(71)),
        "Atypical curve": report(single(-20)),
        "Curve of 71°": report(single(70), single(71)),
        "Side in doubt": report(single(20, warnings=[HEART])),
        "Has a caution": report(single(20, warnings=[BUCKLE])),
        "": report(single(20)),
    }
    ranked = sorted(map(priority, studies.values()), key=lambda each: -each.weight)
    assert [each.reason for each in ranked] == list(studies)


def test_every_kind_of_report_reads_back_and_has_at_most_five_lines():
    for each in sample_studies().values():
        assert 1 <= len(each.impression.splitlines()) <= 5
        assert StudyReport.from_dict(json.loads(json.dumps(each.to_dict()))) == each


def test_a_rejection_withdraws_the_numbers_whatever_the_template():
    review = Review("rejected", datetime.now(UTC), "Wrong\nlevels.")
    withdrawn = assemble([single(30)], "test", review=review, template="{{ curves }}")
    assert withdrawn.impression == "The automated result is withdrawn: Wrong levels."


def test_a_template_of_the_last_release_finds_all_its_variables():
    template = """{% for topic in ("curves", "change", "alerts", "sagittal", "bending", "cautions") %}{{ lines[topic] }}
    {% endfor %}{{ curves[0].zone }} {{ curves[0].grade }} {{ warnings[0].code }} {{ age }} {{ frontal.max_cobb }}"""
    text = templated(template, single(30, warnings=[BUCKLE]))
    assert "strap buckle" in text and text.endswith("main thoracic moderate brace-suspected 13.5 30.0")


def test_a_sites_own_words(tmp_path):
    text = """{% for curve in curves %}
      Skoliose {{ {"right": "rechts", "left": "links"}.get(curve.convexity, "Seite unklar") }}, {{ curve.cobb | angle }}
    {% else %} Keine Krümmung gemessen. {% endfor %}
    {% if "sacral-slope" in values %}Sakrum {{ values["sacral-slope"].text }}{% endif %}"""
    (tmp_path / "words").write_text(text, encoding="utf-8-sig", newline="\r\n")
    template = load_template(tmp_path / "words")
    assert templated(template, single(19.6), lateral()) == "Skoliose rechts, 19.6°\nSakrum 35°"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"ok\n{% if %}", "error in line 2"),
        (b"{{ angel }}", "'angel' is undefined"),
        (b"{{ curves[0].cobb }}", "on a straight spine"),
        (b"{{ lines.__class__.__name__ }}", "unsafe"),
        (b"{{ curves.clear() }}", "unsafe"),
        (b"{% include 'words' %}", "no loader"),
        (b"{% for n in range(99999) %}words{% endfor %}", "more than 10,000 characters"),
        (b" ", "no text"),
        (b"Kr\xfcmmung", "Save it as UTF-8"),
    ],
)
def test_a_bad_template_is_reported(tmp_path, content, message):
    (tmp_path / "words").write_bytes(content)
    with pytest.raises(TemplateError, match=message):
        load_template(tmp_path / "words")


def test_a_template_that_fails_on_a_study_gives_way_to_the_built_in_words():
    assert templated("{{ 1 / 0 }}", single(30)) == words(single(30))


def test_the_report_function(tmp_path):
    frontal = dx(draw_phantom(rows=900).pixels, StudyDate="20180101", PatientBirthDate="20100101")
    found = scolio.report([tmp_path / "missing.dcm", frontal])
    assert [each.status for each in found.films] == ["failed", "measured"]
    assert found.films[1].uid == frontal.SOPInstanceUID and "under 10 years" in found.impression
    assert (found.age, found.sex) == (8, frontal.PatientSex or None)
    blank = np.zeros((8, 8), np.uint8)
    assert len(scolio.report(dx(blank)).films) == 1
    for other in ({"PatientID": "TEST-0002"}, {"PatientBirthDate": "20050505"}):
        with pytest.raises(ValueError, match="more than one patient"):
            scolio.report([dx(blank), dx(blank, **other)])
