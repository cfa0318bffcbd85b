"""Follow-up from end to end: the real node, the shipped model, and Orthanc."""

import re
from contextlib import closing

import pytest
from pydicom import dcmread

from scolio.followup.rule import compare
from scolio.phantom import draw_phantom
from scolionode.config.schema import Config
from scolionode.pipeline.node import Node
from scolionode.pipeline.priors.search import PriorSearch
from tests.films import dx
from tests.followup.visits import TILTS, measurement, stored_report, visit
from tests.nodes import finished


def follow_up(retrieve):
    return {"enabled": True, "retrieve": retrieve, "timeout_seconds": 120}


def texts(sr):
    return " ".join(element.value for element in sr.iterall() if element.keyword == "TextValue")


@pytest.mark.parametrize("retrieve", ["move", "get"])
def test_a_second_visit_is_compared_with_the_first(site, tmp_path, retrieve):
    patient = {"PatientID": f"TEST-{retrieve}", "IssuerOfPatientID": "TEST"}
    mirrored = draw_phantom(TILTS * 0.8, rows=900).pixels[:, ::-1]
    first = dx(mirrored, StudyDate="20230101", PatientOrientation=["R", "F"], **patient)
    second = dx(draw_phantom(TILTS * 1.3, rows=1000).pixels, StudyDate="20240301", **patient)
    site.pacs.store(stored_report("20230601", **patient | {"IssuerOfPatientID": "ELSEWHERE"}))
    site.pacs.store(stored_report("20250101", **patient))
    reports = []
    with Node(Config.model_validate(site.settings(tmp_path, follow_up=follow_up(retrieve)))) as node:
        for film in (first, second):
            job = finished(node, film)
            assert (job.state, job.note) == ("measured", None)
            assert node.wait_idle(120)
            reports.append(dcmread(next(result.path for result in job.results if result.kind == "sr")))
        assert len(node.spool.jobs()) == 2, "a fetched report is no job"
    assert "automated measurement of" not in texts(reports[0])
    assert "the automated measurement of 2023-01-01 (1 year 2 months earlier)" in texts(reports[1])
    rises = [int(rise) for rise in re.findall(r"\(([-+]?\d+)°\)", texts(reports[1]))]
    assert max(rises) == pytest.approx(16, abs=6)
    assert reports[0].SOPInstanceUID in {each.value for each in reports[1].iterall() if each.VR == "UI"}


@pytest.mark.parametrize(("wanted", "other"), [("TEST*1", "TEST-X1"), ("TEST?2", "TEST-2"), ("TEST-Ü3", "TEST-U3")])
def test_a_patient_id_is_matched_as_text(site, tmp_path, wanted, other):
    site.pacs.store(stored_report("20220101", PatientID=wanted))
    site.pacs.store(stored_report("20230101", PatientID=other))
    with closing(PriorSearch(Config.model_validate(site.settings(tmp_path, follow_up=follow_up("get"))))) as search:
        found = search.start(measurement("20240301", PatientID=wanted)[0], ["PACS"]).wait()
    assert ([report.patient.id for report in found.reports], found.problem) == ([wanted], None)


def test_a_corrected_report_supersedes_the_first(site, tmp_path):
    film = {
        "PatientID": "TEST-4",
        "StudyInstanceUID": "2.25.41",
        "SeriesInstanceUID": "2.25.42",
        "SOPInstanceUID": "2.25.43",
    }
    first = stored_report("20230101", TILTS * 0.5, **film)
    corrected = stored_report("20230101", predecessor=first, **film)
    for report in (corrected, first):
        site.pacs.store(report)
    today = measurement("20240301", PatientID="TEST-4")
    with closing(PriorSearch(Config.model_validate(site.settings(tmp_path, follow_up=follow_up("get"))))) as search:
        found = search.start(today[0], ["PACS"]).wait()
    assert len(found.reports) == 2
    assert (
        compare(visit("20240301", PatientID="TEST-4"), found.reports).prior.sop_instance_uid == corrected.SOPInstanceUID
    )
