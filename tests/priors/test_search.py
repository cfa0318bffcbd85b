"""The search of a PACS that is wrong, slow or gone, and what a new or restored node adopts from it."""

import shutil
from functools import cache

import pytest
from pydicom.uid import EnhancedSRStorage

from scolionode.dicom.private_block import PRIVATE_CREATOR, PRIVATE_ELEMENT, PRIVATE_GROUP, predecessors_of
from scolionode.store import jobs, worklist
from tests.followup.visits import stored_report
from tests.nodes import destination
from tests.servers import free_port
from tests.service.drawn import film
from tests.service.pacs import careless_pacs
from tests.service.rig import Pacs, rigs

report = cache(stored_report)


@pytest.fixture
def node(tmp_path):
    """Makes a node whose destinations, named PACS, 1 and so on, are asked on these ports."""
    with rigs(real=True) as make:

        def node(*ports, pacs=None, folder="node", sources=({"ae_title": "PACS"},), **follow_up):
            names = ["PACS", *map(str, range(1, len(ports)))]
            to = [
                destination(port, name=name, results=["sr", "gsps", "rejection-note"])
                for name, port in zip(names, ports, strict=True)
            ]
            settings = {"enabled": True, "retrieve": "get", "timeout_seconds": 120} | follow_up
            peers = {name: pacs or Pacs() for name in names}
            return make(tmp_path / folder, peers, destinations=to, sources=list(sources), follow_up=settings)

        yield node


def visits(rig, **header):
    """The years of the earlier visits that a new film's study has, and its job's note."""
    study = rig.send(today := film(**header))
    return [each.filing.day.year for each in worklist.visits(rig.store, study, 9)[1:]], rig.job(today).note


def test_only_the_patients_earlier_reports_are_adopted_and_nothing_is_sent_for_them(node):
    strangers = [report("20230601", PatientID="TEST-0002"), report("20230701", PatientBirthDate="20110101")]
    held = [report("20220101"), report("20230101"), report("20240301"), report("20250101"), *strangers]
    with careless_pacs(held) as pacs:
        rig = node(pacs.port)
        assert visits(rig) == ([2023, 2022], None)
    assert {query.StudyInstanceUID for query in pacs.queries}.isdisjoint(each.StudyInstanceUID for each in strangers)
    ((_, sent),) = rig.pacs.reports()
    assert (sent.revision, sent.comparison.prior_date.year, worklist.count(rig.store)) == (1, 2023, 1)


def test_the_report_decides_whose_it_is_and_not_the_index(node):
    with careless_pacs(
        [report("20230601", PatientID="TEST-0002"), report("20220101")], index={"PatientID": "TEST-0001"}
    ) as pacs:
        assert visits(node(pacs.port))[0] == [2022]


def test_the_first_visit_is_fetched_besides_the_latest(node):
    with careless_pacs([report(f"{year}0101") for year in (2020, 2021, 2022, 2023)]) as pacs:
        assert visits(node(pacs.port, max_visits=2))[0] == [2023, 2022, 2020]


def test_a_report_whose_film_went_to_another_patient_is_no_prior(node):
    same = {"StudyInstanceUID": "2.25.71", "SOPInstanceUID": "2.25.72"}
    right, wrong = stored_report("20230101", PatientID="TEST-0002", **same), stored_report("20230101", **same)
    wrong.ContentDate = "20230101"
    with careless_pacs([right, wrong, report("20220101")]) as pacs:
        assert visits(node(pacs.port))[0] == [2022]


@pytest.mark.parametrize(
    "index", [{}, {"Manufacturer": ""}, dict.fromkeys(["PatientBirthDate", "SeriesDescription", "Manufacturer"], "")]
)
def test_another_makers_report_is_left_alone_whatever_the_index_says(node, index):
    saved, foreign = stored_report("20230101"), stored_report("20230201")
    saved.SOPClassUID, saved.Manufacturer, foreign.ManufacturerModelName = EnhancedSRStorage, "Unspecified", "Other"
    with careless_pacs([saved, foreign, report("20220101")], index=index) as pacs:
        assert visits(node(pacs.port)) == ([2022], None)


def test_an_older_report_never_stands_in_for_one_that_does_not_arrive_or_is_of_a_newer_format(node):
    older, newer = report("20220101"), stored_report("20230101")
    with careless_pacs([older, newer], lost={newer.StudyInstanceUID}) as pacs:
        years, note = visits(node(pacs.port))
        assert years == [] and "C-GET" in note
    newer.private_block(PRIVATE_GROUP, PRIVATE_CREATOR)[PRIVATE_ELEMENT].value = b'{"format": 99}'
    with careless_pacs([older, newer]) as pacs:
        years, note = visits(node(pacs.port, folder="other"))
        assert years == [] and "upgrade" in note


