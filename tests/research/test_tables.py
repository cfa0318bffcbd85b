import re
from dataclasses import replace

import numpy as np
import pytest

from scolio.measurements.anatomy import FilmWarning, Instrumented
from scolionode.research.errors import CallError
from scolionode.research.tables.aliases import key_in
from tests.followup.visits import TILTS, visit
from tests.research.cohorts import tables

KEY = b"k" * 32
RODS = {"instrumented": Instrumented("T3", "L4")}
LUMBAR_GROWN = np.r_[TILTS[:14], 14, 20, 10]


def column(rows, name):
    return [row[name] for row in rows]


def test_a_row_for_each_study_with_its_curves_treatment_and_verdict(tmp_path):
    studies = [
        visit("20230301"),
        visit("20240301", TILTS * 1.25),
        visit("20240601", TILTS * 0.75, posture="in-brace"),
        visit("20250301", TILTS * 0.5, facts=RODS, warnings=[FilmWarning("metal", "Metal lies over the spine.")]),
        visit("20260301", None),
    ]
    found = tables(tmp_path, studies)
    first, operated = found.visits[0], found.visits[3]
    assert column(found.visits, "treatment") == ["none", "none", "brace", "surgery", ""]
    assert column(found.visits, "verdict") == ["", "progression", "corrected", "corrected", ""]
    assert column(found.visits, "not_compared") == ["first-visit", "", "", "", "no-frontal-film"]
    angles = [float(first[name]) for name in ("max_cobb", "main_thoracic_cobb", "lumbar_cobb", "age")]
    assert angles == pytest.approx([32, 32, 27, 13.16])
    assert [first[f"main_thoracic_{name}"] for name in ("convexity", "upper_end", "lower_end")] == [
        "right",
        "T5",
        "T11",
    ]
    assert (first["study_date"], first["proximal_thoracic_cobb"], first["major_curve"]) == (
        "2023-03-01",
        "",
        "thoracic",
    )
    assert (operated["instrumented_upper"], operated["instrumented_lower"]) == ("T3", "L4") and operated["cautions"]
    assert "3 of 5 studies" in found.remarks and "1 not compared, as no-frontal-film" in found.remarks
    assert [row["curve_name"] for row in found.measurements if row["measurement"] == "cobb"][:1] == ["thoracic"]


def test_the_followed_curve_stays_when_another_outgrows_it_or_the_levels_slip(tmp_path):
    studies = [visit("20230301"), visit("20240301", LUMBAR_GROWN), visit("20250301", TILTS * 1.25, shape={"slip": 1})]
    found = tables(tmp_path, studies).visits
    assert float(found[1]["max_cobb"]) == pytest.approx(37) and found[1]["major_curve"] == "lumbar"
    assert list(map(float, column(found, "followed_cobb"))) == pytest.approx([32, 32, 40])
    assert set(column(found, "followed_curve")) == {"thoracic, T5 to T11"}


def test_no_curve_is_followed_on_a_film_that_follow_up_sets_apart(tmp_path):
    films = {
        "brace": {"posture": "in-brace"},
        "no-curve": {"tilts": TILTS / 10},
        "": {},
        "not-standing": {"posture": "supine"},
        "ruled-out": {"facts": {"never_prior": True}},
        "sides-disagree": {"side": "right"},
        "surgery": {"facts": RODS},
        "after-surgery": {"tilts": TILTS / 2},
    }
    studies = [visit(f"{year}0301", **options) for year, options in enumerate(films.values(), 2015)]
    found = tables(tmp_path, studies).visits
    assert column(found, "not_followed") == list(films)
    assert [row["study_date"] for row in found if row["followed_cobb"]] == ["2017-03-01"]


def test_a_rejected_film_leaves_no_number(tmp_path):
    study = visit("20230301")
    found = tables(tmp_path, [replace(study, films=(replace(study.films[0], rejection="Wrong patient"),))])
    assert [(row["reason_code"], row["max_cobb"], row["lumbar_cobb"]) for row in found.visits] == [("rejected", "", "")]
    assert column(found.measurements, "value") == [""]


@pytest.mark.parametrize(
    ("first", "second", "person", "not_compared"),
    [
        ({"PatientBirthDate": ""}, {"PatientBirthDate": ""}, "1", ""),
        ({}, {"IssuerOfPatientID": "TEST"}, "1", ""),
        ({}, {"PatientName": "TEST^MARRIED"}, "1", ""),
        ({}, {"PatientBirthDate": "20110101"}, "2", "another-person"),
        ({"IssuerOfPatientID": "A"}, {"IssuerOfPatientID": "B"}, "2", "another-person"),
        ({"PatientSex": "F"}, {"PatientSex": "M", "PatientName": "OTHER^CHILD"}, "2", "another-person"),
        ({"PatientID": "ANON"}, {"PatientID": "ANON"}, "2", "no-patient-id"),
        (
            {"PatientName": "", "PatientBirthDate": ""},
            {"PatientName": "", "PatientBirthDate": ""},
            "2",
            "another-person",
        ),
    ],
)
def test_patients_and_aliases_follow_the_one_rule(tmp_path, first, second, person, not_compared):
    studies = [visit("20230301", **first), visit("20240301", **second)]
    found = tables(tmp_path, studies).visits
    assert (column(found, "person"), found[1]["not_compared"]) == (["1", person], not_compared)
    assert len(set(column(tables(tmp_path / "aliased", studies, KEY).visits, "patient_id"))) == int(person)


def test_pseudonymised_tables_hold_no_id_uid_path_or_date(tmp_path):
    said = {"facts": {"source": "films/secret.dcm"}, "warnings": [FilmWarning("test", "See that of 2023-03-11.")]}
    studies = [visit(day, IssuerOfPatientID="TEST-SITE", **said) for day in ("20230301", "20240301")]
    found = tables(tmp_path, studies, KEY)
    for path in found.paths:
        assert not re.search(r"TEST|secret|ACC-|ROOM|\d\.\d+\.\d|20\d\d-|20\d{6}", path.read_text("utf-8"))
    assert (column(found.visits, "day"), column(found.visits, "prior_day")) == (["0", "366"], ["", "0"])
    assert "study_date" not in found.visits[0] and "See that of day 10." in found.visits[0]["cautions"]
    assert set(column(found.measurements, "patient_id")) == {found.visits[0]["patient_id"]}


def test_an_alias_rests_on_the_key_and_the_order_of_the_rows_tells_nothing(tmp_path):
    studies = [visit("20230301", TILTS * (1 + n / 10), PatientID=f"TEST-{n}") for n in range(6)]

    def aliases(name, some, key):
        return {row["patient_id"]: float(row["max_cobb"]) for row in tables(tmp_path / name, some, key).visits}

    whole = aliases("whole", studies, KEY)
    assert list(whole) == sorted(whole) and list(whole.values()) != sorted(whole.values())
    assert aliases("some", studies[3:], KEY).items() < whole.items()
    assert not aliases("other", studies, b"o" * 32).keys() & whole.keys()


def test_a_key_is_made_once_for_its_owner_alone_and_a_weak_one_is_refused(tmp_path):
    path, said = tmp_path / "keys" / "alias.key", []
    assert key_in(path, said.append) == key_in(path, said.append) != key_in(tmp_path / "other", print)
    assert path.stat().st_mode & 0o777 == 0o600 and f"new key of the aliases is in {path}" in said[0]
    path.write_text("secret\n")
    with pytest.raises(CallError, match="can be guessed"):
        key_in(path, print)
