"""The pages of a study, of a film and of a patient."""

import re
from dataclasses import replace
from functools import partial

import pytest

from scolio.landmarks.landmarks import Landmarks
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.catalogue import all_codes
from scolionode.store import jobs, retention
from tests.service import drawn
from tests.service.drawn import DrawnModel, film
from tests.web.desk import visit


def angles(desk, study):
    """Those of the major curve in the plot, oldest first."""
    page = desk.admin.get(f"/studies/{study.id}/visits").text
    return [int(each) for each in re.findall(r"<title>Right thoracic, [\d-]+: (\d+)°", page)]


def test_a_report_names_its_patient_and_leads_with_the_verdict(desk):
    desk.rig.send(visit(2023, 24, PatientSex="F"))
    desk.rig.receive(visit(2024, view="lateral", PatientSex="F"))
    study = desk.rig.send(today := visit(2024, 32, PatientSex="F"))
    desk.rig.approve(today, risser=3, comment="Seen in clinic.")
    page = desk.read(f"/studies/{study.id}")
    assert "Patient ID TEST-0001 · Born 2010-01-01 · Female · Accession TEST-2024 · Study of 2024-03-01" in page
    assert re.search("Possible progression since 2023-03-01 Thoracic 24° to 32°.* Impression ?Female, 14 years", page)
    assert "Risser grade 3" in page and "Comment: Seen in clinic." in page and "Left out: " in page
    assert [name for name in all_codes() if "-" in name and name in page] == []


def test_cautions_stand_beside_the_impression_until_a_person_has_signed(desk, monkeypatch):
    measure, warning = DrawnModel.report_film, FilmWarning("low-confidence", "The landmarks are unsure.")
    monkeypatch.setattr(DrawnModel, "report_film", lambda *given: replace(measure(*given), warnings=(warning,)))
    study = desk.rig.send(sent := film())
    (caution,), paths = (
        desk.rig.report(sent).cautions,
        (f"/studies/{study.id}", f"/studies/{study.id}/visits", "/jobs/1"),
    )
    assert [desk.read(path).count(caution) for path in paths] == [1, 1, 1]
    desk.rig.approve(sent)
    assert not any(caution in desk.read(path) for path in paths)


def test_an_old_revision_is_not_labelled_or_offered_as_the_current_one(desk):
    study = desk.rig.send(sent := film())
    desk.rig.approve(sent, angle=30)
    old, current = (desk.read(f"/studies/{study.id}", revision=number) for number in (1, 2))
    assert "PHANTOM Replaced" in old and "revision 2 has replaced" in old and "Automated, and not reviewed" in old
    assert "PHANTOM Corrected" in current
    assert [(offer in old, offer in current) for offer in ("Copy", "Download PDF")] == [(False, True)] * 2
    assert "PACS Report Withdrawn" in old and "PACS Rejection note Delivered" in current


def test_a_signed_study_whose_facts_have_changed_says_so_everywhere(desk):
    study = desk.rig.send(sent := visit(2024))
    desk.rig.approve(sent)
    desk.rig.send(visit(2024, view="lateral"))
    assert "Sign again A film has come since it was signed Signed by Test Reviewer" in desk.read("/worklist")
    for path in (f"/studies/{study.id}", f"/studies/{study.id}/visits", "/jobs/1"):
        assert "is out of date. A film has come since it was signed." in desk.read(path)
    late = desk.read("/jobs/2")
    assert "signed without this film" in late and "Kyphosis" in late and "24°" not in late


@pytest.mark.parametrize("others", [0, 1])
def test_a_misfiled_films_page_warns_and_shows_no_number(desk, others):
    for _ in range(others):
        desk.rig.send(visit(2024, view="lateral"))
    desk.rig.send(sent := visit(2024))
    wrong = desk.rig.job(sent)
    desk.rig.send(sent, PatientID="TEST-0002")
    page = desk.read(f"/jobs/{wrong.id}")
    assert f"came again under another patient or study, as job {wrong.id + 1}" in page
    assert "is withdrawn, and must not be used" in page and "°" not in page
    assert "24°" in desk.read(f"/jobs/{wrong.id + 1}")
    assert "Do not use" in desk.read(f"/studies/{wrong.study}", revision=wrong.revision)
    retention.forget(desk.rig.store, "TEST-0002", user="admin")
    assert desk.read(f"/jobs/{wrong.id}").count("is withdrawn, and must not be used") == 1


