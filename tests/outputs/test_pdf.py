"""The PDF, read back by the engine of Chromium's viewer."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import features

from scolio.measurements.anatomy import FilmWarning
from scolionode.outputs.results import EarlierFilm, FilmImage, pdf_bytes
from scolionode.outputs.typefaces import font_problem
from tests.needs import require
from tests.outputs.cases import COMPARISON, REFUSAL, REVIEWER, case, four_films
from tests.report.studies import changed, double
from tests.report.studies import report as derived

SITE_FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
HEAVY_THEN_LIGHT = "\N{HEBREW LETTER SHIN}" * 5 + "^" + "\N{HEBREW LETTER YOD}" * 4
NO_NAME = "No font for this name"


def pages(pdf):
    return [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(pdf)]


def named(name, font=None):
    film = case(SpecificCharacterSet="ISO_IR 192", PatientName=name).refused()
    return pdf_bytes(film.report(), [FilmImage(film.source)], font=font)


@pytest.fixture
def site_font():
    require(SITE_FONT.exists(), "the package fonts-dejavu-core")
    return SITE_FONT


def test_a_study_fits_two_pages_with_its_patient_impression_table_and_reviewer():
    study, options = four_films(), {"comparison": COMPARISON, "verdict": "corrected", "comment": "A <b>& B"}
    result, report = study.results("pdf", **options)["pdf"], study.report(**options)
    pdf = result.EncapsulatedDocument[: result.EncapsulatedDocumentLength]
    assert pdf == pdf_bytes(report, study.sources)
    assert (result.VerificationFlag, result.BurnedInAnnotation) == ("VERIFIED", "YES")
    first, second = pages(pdf)
    for page in (first, second):
        for text in ("TEST, PHANTOM", "TEST-0001", "2010-01-01", "TEST-A1", REVIEWER.name, "Not a certified"):
            assert text in page
    assert all(line in first for line in [*report.impression.splitlines(), "A <b>& B"])
    assert all(sentence in second for sentence in COMPARISON.details)
    for each in (*report.films[0].measurements, *report.films[1].measurements, *report.measurements, *report.findings):
        assert f"{each.label} {each.text}" in second
    pictures = [len(list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))) for page in pypdfium2.PdfDocument(pdf)]
    assert pictures == [1, 0]


def test_a_very_long_report_still_has_two_pages_and_all_of_its_words():
    film = case().having(warnings=(FilmWarning("long", "A long warning that goes on. " * 200),))
    first, _ = pages(pdf_bytes(film.report(), film.sources))
    assert first.count("goes on.") == 200


def test_a_refusal_and_a_withdrawal_take_one_page_and_have_no_angle():
    film = case()
    (refused,) = pages(pdf_bytes(film.refused().report(), [FilmImage(None, film.radiograph)]))
    (withdrawn,) = pages(pdf_bytes(film.report(COMPARISON, "rejected", "Wrong levels."), film.sources))
    assert REFUSAL in refused and "Patient ID" not in refused
    assert "withdrawn: Wrong levels." in withdrawn and "°" not in withdrawn


@pytest.mark.parametrize("name", ["Těšt^Łøğ Ș", "Thử^Nghiệm", "Δοκιμή^Φάντασμα", "Тест^Їжак Ђ Қ", "T<i>est^&amp;"])
def test_latin_greek_and_cyrillic_names_come_out_right(name):
    assert name.replace("^", ", ") in pages(named(name))[0]


def test_an_accent_that_is_stored_apart_joins_its_letter():
    assert "Tést" in pages(named("Te\u0301st"))[0]


def test_a_name_that_no_font_has_is_left_out_and_never_garbled(tmp_path, site_font):
    (broken := tmp_path / "font.ttf").write_text("This is no font.")
    assert font_problem(broken) and font_problem(tmp_path / "absent.ttf") and not font_problem(site_font)
    for font in (None, site_font, broken):
        (page,) = pages(named("Test^Phantom=試験^模型", font))
        assert f"Test, Phantom [{NO_NAME}" in page


def test_a_sites_font_sets_another_script(site_font):
    assert NO_NAME in pages(named("ტესტი^Փորձ"))[0]
    assert "ტესტი, Փորձ" in pages(named("ტესტი^Փորձ", site_font))[0]


def test_a_right_to_left_name_starts_on_the_right_or_is_left_out(site_font, monkeypatch):
    require(features.check("raqm"), "the package libfribidi0")
    document = pypdfium2.PdfDocument(named(HEAVY_THEN_LIGHT, site_font))
    (name,) = document[0].get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
    ink = (np.asarray(name.get_bitmap().to_pil().convert("L")) < 128).sum(axis=0)
    assert ink[-len(ink) // 5 :].sum() > 1.5 * ink[: len(ink) // 5].sum()
    monkeypatch.setattr(features, "check", lambda _: False)
    assert NO_NAME in pages(named(HEAVY_THEN_LIGHT, site_font))[0]


def test_the_signature_is_dated_in_the_sites_time(monkeypatch, request):
    request.addfinalizer(time.tzset)
    report = case().report(verdict="approved")
    report = replace(report, review=replace(report.review, at=datetime(2024, 3, 2, 23, 30, tzinfo=UTC)))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        assert "approved on 2024-03-03" in pages(pdf_bytes(report, [FilmImage()]))[0]


def test_what_no_font_has_costs_a_reason_only_itself():
    reason = "Wrong levels \N{THUMBS DOWN SIGN}\N{EMOJI MODIFIER FITZPATRICK TYPE-4}, see 試験 \N{SNAKE}\ufe0f above."
    (page,) = pages(pdf_bytes(case().report(None, "rejected", reason), [FilmImage()]))
    assert "withdrawn: Wrong levels [?][?], see [No font for this text: see the structured report] [?] above." in page


def test_a_follow_up_has_its_banner_the_visits_and_the_surgeons_numbers():
    report = derived(double(60, 30), *(changed(double(angle, 14), rods=("T4", "L1")) for angle in (20, 38)))
    earlier = EarlierFilm(changed(double(20, 14), rods=("T4", "L1")))
    first, second = pages(pdf_bytes(report, [FilmImage()], earlier=earlier))
    for text in ("Female, 13 years", "Thoracic 20° to 38°", "2024-01-01 60° 30°", "2026-01-01 after surgery 38° 14°"):
        assert text in first
    for text in ("Instrumented T4 to L1", "Subjacent disc angle", "Correction by surgery, thoracic 37% (60° to 38°)"):
        assert text in second
