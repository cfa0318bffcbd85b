"""What a report says of earlier visits: names, history, surgery, the lateral film and growth."""

import json
from dataclasses import replace

import numpy as np
import pytest

from scolio.followup.facts import FilmFacts
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import FilmReport
from scolio.report.assembly import ReportSettings, compared_film, derive
from scolio.report.stored import FILM_JSON
from scolio.report.study import StudyReport
from scolionode.outputs.trend import trend_of, visits_table
from tests.measurements.spines import film, lateral, tilts_through
from tests.report.studies import changed, double, findings, report, reports, shifted, single, study, words

RODS = ("T3", "L4")


def low_curve(apex):
    """Convex to the patient's left, with its apex at this index of C7 to L5."""
    return film(np.interp(range(18), [9, apex, 16], [-15, 0, 15]))


def second_line(*visits, **options):
    return words(*visits, **options).splitlines()[1]


def test_a_curve_keeps_its_name_while_its_apex_stays_near():
    found = reports(low_curve(13), low_curve(14), low_curve(13), low_curve(14), low_curve(15))
    assert [(each.main.major.apex, each.main.major.name) for each in found] == [
        *[("L1", "thoracolumbar"), ("L2", "thoracolumbar")] * 2,
        ("L3", "lumbar"),
    ]
    assert "lumbar" not in found[1].impression.replace("thoracolumbar", "")
    assert found[1].main.measurement("cobb").label == "Left thoracolumbar"
    assert "the lumbar curve (then called thoracolumbar)" in found[-1].impression
    assert [(each.name, each.angles) for each in found[-1].history.series] == [("lumbar", (30,) * 5)]


def test_two_curves_of_one_name_are_told_apart():
    both = film(np.interp(range(18), [4, 8, 13], [-8, 12, -12]))
    assert second_line(both, both).endswith("the lower thoracic curve was 24° and the upper thoracic 20°.")


def test_the_history_has_every_visit_as_it_was_reported():
    visits = [
        [double(24, 12), lateral(30)],
        double(30, 5),
        double(22, 11, posture="in-brace"),
        film(22 * np.sin(np.arange(18) * 1.1)),
        [lateral(35)],
        double(55, 20),
        changed(double(20, 11), rods=RODS),
    ]
    found = reports(*visits)
    assert found[0].history is None
    assert visits_table(found[-1].history) == [
        ["Visit", "Right thoracic", "Left lumbar", "Kyphosis", "Lordosis"],
        ["2020-01-01", "24°", "12°", "30°", "47°"],
        ["2021-01-01", "30°", *["\N{EN DASH}"] * 3],
        ["2022-01-01 in brace", "22°", "11°", *["\N{EN DASH}"] * 2],
        ["2024-01-01", *["\N{EN DASH}"] * 2, "35°", "47°"],
        ["2025-01-01", "55°", "20°", *["\N{EN DASH}"] * 2],
        ["2026-01-01 after surgery", "20°", "11°", *["\N{EN DASH}"] * 2],
    ]
    trend = trend_of(found[-1].history)
    assert [(round(6 * x), name) for x, name in trend.events] == [(2, "Brace"), (6, "Surgery")]
    assert [point.text for point in trend.lines[0].joined] == ["24°", "30°", "55°", "20°"]
    assert all(0 <= value <= 1 for line in trend.lines for point in line.points for value in (point.x, point.y))
    assert np.diff(sorted(line.label_y for line in trend.lines)).min() > 0.11


def test_after_surgery():
    operated = changed(single(18), rods=RODS)
    first, later = reports(single(58), operated, changed(single(25), rods=RODS))[1:]
    assert first.impression.splitlines() == [
        "Instrumentation from T3 to L4. Residual right thoracic curve, 18° (T5 to T11), from 58° before surgery.",
        "Corrected by surgery since 2024-01-01: the thoracic curve by 69%.",
    ]
    assert later.impression.endswith(
        "25° (T5 to T11), from 58° before surgery.\nNo significant change since 2025-01-01."
    )
    assert [(each.name, round(each.value)) for each in later.measurements[:1]] == [("surgical-correction", 57)]
    assert (operated.severity, first.to_dict()["films"][0]["instrumented"]) == (None, {"upper": "T3", "lower": "L4"})
    assert not first.findings and not first.omitted


