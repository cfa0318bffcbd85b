"""One running node with two sites, from film to results."""

import copy
import json
import math
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import pytest
from click.testing import CliRunner
from pydicom.uid import generate_uid

from scolio.synthetic.phantom import draw_phantom
from scolionode.cli import main
from scolionode.dicom.identity import SOP_CLASSES
from scolionode.dicom.private_block import predecessors_of, read_study
from scolionode.store import jobs, retention, sending
from scolionode.store.retention import Cutoffs
from tests.films import dx, phantom
from tests.nodes import Archive, archive, destination, finished, running_node, send
from tests.servers import free_port, wait_for
from tests.service.parts import scrap


@dataclass
class Site:
    node: object
    north: Archive
    south: Archive

    def results(self, film, calling="PACS"):
        """What the film newly brings to the north PACS, by kind, once all is done."""
        before = len(self.north.received)
        assert send(self.node.port, film, calling).Status == 0
        assert self.node.wait_idle(120)
        kinds = {sop_class: kind for kind, sop_class in SOP_CLASSES.items()}
        return {kinds[each.SOPClassUID]: each for each in self.north.received[before:] if each.SOPClassUID in kinds}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        north, south = stack.enter_context(archive()), stack.enter_context(archive())
        # It takes connections and never answers.
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        sources = [
            {"ae_title": "PACS", "send_to": "north"},
            {"ae_title": "SOUTH", "send_to": "south", "trust_orientation": False},
            {"ae_title": "ALL", "send_to": ["down", "silent", "north"]},
        ]
        destinations = [
            destination(free_port(), name="down"),
            destination(silent, name="silent", timeout_seconds=3600),
            destination(north.port, name="north"),
            destination(south.port, name="south", results=["sr"], refusals=False),
        ]
        keys = {"sources": sources, "destinations": destinations, "workers": 2, "limits": {"drain_seconds": 0}}
        yield Site(stack.enter_context(running_node(folder, **keys)), north, south)


def references(result):
    return {each.value for each in result.iterall() if each.keyword == "ReferencedSOPInstanceUID"}


def replaced(results):
    return [each.SOPInstanceUID for each in predecessors_of(results["sr"])]


def uids(results):
    return {each.SOPInstanceUID for each in results.values()}


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_film_gets_three_results_in_its_study_and_they_do_not_loop(site):
    film = dx(SOPInstanceUID="2.25.0123.007", SpecificCharacterSet="ISO_IR 100", PatientName="TEST^Zoë")
    results = site.results(film)
    assert list(results) == ["sr", "capture", "gsps"]
    for result in results.values():
        assert (result.StudyInstanceUID, result.PatientName) == (film.StudyInstanceUID, "TEST^Zoë")
        assert "2.25.0123.007" in references(result)
    entry = read_study(results["sr"]).films[0]
    assert entry.runtime == "cpu"
    assert {curve.convexity for curve in entry.curves} == {"left", "right"}
    assert site.south.of(film) == []
    for result in results.values():
        assert site.results(result) == {}
        assert jobs.listed(site.node.store, limit=1)[0].reason_code == "own-result"


def test_the_other_site_has_its_own_switches(site):
    film, unmeasurable = dx(), scrap()
    assert site.results(film, "SOUTH") == site.results(unmeasurable, "SOUTH") == {}
    (sr,) = site.south.of(film)
    assert {curve.convexity for curve in read_study(sr).films[0].curves} == {"image-left", "image-right"}
    assert site.south.of(unmeasurable) == []


def cut_short():
    film = dx()
    film.PixelData = film.PixelData[:100_000]
    return film


@pytest.mark.parametrize("make", [cut_short, lambda: dx(np.zeros_like(phantom().pixels))], ids=["cut short", "zeros"])
def test_a_film_that_cannot_be_measured_gets_a_reason_and_no_angle(site, make):
    results = site.results(make())
    entry = read_study(results["sr"]).films[0]
    assert list(results) == ["sr", "capture"]
    assert entry.max_cobb is None
    assert entry.reason == jobs.listed(site.node.store, limit=1)[0].reason is not None


def test_two_films_of_one_series_are_reported_together(site):
    first = scrap()
    second = scrap(StudyInstanceUID=first.StudyInstanceUID, SeriesInstanceUID=first.SeriesInstanceUID)
    site.results(first)
    assert references(site.results(second)["sr"]) >= {first.SOPInstanceUID, second.SOPInstanceUID}


def test_one_film_on_four_associations_at_once_gets_one_set(site):
    film = scrap()
    with ThreadPoolExecutor(4) as pool:
        responses = pool.map(lambda each: send(site.node.port, each), [copy.deepcopy(film) for _ in range(4)])
        assert [each.Status for each in responses] == [0] * 4
    assert site.node.wait_idle(120)
    assert len(site.north.of(film)) == 2
    assert site.results(film) == {}
    assert "came before" in jobs.listed(site.node.store, limit=1)[0].note


def test_a_re_run_from_the_shell_sends_the_stored_bytes(site, tmp_path):
    film = scrap()
    first = list(site.results(film).values())
    (tmp_path / "node.yaml").write_text(json.dumps({"spool": str(site.node.config.spool)}))
    words = [
        "jobs",
        "--config",
        str(tmp_path / "node.yaml"),
        "rerun",
        str(job := jobs.listed(site.node.store, limit=1)[0].id),
    ]
    assert CliRunner().invoke(main, words).output == f"Job {job} is queued again.\n"
    assert site.node.wait_idle(120)
    assert site.north.of(film) == first + first


@pytest.mark.parametrize("correction", [{"PatientID": "TEST-0002"}, {"StudyInstanceUID": generate_uid()}], ids=list)
def test_a_corrected_patient_or_study_is_new_work_that_names_no_predecessor(site, correction):
    film = scrap()
    first = site.results(film)
    film.update(correction)
    second = site.results(film)
    assert len(uids(first) | uids(second)) == 4
    assert all(each.get(key) == value for each in second.values() for key, value in correction.items())
    assert replaced(second) == []


def test_changed_content_gets_new_uids_and_names_its_predecessor_even_after_retention(site):
    def expire():
        while any(retention.expire(site.node.store, Cutoffs(math.inf, math.inf, 0, 0))):
            pass

    film = dx(draw_phantom(rows=900).pixels, SpecificCharacterSet="ISO_IR 100", PatientID="TEST-Ü")
    first = site.results(film)
    film.PatientOrientation = ["R", "F"]
    second = site.results(film)
    expire()
    assert site.results(film) == {}
    expire()
    film.PatientName = "TEST^CORRECTED"
    third = site.results(film)
    assert len(uids(first) | uids(second) | uids(third)) == 9
    assert list(map(replaced, (first, second, third))) == [
        [],
        *([each["sr"].SOPInstanceUID] for each in (first, second)),
    ]


def test_the_spool_is_for_its_owner_alone(site):
    finished(site.node, scrap())
    assert site.node.wait_idle(120)
    paths = [site.node.config.spool, *site.node.config.spool.rglob("*")]
    assert {"spool.sqlite-wal", "films", "audit"} <= {path.name for path in paths}
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_nothing_waits_behind_a_destination_that_is_down_or_silent(site):
    for film in (scrap(), scrap()):
        assert send(site.node.port, film, "ALL").Status == 0
        site.north.results(film, 2)
    wait_for(lambda: sending.backlogs(site.node.store)["down"].last_error)
    assert [sending.backlogs(site.node.store)[name].pending for name in ("down", "silent")] == [4, 4]
    assert site.node.ready() == []
    sending.discard(site.node.store, None, None)
