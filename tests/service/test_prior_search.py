"""The search for priors against a PACS that is wrong, slow or gone."""

from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from pydicom.uid import EnhancedSRStorage

from scolio.followup.rule import compare
from scolio.image.patient import patient_of
from scolionode.config.schema import Config
from scolionode.dicom.private_block import PRIVATE_CREATOR, PRIVATE_ELEMENT, PRIVATE_GROUP
from scolionode.priors import time_budget
from scolionode.priors.search import PriorSearch
from scolionode.store import Spool
from tests.followup.visits import measurement, stored_report, visit
from tests.nodes import destination
from tests.servers import free_port
from tests.service.pacs import careless_pacs

report = cache(stored_report)
PATIENT = patient_of(measurement("20240301")[0])


@contextmanager
def searcher(*ports, **settings):
    """Its destinations are named 0, 1 and so on."""
    config = {
        "sources": [{"ae_title": "PACS"}],
        "destinations": [destination(port, name=str(number)) for number, port in enumerate(ports)],
        "follow_up": {"enabled": True, "retrieve": "get", "timeout_seconds": 120} | settings,
    }
    with (
        TemporaryDirectory() as folder,
        closing(Spool(Path(folder))) as spool,
        closing(PriorSearch(Config.model_validate(config), spool)) as search,
    ):
        yield search


def priors(search, destinations=("0",), **header):
    return search.start(measurement("20240301", **header)[0], destinations).wait()


def dates(found):
    return [f"{report.acquired:%Y%m%d}" for report in found.reports if report.patient == PATIENT]


def test_only_the_patients_earlier_reports_are_kept_of_what_a_pacs_returns():
    strangers = [report("20230601", PatientID="TEST-0002"), report("20230701", PatientBirthDate="20110101")]
    held = [report("20220101"), report("20230101"), report("20240301"), report("20250101"), *strangers]
    with careless_pacs(held) as pacs, searcher(pacs.port) as search:
        found = priors(search)
    assert (dates(found), found.problem) == (["20230101", "20220101"], None)
    asked_about = {query.StudyInstanceUID for query in pacs.queries}
    assert asked_about.isdisjoint(stranger.StudyInstanceUID for stranger in strangers)


def test_the_report_decides_whose_it_is_and_not_the_index():
    held = [report("20230601", PatientID="TEST-0002"), report("20230701", IssuerOfPatientID="X"), report("20220101")]
    with careless_pacs(held, index={"PatientID": "TEST-0001"}) as pacs, searcher(pacs.port, max_visits=1) as search:
        assert dates(priors(search)) == ["20220101"]


def test_the_first_visit_is_fetched_besides_the_latest():
    held = [report(f"{year}0101") for year in (2020, 2021, 2022, 2023)]
    with careless_pacs(held) as pacs, searcher(pacs.port, max_visits=2) as search:
        assert dates(priors(search)) == ["20230101", "20220101", "20200101"]


def test_a_report_whose_film_went_to_another_patient_is_no_prior():
    film = {"StudyInstanceUID": "2.25.71", "SOPInstanceUID": "2.25.72"}
    right, wrong = stored_report("20230101", PatientID="TEST-0002", **film), stored_report("20230101", **film)
    wrong.ContentDate = "20230101"
    with careless_pacs([right, wrong, report("20220101")]) as pacs, searcher(pacs.port) as search:
        found = priors(search)
    assert "20230101" in dates(found) and compare(visit("20240301"), found.reports).prior_date.year == 2022


@pytest.mark.parametrize("index", [{}, {"Manufacturer": ""}])
def test_a_report_that_a_viewer_saved_under_our_description_is_passed_over(index):
    saved = stored_report("20230101")
    saved.SOPClassUID, saved.Manufacturer = EnhancedSRStorage, "Unspecified"
    with careless_pacs([saved, report("20220101")], index=index) as pacs, searcher(pacs.port) as search:
        found = priors(search)
    assert (dates(found), found.problem) == (["20220101"], None)