def test_under_rods_the_interval_is_wide_or_there_is_no_number():
    thoracic, lumbar = changed(double(30, 22), rods=("T2", "T10"), interval=6).curves
    assert (thoracic.uncertainty, lumbar.uncertainty) == (11.7, 6)
    assert changed(double(30, 22), rods=RODS, interval=12).curves[0].uncertainty == 15.6
    hidden = changed(double(30, 22), rods=RODS, interval=12.6)
    assert (hidden.max_cobb, hidden.curves, hidden.measurement("max-cobb")) == (None, (), None)
    found = derive(study(2026, hidden), [study(2025, double(60, 40))], ReportSettings("{{ curves | length }} curves"))
    assert found.impression == "Instrumentation from T3 to L4. The residual curves are obscured."
    assert found.cautions == ("Metal hides too much for an angle to be given. A reviewer must place the lines.",)
    assert changed(hidden, rods=RODS).max_cobb is None
    by_a_person = changed(replace(hidden, warnings=()), rods=RODS)
    assert (by_a_person.max_cobb, by_a_person.warnings) == (30, ())


@pytest.mark.parametrize(
    ("then", "now", "code"),
    [
        (single(69), changed(single(-15), rods=RODS), "not-aligned"),
        (single(40), single(-12, posture="in-brace"), "not-aligned"),
        (changed(single(20), rods=RODS), single(69), "metal-gone"),
    ],
)
def test_spines_that_cannot_be_one_patients_are_not_compared(then, now, code):
    found = report(then, now)
    assert found.comparison.reason_code in (code, "sides-disagree") and not found.measurements and not found.history
    assert (
        found.impression.endswith("\nNot compared with the study of 2025-01-01.") and "before" not in found.impression
    )
    assert any(caution.startswith("Not compared with 2025-01-01: ") for caution in found.cautions)


@pytest.mark.parametrize(
    ("person", "verdict"),
    [(single(27), "doubtful"), (single(24), "progression"), (single(29.5), "unchanged")],
)
def test_a_persons_correction_of_the_earlier_film_does_not_hide_growth(person, verdict):
    found = report(FilmFacts(single(24), person=replace(person, reviewed=True)), single(30))
    assert found.comparison.verdict == verdict
    assert (verdict == "doubtful") == found.impression.endswith(
        "Equivocal progression since 2025-01-01: the thoracic curve has gone from 27°, as corrected then, to 30°, "
        "but has grown by 6° between the two automated measurements."
    )


def test_the_models_marks_are_left_alone_where_a_person_renamed_levels_or_corrected_both_films():
    renamed = FilmFacts(single(24, part=slice(1, None)), person=single(27))
    assert report(renamed, single(30)).comparison.verdict == "unchanged"
    both = FilmFacts(single(24), person=single(27)), FilmFacts(single(30), person=single(30.5))
    assert report(*both).comparison.verdict == "unchanged"


def test_the_lateral_angles_and_balance_are_followed():
    grown = report([single(30), lateral(44, spacing=None)], [single(30), lateral(62, spacing=None)])
    assert grown.impression.splitlines()[1] == (
        "Possible progression since 2025-01-01: the kyphosis has grown by 18°, from 44°. "
        "The thoracic curve is unchanged."
    )
    assert "Kyphosis 62°, high" in grown.impression and grown.comparison.possible_progression
    assert report(lateral(30, spacing=None), lateral(39, spacing=None)).comparison.verdict == "unchanged"
    assert second_line(shifted(single(30), 5), shifted(single(30), -20)).startswith(
        "Change since 2025-01-01: C7 has moved 25 mm to the left."
    )
    assert "C7 has moved 45 mm forward" in words(shifted(lateral(), 0), shifted(lateral(), 45))


def test_a_mirrored_film_of_unknown_side_shows_no_change_of_balance():
    then, now = (single(30, side=None, sacrum=0, mirrored=mirrored) for mirrored in (False, True))
    assert report(shifted(then, 15), shifted(now, -15)).comparison.verdict == "unchanged"


def test_a_lateral_film_alone_is_set_beside_the_earlier_lateral_film():
    earlier = study(2025, single(30), lateral(44))
    assert compared_film(derive(study(2026, lateral(62)), [earlier]), [earlier]) == earlier.films[1].model


def test_an_unchanged_lateral_film_does_not_speak_for_the_curves():
    assert "No significant change" not in words([lateral()], [single(30), lateral()])


