import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

import scolio
from scolio.measurements.anatomy import FilmWarning
from scolio.report.assembly import assemble
from scolio.report.study import Author, Review, StudyReport
from scolio.report.template import TemplateError
from scolio.synthetic.phantom import draw_phantom
from scolio.synthetic.sample_studies import sample_studies
from scolionode.config.template import load_template
from tests.films import dx
from tests.measurements.spines import film, lateral, tilts_through


def curve(angle, **options):
    shape = np.interp(range(18), [5, 11], [angle / 2, -angle / 2])
    return film(shape, **options)


def words(*films, **details):
    return assemble(films, "test", **details).impression


@pytest.mark.parametrize(
    ("angle", "start"),
    [
        (9.4, "No scoliosis: the largest angle is 9°."),
        (9.6, "No scoliosis: the largest angle is 9.6°."),
        (10, "Mild right main thoracic scoliosis, 10° from T5 to T11, apex T8."),
        (19.96, "Mild right main thoracic scoliosis, 19.96°"),
        (20, "Moderate right main thoracic scoliosis, 20°"),
        (39.5, "Moderate right main thoracic scoliosis, 39.5°"),
        (40.4, "Severe right main thoracic scoliosis, 40°"),
    ],
)
def test_the_class_and_the_printed_angle_agree(angle, start):
    assert words(curve(angle)).startswith(start)


def test_a_proximal_curve_is_told_from_a_main_one():
    assert "Also left proximal thoracic curve, 25° from T1 to T5" in words(film(tilts_through(T1=-5, T5=20, T11=-20)))


def test_a_left_main_thoracic_curve_is_pointed_out_only_when_the_side_is_known():
    assert "atypical" in words(curve(-30)) and "atypical" not in words(curve(30))
    unknown = words(curve(-30, side=None))
    assert "convex to image right" in unknown and "side is unknown" in unknown and "atypical" not in unknown


@pytest.mark.parametrize(("angle", "age", "said"), [(30, 9.9, True), (30, 10, False), (30, None, False), (5, 6, False)])
def test_a_child_under_ten(angle, age, said):
    assert ("under 10 years" in words(curve(angle), age=age)) == said


@pytest.mark.parametrize(("millimetres", "said"), [(20, None), (20.3, "20.3 mm"), (26, "26 mm")])
def test_coronal_imbalance(millimetres, said):
    x = 1000 + 2 * millimetres
    text = words(film([0] * 18, s1_left=(x - 40, 1200), s1_right=(x + 40, 1200)))
    assert f"Coronal imbalance: C7 lies {said} to the right" in text if said else "imbalance" not in text


def test_a_lateral_film_alone():
    text = words(film([10] * 18, "lateral", sacrum=40))
    assert text.startswith("Lateral: kyphosis T5 to T12 0°, lordosis L1 to S1 30°")
    assert "Sagittal imbalance" in text and "no Cobb angle" in text and "scoliosis" not in text
    assert "imbalance" not in words(film([0] * 18, "lateral", sacrum=40))


def test_a_partial_film_says_nothing_of_the_rest():
    straight = words(curve(4, part=slice(4, 17)))
    assert "scoliosis" not in straight.lower() and "shows only T4 to L4" in straight
    assert words(curve(30, part=slice(6, None))).startswith("Right main thoracic scoliosis, at least 25°")


def test_a_bending_film_has_no_class():
    assert words(curve(30, posture="bending")).startswith("Bending: right main thoracic curve, 30°")


def test_the_fullest_impression_has_six_lines():
    full = sample_studies()["a study of four films"]
    films = [replace(each, warnings=(FilmWarning("metal", "Metal."),)) for each in full.films]
    review = Review("corrected", datetime.now(UTC), "A comment.", risser=2)
    report = assemble(films, "test", full.comparison, age=8, review=review, author=Author("person", "Test"))
    assert len(report.impression.splitlines()) == 6 and "Risser 2" in report.impression
    assert StudyReport.from_dict(json.loads(json.dumps(report.to_dict()))) == report


def test_a_rejection_withdraws_the_numbers_whatever_the_template():
    review = Review("rejected", datetime.now(UTC), "Wrong\nlevels.")
    assert (
        words(curve(30), review=review, template="{{ curves }}") == "The automated result is withdrawn: Wrong levels."
    )


def test_a_sites_own_words(tmp_path):
    text = """{% for curve in curves %}
      Skoliose {{ {"right": "rechts", "left": "links"}.get(curve.convexity, "Seite unklar") }}, {{ curve.cobb | angle }}
    {% else %} Keine Krümmung gemessen. {% endfor %}
    {% if "sacral-slope" in values %}Sakrum {{ values["sacral-slope"].text }}{% endif %}"""
    (tmp_path / "words").write_text(text, encoding="utf-8-sig", newline="\r\n")
    template = load_template(tmp_path / "words")
    assert words(curve(19.6), lateral(), template=template) == "Skoliose rechts, 19.6°\nSakrum 35°"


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
    assert words(curve(30), template="{{ 1 / 0 }}") == words(curve(30))


def test_the_report_function(tmp_path):
    frontal = dx(draw_phantom(rows=900).pixels, StudyDate="20180101", PatientBirthDate="20100101")
    report = scolio.report([tmp_path / "missing.dcm", frontal])
    assert [each.status for each in report.films] == ["failed", "measured"]
    assert report.films[1].uid == frontal.SOPInstanceUID and "under 10 years" in report.impression
    blank = np.zeros((8, 8), np.uint8)
    assert len(scolio.report(dx(blank)).films) == 1
    for other in ({"PatientID": "TEST-0002"}, {"PatientBirthDate": "20050505"}):
        with pytest.raises(ValueError, match="more than one patient"):
            scolio.report([dx(blank), dx(blank, **other)])
