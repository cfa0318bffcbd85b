"""Follow-up from end to end: the real node, the shipped model, and Orthanc."""

import json
from contextlib import closing
from functools import cache

import pytest
from pydicom import dcmread

from scolio.followup.rule import compare
from scolio.synthetic.phantom import draw_phantom
from scolionode.config.schema import Config
from scolionode.dicom.private_block import read_study
from scolionode.priors.search import PriorSearch
from scolionode.service.node import Node
from scolionode.store import Spool
from tests.films import dx
from tests.followup.visits import TILTS, measurement, stored_report, visit
from tests.nodes import finished
from tests.servers import wait_for


def configured(site, folder, retrieve="get", **keys):
    follow_up = {"enabled": True, "retrieve": retrieve, "timeout_seconds": 120} | keys
    return Config.model_validate(site.settings(folder, follow_up=follow_up))


def search(site, folder, patient_id):
    config = configured(site, folder)
    with closing(Spool(config.spool)) as spool, closing(PriorSearch(config, spool)) as searcher:
        return searcher.start(measurement("20240301", PatientID=patient_id)[0], ["PACS"]).wait()


@cache
def pixels(size):
    return draw_phantom(TILTS * size, rows=900, heart="right").pixels


def reports_in(pacs, film):
    query = {"Level": "Series", "Query": {"StudyInstanceUID": film.StudyInstanceUID, "Modality": "SR"}}
    return json.loads(pacs.request("/tools/find", json.dumps(query).encode()))


def test_a_second_visit_is_compared_with_the_first(site, tmp_path):
    patient = {"PatientID": "TEST-SECOND", "IssuerOfPatientID": "TEST"}
    first = dx(pixels(0.8)[:, ::-1], StudyDate="20230101", PatientOrientation=["R", "F"], **patient)
    second = dx(pixels(1.3), StudyDate="20240301", **patient)
    site.pacs.store(stored_report("20230601", **patient | {"IssuerOfPatientID": "ELSEWHERE"}))
    site.pacs.store(stored_report("20250101", **patient))
    reports = []
    with Node(configured(site, tmp_path, "move")) as node:
        for film in (first, second):
            job = finished(node, film)
            assert (job.state, job.note) == ("measured", None)
            assert node.wait_idle(120)
            reports.append(dcmread(next(result.path for result in job.results if result.kind == "sr")))
        assert len(node.spool.jobs()) == 2, "a fetched report is no job"
        # Under a new study UID, only the spool knows that the film has gone to another patient.
        first.PatientID, first.StudyInstanceUID = "TEST-RIGHT", "2.25.90"
        finished(node, first)
        third = finished(node, dx(pixels(1.3), StudyDate="20240201", **patient))
    comparison = read_study(reports[1]).comparison
    assert read_study(reports[0]).comparison is None and third.report.comparison is None
    assert comparison == job.report.comparison and comparison.prior.sop_instance_uid == reports[0].SOPInstanceUID
    assert "Possible progression against the automated measurement of 2023-01-01" in job.report.impression
    assert max(curve.change for curve in comparison.curves) == pytest.approx(16, abs=6)


@pytest.mark.parametrize(("retrieve", "send"), [("move", False), ("get", True)])
def test_earlier_films_with_no_report_are_measured_and_todays_report_is_revised(site, tmp_path, retrieve, send):
    patient = {"PatientID": f"TEST-NEW-SITE-{retrieve}"}
    old = dx(pixels(0.8), StudyDate="20230101", StudyDescription="Rachis entier", **patient)
    wrist = dx(pixels(0.8), StudyDate="20230601", StudyDescription="XR wrist", **patient)
    for film in (old, wrist):
        site.pacs.store(film)
    with Node(configured(site, tmp_path, retrieve, measure_earlier=True, send_earlier=send)) as node:
        today = finished(node, dx(pixels(1.3), StudyDate="20240301", **patient))
        revised = wait_for(lambda: node.spool.report(today.study, 2))
        assert node.wait_idle(120) and node.spool.report(today.study, 1).comparison is None
        assert {job.study_uid for job in node.spool.jobs()} == {today.study_uid, old.StudyInstanceUID}
        assert node.spool.study(today.study).report_at is None, "no further search is due"
    assert revised.comparison.possible_progression and str(revised.comparison.prior_date) == "2023-01-01"
    assert len(reports_in(site.pacs, old)) == send
    assert (revised.comparison.prior.sop_instance_uid == old.SOPInstanceUID) != send


@pytest.mark.parametrize(("wanted", "other"), [("TEST*1", "TEST-X1"), ("TEST?2", "TEST-2"), ("TEST-Ü3", "TEST-U3")])
def test_a_patient_id_is_matched_as_text(site, tmp_path, wanted, other):
    site.pacs.store(stored_report("20220101", PatientID=wanted))
    site.pacs.store(stored_report("20230101", PatientID=other))
    found = search(site, tmp_path, wanted)
    assert ([report.patient.id for report in found.reports], found.problem) == ([wanted], None)


def test_a_corrected_report_supersedes_the_first(site, tmp_path):
    film = {"PatientID": "TEST-4", "StudyInstanceUID": "2.25.41", "SOPInstanceUID": "2.25.43"}
    first = stored_report("20230101", TILTS * 0.5, **film)
    corrected = stored_report("20230101", predecessor=first, **film)
    for report in (corrected, first):
        site.pacs.store(report)
    found = search(site, tmp_path, "TEST-4")
    assert len(found.reports) == 2
    assert (
        compare(visit("20240301", PatientID="TEST-4"), found.reports).prior.sop_instance_uid == corrected.SOPInstanceUID
    )
