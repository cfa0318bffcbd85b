"""Headers that archives really hold, through one call of `report`. Each case has a folder and IDs of its own."""

from collections import defaultdict
from pathlib import Path

import pytest

from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from scolio.synthetic.phantom import draw_phantom
from tests.cli.calls import call, lines, write
from tests.films import dx, phantom

LATER = {"StudyDate": "20250301"}
ANONYMOUS = {"PatientID": "ANON", "PatientBirthDate": "19000101"}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    root, side = tmp_path_factory.mktemp("archive"), draw_lateral_phantom().pixels
    worse = draw_phantom(phantom().spine.angles.mean(axis=1) * 1.4).pixels
    lateral = {"pixels": side, "PatientOrientation": ["A", "F"]}
    cases = {
        "one UID": ({"SOPInstanceUID": "2.25.7", "StudyInstanceUID": "2.25.1"}, {}, lateral),
        "issuer on a film": ({"StudyInstanceUID": "2.25.2"}, {}, lateral | {"IssuerOfPatientID": "TEST"}),
        "issuer on a visit": ({}, {}, LATER | {"pixels": worse, "IssuerOfPatientID": "TEST"}),
        "strangers": (ANONYMOUS, {}, LATER | {"pixels": worse, "PatientName": "OTHER^CHILD"}),
        "study UID again": ({"StudyInstanceUID": "2.25.3"}, {}, LATER | {"pixels": worse}),
    }
    for name, (shared, *films) in cases.items():
        for number, film in enumerate(films):
            write(root / name / f"{number}.dcm", dx(**{"PatientID": f"TEST {name}"} | shared | film))
    found = defaultdict(list)
    for report in lines(call("report", root, "--json", "--workers", 1)):
        found[Path(report["films"][0]["source"]).parent.name].append(report)
    return found


@pytest.mark.parametrize("case", ["one UID", "issuer on a film"])
def test_a_frontal_and_a_lateral_film_make_one_report(reports, case):
    (report,) = reports[case]
    assert [(film["status"], film["view"]) for film in report["films"]] == [
        ("measured", "frontal"),
        ("measured", "lateral"),
    ]


@pytest.mark.parametrize("case", ["issuer on a visit", "study UID again"])
def test_two_visits_are_compared(reports, case):
    first, second = reports[case]
    assert first["comparison"] is None and second["comparison"]["possible_progression"]


def test_anonymised_strangers_are_not(reports):
    assert [report["comparison"] for report in reports["strangers"]] == [None, None]