def test_a_film_in_its_quiet_time_shows_its_angles_and_what_comes_next(make_desk):
    desk = make_desk(studies={"quiet_seconds": 60})
    desk.rig.receive(film())
    desk.rig.work()
    page = desk.read("/jobs/1")
    assert "Nothing has been sent yet. The study is reported once no more of its films come" in page and "24° T" in page
    assert "Measured Not yet reported" in desk.read("/")


def test_a_film_that_was_not_measured_shows_its_own_reason_and_no_other_films_numbers(desk):
    cut, chest = visit(2024), visit(2024, view="chest", BodyPartExamined="SPINE")
    cut.PixelData = cut.PixelData[:1000]
    for each in (visit(2024), cut, chest):
        desk.rig.send(each)
    for job, state in ((desk.rig.job(cut), "failed"), (desk.rig.job(chest), "refused")):
        page = desk.read(f"/jobs/{job.id}")
        assert job.state == state and job.reason in page and "Open the study" in page and "°" not in page


def test_a_film_counts_once_however_often_it_comes(desk):
    cut = film()
    cut.PixelData = cut.PixelData[:1000]
    for each in (film(), film(BodyPartExamined="CHEST"), cut) * 2:
        desk.rig.send(each)
    assert "Measured 1 Refused 0 Skipped 1 Failed 1" in desk.read("/")
    assert [job.replaced_by for job in jobs.listed(desk.rig.store)] == [None, None, None, 6, 5, 4]


@pytest.mark.parametrize(("accession", "problem"), [("", "has no accession number"), ("A" * 20, "has 20 characters")])
@pytest.mark.filterwarnings("ignore:The value length")
def test_an_admin_is_told_why_the_order_may_not_be_found(desk, accession, problem):
    study = desk.rig.send(film(AccessionNumber=accession))
    paths = "/jobs/1", f"/studies/{study.id}"
    assert [desk.read(path).count(problem) for path in paths] == [1, 1]
    desk.admin.sign_in(user="viewer")
    assert problem not in desk.read(paths[1])


def test_the_patients_page_follows_each_angle_through_brace_and_surgery(desk, monkeypatch):
    rig = desk.rig
    first = rig.send(visit(2021, 24))
    rig.send(visit(2022, 15, SeriesDescription="AP in brace"))
    rig.send(visit(2023, 50)), rig.send(visit(2023, view="lateral"))
    monkeypatch.setattr(drawn, "Landmarks", partial(Landmarks, instrumented=("T3", "L2")))
    last = rig.send(visit(2024, 20))
    assert angles(desk, first) == angles(desk, last) == [24, 15, 50, 20]
    page = desk.read(f"/studies/{first.id}/visits")
    for part in ("Brace", "Surgery", "Sagittal angles", "2022-03-01 in brace", "2024-03-01 after surgery"):
        assert part in page
    assert all("Instrumented T3 to L2" in desk.read(path) for path in ("/worklist", f"/studies/{last.id}"))


@pytest.mark.parametrize(
    ("stranger", "reason"),
    [
        ({"PatientBirthDate": "20120202"}, "the birth dates differ"),
        ({"PatientBirthDate": "", "PatientName": "OTHER^CHILD"}, "neither the name nor the birth date confirms"),
    ],
)
def test_two_people_with_one_id_are_never_one_trend(desk, stranger, reason):
    first, other = desk.rig.send(visit(2022, 20)), desk.rig.send(visit(2023, 30, **stranger))
    last = desk.rig.send(visit(2024, 22))
    assert (angles(desk, first), angles(desk, other)) == ([20, 22], [])
    assert desk.listed(f"/studies/{first.id}/visits") == [last.id, first.id]
    assert f"1 other study with this Patient ID is left out, since {reason}" in desk.read(f"/studies/{last.id}/visits")


def test_the_trend_drops_a_misfiled_or_rejected_visit_that_a_signed_report_still_quotes(desk):
    films = [visit(2020 + number, 20 + 2 * number) for number in range(5)]
    first, *_ = [desk.rig.send(each) for each in films]
    desk.rig.approve(films[3])
    desk.rig.send(films[1], PatientID="TEST-0002")
    desk.rig.reject(films[4])
    assert angles(desk, first) == [20, 24, 26]


def test_studies_under_a_filler_id_are_nobodys_visits(desk):
    _, study = (desk.rig.send(visit(year, PatientID="ANON")) for year in (2023, 2024))
    assert (angles(desk, study), desk.listed(f"/studies/{study.id}/visits")) == ([], [study.id])
    assert "no real Patient ID" in desk.read(f"/studies/{study.id}/visits")
