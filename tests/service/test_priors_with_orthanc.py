"""Follow-up from end to end: the real node, the shipped model, and Orthanc."""

import json
from functools import cache

import pytest

from scolio.synthetic.phantom import draw_phantom
from scolionode.config.schema import Config
from scolionode.service.node import Node
from scolionode.store import jobs, reading
from tests.films import dx
from tests.followup.visits import TILTS, stored_report
from tests.nodes import destination, finished
from tests.service.drawn import film
from tests.service.rig import Pacs


def configured(site, folder, retrieve="get", **keys):
    follow_up = {"enabled": True, "retrieve": retrieve, "timeout_seconds": 120} | keys
    return Config.model_validate(site.settings(folder, follow_up=follow_up))


@cache
def pixels(size):
    return draw_phantom(TILTS * size, rows=900, heart="right").pixels


def reports_in(pacs, film):
    query = {"Level": "Series", "Query": {"StudyInstanceUID": film.StudyInstanceUID, "Modality": "SR"}}
    return json.loads(pacs.request("/tools/find", json.dumps(query).encode()))


def test_a_rebuilt_node_compares_a_second_visit_with_its_report_of_the_first(site, tmp_path):
    patient = {"PatientID": "TEST-SECOND", "IssuerOfPatientID": "TEST"}
    first = dx(pixels(0.8)[:, ::-1], StudyDate="20230101", PatientOrientation=["R", "F"], **patient)
    site.pacs.store(stored_report("20230601", **patient | {"IssuerOfPatientID": "ELSEWHERE"}))
    site.pacs.store(stored_report("20250101", **patient))
    site.pacs.store(first)
    with Node(configured(site, tmp_path / "first", "move")) as node:
        assert finished(node, first).report.comparison is None and node.wait_idle(120)
    with Node(configured(site, tmp_path / "rebuilt", "move")) as node:
        job = finished(node, dx(pixels(1.3), StudyDate="20240301", **patient))
        assert (job.note, job.revision) == (None, 1) and node.wait_idle(120)
        assert len(jobs.listed(node.store)) == 1, "a fetched report is no job, nor is a film fetched for its picture"
        assert any(film.file for film in reading.snapshot(node.store, job.study).earlier_films)
    comparison = job.report.comparison
    assert comparison.possible_progression and comparison.prior.sop_instance_uid == first.SOPInstanceUID
    assert max(curve.change for curve in comparison.curves) == pytest.approx(16, abs=6)


@pytest.mark.parametrize(("retrieve", "send"), [("move", False), ("get", True)])
def test_earlier_films_with_no_report_are_measured_and_todays_report_is_revised(site, tmp_path, retrieve, send):
    patient = {"PatientID": f"TEST-NEW-SITE-{retrieve}"}
    old = dx(pixels(0.8), StudyDate="20230101", StudyDescription="Rachis entier", **patient)
    wrist = dx(pixels(0.8), StudyDate="20230601", StudyDescription="XR wrist", **patient)
    for each in (old, wrist):
        site.pacs.store(each)
    with Node(configured(site, tmp_path, retrieve, measure_earlier=True, send_earlier=send)) as node:
        today = finished(node, dx(pixels(1.3), StudyDate="20240301", **patient))
        assert node.wait_idle(120) and reading.revision(node.store, today.study, 1).report.comparison is None
        revised = reading.revision(node.store, today.study, 2).report
        assert {job.study_uid for job in jobs.listed(node.store)} == {today.study_uid, old.StudyInstanceUID}
        assert len(reports_in(site.pacs, old)) == send
        assert finished(node, old) and node.wait_idle(120)
    assert revised.comparison.possible_progression and str(revised.comparison.prior_date) == "2023-01-01"
    assert len(reports_in(site.pacs, old)) == 1, "once the PACS has routed it, it has its report"


def searched(make_rig, site, folder, patient_id):
    """The report of a new film."""
    follow_up = {"enabled": True, "retrieve": "get", "timeout_seconds": 120}
    rig = make_rig(folder, {"PACS": Pacs()}, destinations=[destination(site.pacs.dicom_port)], follow_up=follow_up)
    rig.send(today := film(32, PatientID=patient_id))
    return rig.report(today)


@pytest.mark.parametrize(("wanted", "other"), [("TEST*1", "TEST-X1"), ("TEST?2", "TEST-2"), ("TEST-Ü3", "TEST-U3")])
def test_a_patient_id_is_matched_as_text(make_rig, site, tmp_path, wanted, other):
    site.pacs.store(stored_report("20220101", PatientID=wanted))
    site.pacs.store(stored_report("20230101", PatientID=other))
    assert searched(make_rig, site, tmp_path, wanted).comparison.prior_date.year == 2022


def test_a_corrected_report_supersedes_the_first(make_rig, site, tmp_path):
    same = {"PatientID": "TEST-4", "StudyInstanceUID": "2.25.41", "SOPInstanceUID": "2.25.43"}
    first = stored_report("20230101", TILTS * 0.5, **same)
    for report in (stored_report("20230101", predecessor=first, **same), first):
        site.pacs.store(report)
    assert searched(make_rig, site, tmp_path, "TEST-4").comparison.curves[0].prior_cobb == pytest.approx(32)