def test_a_pacs_that_returns_only_the_required_keys():
    index = dict.fromkeys(["PatientBirthDate", "SeriesDescription", "Manufacturer"], "")
    foreign = stored_report("20230101")
    foreign.ManufacturerModelName = "Another product"
    with careless_pacs([foreign, report("20220101")], index=index) as pacs, searcher(pacs.port) as search:
        assert dates(priors(search)) == ["20220101"]


def test_a_pacs_that_returns_no_dates_cannot_hide_the_latest():
    held = [report("20220101"), report("20230101")]
    with careless_pacs(held, index={"StudyDate": ""}) as pacs, searcher(pacs.port, max_visits=1) as search:
        assert "20230101" in dates(priors(search))


def test_an_older_report_never_stands_in_for_one_that_does_not_arrive():
    held = [report("20220101"), report("20230101")]
    with careless_pacs(held, lost={held[1].StudyInstanceUID}) as pacs, searcher(pacs.port) as search:
        found = priors(search)
    assert (found.reports, "C-GET" in found.problem, found.retry) == ((), True, True)


def test_an_older_report_never_stands_in_for_one_of_a_newer_format():
    newer = stored_report("20230101")
    newer.private_block(PRIVATE_GROUP, PRIVATE_CREATOR)[PRIVATE_ELEMENT].value = b'{"format": 99}'
    with careless_pacs([report("20220101"), newer]) as pacs, searcher(pacs.port) as search:
        found = priors(search)
    assert (found.reports, "upgrade" in found.problem) == ((), True)


def test_what_arrived_before_a_fault_is_used():
    held = [report("20220101"), report("20230101")]
    with careless_pacs(held, lost={held[0].StudyInstanceUID}) as pacs, searcher(pacs.port) as search:
        assert dates(priors(search)) == ["20230101"]


@pytest.mark.parametrize("header", [{"PatientID": ""}, {"PatientBirthDate": None}, {"PatientBirthDate": "00000000"}])
def test_an_unidentified_patient_is_not_searched_for(header):
    with careless_pacs([]) as pacs, searcher(pacs.port) as search:
        assert priors(search, **header).problem.startswith("the film has no")
    assert pacs.queries == []


def test_a_film_searches_only_where_its_source_sends():
    with careless_pacs([report("20230101")]) as north, careless_pacs([report("20220101")]) as south:
        with searcher(north.port, south.port) as search:
            assert dates(priors(search, ["1"])) == ["20220101"]
        with searcher(north.port, south.port, search=["0"]) as search:
            assert dates(priors(search, ["1"])) == []
        with searcher(north.port, enabled=False) as search:
            assert dates(priors(search)) == []
    assert north.queries == []


def test_an_absent_pacs_and_one_without_c_move():
    with searcher(free_port()) as search:
        assert "refused" in priors(search).problem
    with careless_pacs([report("20230101")]) as pacs, searcher(pacs.port, retrieve="move") as search:
        assert "does not offer Study Root C-MOVE" in priors(search).problem


def test_a_silent_pacs_is_waited_for_once_and_no_other_is_shunned():
    with (
        careless_pacs([], stalls=lambda _: True) as pacs,
        searcher(pacs.port, free_port(), timeout_seconds=1) as search,
    ):
        assert priors(search).problem is not None
        assert "was not asked" in priors(search).problem
        assert "was not asked" not in priors(search, ["1"]).problem


def test_a_slow_pacs_costs_the_queue_half_of_its_time_at_most(monkeypatch):
    now, waited, asked = 1000.0, 0.0, []
    monkeypatch.setattr(time_budget, "monotonic", lambda: now)
    allowance = time_budget.TimeBudget(timeout=5)
    for _ in range(1000):
        asked.append(not allowance.exhausted)
        if asked[-1]:
            now, waited = now + 4.5, waited + 4.5
            allowance.spend(4.5, in_vain=False)
        now += 1
    assert all(asked[:3]) and any(asked[-10:])
    assert waited / (now - 1000) == pytest.approx(0.5, abs=0.01)
    allowance.spend(5, in_vain=True)
    now += time_budget.REST - 1
    assert allowance.exhausted
    now += 2
    assert not allowance.exhausted