def test_what_arrived_before_a_fault_is_used_and_the_search_is_tried_again(node, monkeypatch):
    held = [report("20220101"), report("20230101")]
    monkeypatch.setattr("scolionode.store.searches.PAUSES", (0,))
    with careless_pacs(held, lost={held[0].StudyInstanceUID}) as pacs:
        years, note = visits(node(pacs.port))
    assert years == [2023] and note.startswith("Earlier reports may have been missed")
    assert sum(query.QueryRetrieveLevel == "STUDY" for query in pacs.queries) == 2


@pytest.mark.parametrize("header", [{"PatientID": ""}, {"PatientID": "ANON"}, {"StudyDate": ""}])
def test_an_unidentified_patient_is_not_searched_for(node, header):
    with careless_pacs([]) as pacs:
        visits(node(pacs.port), **header)
    assert [query.QueryRetrieveLevel for query in pacs.queries] == ["SERIES"]


def test_a_film_searches_only_where_its_source_sends(node):
    to_south = [{"ae_title": "PACS", "send_to": "1"}]
    with careless_pacs([report("20230101")]) as north, careless_pacs([report("20220101")]) as south:
        assert visits(node(north.port, south.port, sources=to_south))[0] == [2022]
        assert visits(node(north.port, south.port, folder="b", sources=to_south, search=["PACS"]))[0] == []
        assert visits(node(north.port, folder="c", enabled=False))[0] == []
    assert north.queries == []


def test_an_absent_pacs_and_one_without_c_move(node):
    assert "refused" in visits(node(free_port()))[1]
    with careless_pacs([report("20230101")]) as pacs:
        assert "does not offer Study Root C-MOVE" in visits(node(pacs.port, folder="other", retrieve="move"))[1]


@pytest.mark.parametrize("loss", ["rebuilt", "restored"])
def test_a_node_that_has_lost_its_record_adopts_its_reports_before_it_publishes(node, tmp_path, loss):
    archive, then, now = Pacs(takes_notes=False), film(24, StudyDate="20230101"), film(36)
    with careless_pacs(archive.received) as pacs:
        rig = node(pacs.port, pacs=archive)
        rig.send(then), rig.send(now), rig.store.close()
        if loss == "restored":
            shutil.copytree(tmp_path / "node", tmp_path / "new")
        rig.start(), rig.reject(then)
        signed, sent = rig.approve(now, 30, risser=2), len(archive.received)

        archive.takes_notes, rig = True, node(pacs.port, pacs=archive, folder="new")
        assert rig.send(now, WindowCenter=900).review == "corrected" and rig.report(now) == signed
        assert archive.reports(now) == [("TEST-0001", signed)] and {
            each.Modality for each in archive.received[sent:]
        } == {"KO"}
        assert rig.send(later := film(45, StudyDate="20250101")) and jobs.waiting(rig.store)[0] == 0
        assert (
            rig.report(later).comparison.first_date.year,
            round(rig.report(later).comparison.curves[0].prior_cobb),
        ) == (2024, 30)
        again = rig.approve(now, comment="Again.")
    sr = next(
        each
        for each in archive.held.values()
        if each.Modality == "SR" and each.StudyInstanceUID == now.StudyInstanceUID
    )
    assert (again.revision, again.risser, len(predecessors_of(sr))) == (signed.revision + 1, 2, 1)
    assert [each.Modality for each in archive.held.values() if each.StudyInstanceUID == now.StudyInstanceUID] == [
        "SR",
        "PR",
    ]


def test_a_rebuilt_node_numbers_on_from_an_unsigned_report(node):
    archive, frontal = Pacs(), film(study="A")
    with careless_pacs(archive.received) as pacs:
        node(pacs.port, pacs=archive).send(frontal)
        rebuilt = node(pacs.port, pacs=archive, folder="new")
        assert rebuilt.send(frontal).revision == 1 and len(archive.received) == 2
        assert rebuilt.send(film(view="lateral", study="A")).revision == 2
    assert [(each.revision, len(each.films)) for _, each in archive.reports()] == [(2, 2)]


def test_a_rebuilt_node_withdraws_its_report_of_a_film_that_now_comes_under_another_patient(node):
    archive, frontal = Pacs(), film()
    with careless_pacs(archive.received) as pacs:
        first = node(pacs.port, pacs=archive)
        first.send(frontal), first.approve(frontal, 30)
        pacs.instances = list(archive.held.values())
        node(pacs.port, pacs=archive, folder="new").send(frontal, PatientID="TEST-2")
    ((patient, shown),) = archive.reports()
    assert (patient, shown.review, round(shown.films[0].max_cobb)) == ("TEST-2", None, 30)
