"""The worklist's order, the search, and Quality."""

import re

import pytest

from scolionode.review.marks import Marks
from scolionode.store import jobs, worklist
from scolionode.store.folding import search_text, search_words
from scolionode.web import paging
from tests.service.drawn import film
from tests.web.desk import visit


def patients(rig, *angles):
    films = [film(angle, PatientID=f"TEST-{number}") for number, angle in enumerate(angles)]
    return films, [rig.send(each) for each in films]


def test_the_weightiest_study_comes_first_and_says_why(desk):
    rig = desk.rig
    _, (routine, large) = patients(rig, 24, 71)
    earlier, grown = rig.send(visit(2023, 16)), rig.send(visit(2024, 24))
    assert set(desk.listed()[:2]) == {large.id, grown.id} and desk.listed()[2:] == [routine.id, earlier.id]
    page = desk.read("/worklist")
    assert "Review first New curve of 71°" in page
    assert re.search(r"Possible progression since 2023-03-01 .*24° T", page)


def test_next_never_passes_an_urgent_study_unless_the_reviewer_has(desk):
    rig = desk.rig
    films, (routine, first, second, third) = patients(rig, 20, 80, 70, 60)

    def after(study, *skipped):
        return desk.admin.get(f"/studies/{study.id}/following", params={"skipped": skipped}).json()["page"]

    ahead = after(first)
    rig.approve(films[1], angle=20)
    assert ahead == after(first) == f"/studies/{second.id}/review"
    assert after(third, second.id, "x", "9" * 40) == f"/studies/{routine.id}/review"
    assert after(routine, third.id, second.id) == f"/studies/{third.id}/review"
    late = rig.send(film(90, PatientID="TEST-LATE"))
    assert after(routine, third.id) == f"/studies/{late.id}/review"


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("O'Test^Mary", ["otest", "O\u2019Test", "o test", "mary otest", "O'Test, Mary", "O'TEST^MARY"]),
        ("OTEST^MARY", ["o'test"]),
        ("Test-Müller^Søren", ["testmuller", "test müller", "soren test\u2013muller"]),
        ("van der Test^A.J.", ["vandertest", "van der test", "aj"]),
        (
            "Shiken^Tarou=試験^太郎=しけん^たろう",
            ["試験太郎", "試験\u3000太郎", "太郎 試験", "シケン", "ｼｹﾝﾀﾛｳ", "tarou shiken"],
        ),
        ("测试 小明", ["测试小明"]),
        ("시험^길동", ["시험길동"]),
    ],
)
def test_a_name_is_found_however_it_is_typed(name, typed):
    text = search_text(name, "TEST-12", "34")
    assert [each for each in typed if not all(word in text for word in search_words(each))] == []
    assert not any(all(word in text for word in search_words(each)) for each in ("1234", "-", "^", "other"))


def test_a_whole_id_or_accession_number_comes_before_a_partial_one(rig):
    headers = [("T12", "A7"), ("T123", "T12"), ("T120", "A70"), ("OTHER", "A1"), ("XT12", "A71")]
    films = [film(PatientID=patient, AccessionNumber=accession) for patient, accession in headers]
    exact, by_accession, longer, _, newest = (rig.send(each) for each in films)
    expected = [by_accession, exact, newest, longer]
    assert worklist.search(rig.store, "t12", 9) == expected
    for size in (1, 3):
        assert [
            each for start in range(0, 9, size) for each in worklist.search(rig.store, "t12", size, start)
        ] == expected
    assert [job.study for job in jobs.listed(rig.store, search="T12")] == [study.id for study in expected]
    assert worklist.search(rig.store, " a7 ", 9) == [exact, newest, longer]


def test_both_lists_find_a_patient_and_their_pages_reach_every_row_once(desk, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    for number, name in enumerate(["O'TEST^A", "OTHER^B", "O'TEST^C", "O'TEST^D"]):
        desk.rig.send(film(PatientID=f"ID-{number}", PatientName=name))
    for path in ("/", "/worklist"):
        seen, link = [], [None, f"{path}?search=otest"]
        while link:
            seen += desk.listed(address := link[1].replace("&amp;", "&"))
            link = re.search(r'href="([^"#]+)[^"]*">Next', desk.admin.get(address).text)
        assert seen == [4, 3, 1]
        assert desk.listed(path, page="9" * 30) == []


def test_quality_counts_what_reviewers_made_of_the_models_angles(desk):
    rig, refused = desk.rig, film(view="chest", PatientID="TEST-9")
    (untouched, seated, moved, wrong), _ = patients(rig, 24, 24, 24, 24)
    rig.send(refused)
    posture = Marks.of(rig.case(seated).films[0].start).changed(posture="sitting")
    rig.approve(seated, films={seated.SOPInstanceUID: posture})
    rig.approve(untouched), rig.approve(moved, angle=30), rig.reject(wrong), rig.approve(refused)
    assert "unknown 4 50% 25% 25% 6.0° 1" in desk.read("/quality")
    gauges = re.findall(r'scolionode_reviewed_studies{.*verdict="(\w+)"} (\d+)', desk.admin.get("/metrics").text)
    assert dict(gauges) == {"approved": "2", "corrected": "1", "rejected": "1"}