@pytest.mark.parametrize(("t2_to_t5", "said"), [(25, True), (15, False)])
def test_junctional_kyphosis(t2_to_t5, said):
    after = [changed(single(15), rods=("T4", "L2")), lateral(t2_to_t5=t2_to_t5 * 1.5)]
    text = words([single(50), lateral(t2_to_t5=4.5)], after)
    assert ("Proximal junctional kyphosis, 25°, from 3° before surgery." in text) == said
    assert said or "Proximal junctional angle 15°." in text


def test_the_gain_in_height_needs_lengths_that_can_be_compared():
    def gains(then, now, **options):
        return {each.name: each.value for each in report(then, now, **options).measurements}

    then, now = (film([0] * 18, sacrum=0, spacing=spacing) for spacing in (0.40, 0.41))
    assert gains(then, now) == pytest.approx({"height-gain-t1-t12": 7.0, "height-gain-t1-s1": 10.2}, abs=0.1)
    calibrated = changed(replace(now, frame=replace(now.frame, patient_spacing=0.4)))
    assert not gains(then, calibrated) and not gains(then, now, age=30)
    assert not gains(then, film([0] * 18, sacrum=0, spacing=0.5))


@pytest.mark.parametrize(
    ("frontal", "kind"),
    [(double(40, 20), "T"), (double(20, 40), "L"), (double(31, 31), "D"), (double(30, 30), "N")],
)
def test_an_adult_gets_the_srs_schwab_class_and_no_word_of_lenke(frontal, kind):
    bent = film(tilts_through(18, T5=10, T11=-10) - 20, posture="bending")
    found = report([frontal, bent, shifted(lateral(), 60)], age=18)
    assert f"SRS-Schwab type {kind}, with the modifier SVA +." in found.impression and "enke" not in json.dumps(
        found.to_dict()
    )
    assert "srs-schwab" not in findings(frontal, age=17.9)


@pytest.mark.parametrize(("tilt", "grades"), [(19, "PI-LL 0, SVA 0, PT 0"), (31, "PI-LL +, SVA 0, PT ++")])
def test_the_pelvic_modifiers(tilt, grades):
    profile = shifted(lateral(), 0)
    marks = profile.landmarks()
    sacrum = (marks.points["s1-left"] + marks.points["s1-right"]) / 2
    hips = sacrum + 150 * np.array([np.sin(np.radians(tilt)), np.cos(np.radians(tilt))])
    placed = changed(replace(profile, points={**profile.points, "hip-axis": tuple(hips)}))
    assert findings([single(40), placed], age=60)["srs-schwab"] == f"T, {grades}"


def as_the_last_release_stored(report):
    """Without the keys and the measurements that came later."""
    stored = FILM_JSON.dump_python(report, mode="json", exclude={"instrumented", "screen_capture", "copy_of"})
    stored["curves"] = [{key: value for key, value in curve.items() if key != "name"} for curve in stored["curves"]]
    stored["measurements"] = [each for each in stored["measurements"] if each["name"] in ("cobb", "max-cobb")]
    return stored


def test_a_film_of_the_last_release_serves_as_an_earlier_visit():
    stored = as_the_last_release_stored(single(24))
    stored["curves"][0]["apex"] = "T9"
    assert "the thoracic curve has grown by 7°, from 24°" in words(FILM_JSON.validate_python(stored), single(31))
    rods = replace(single(20), warnings=(FilmWarning("metal", "Metal lies over the spine."),))
    old = FILM_JSON.validate_python(as_the_last_release_stored(rods))
    assert words(old) == "Metal lies over the spine. Right thoracic curve, 20° (T5 to T11)."
    assert second_line(old, changed(single(27), rods=RODS)) == "No significant change since 2025-01-01."


def test_a_report_of_the_last_release_reads_as_it_did():
    stored = {key: value for key, value in report(single(24), single(31)).to_dict().items() if key != "history"}
    del stored["cautions"], stored["sex"], stored["comparison"]["details"], stored["comparison"]["measurements"]
    stored["comparison"]["summary"] = "Possible progression against the automated measurement of 2025-01-01."
    opened = StudyReport.from_dict(stored)
    assert (opened.comparison.sentences, opened.comparison.verdict) == (
        (stored["comparison"]["summary"],),
        "progression",
    )
    assert isinstance(opened.main, FilmReport) and opened.shown_cautions == ()
