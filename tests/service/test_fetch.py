"""`scolionode fetch`."""

import json
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner
from pydicom import Dataset
from pydicom.uid import CTImageStorage, JPEGLSLossless

from scolionode.cli import main
from scolionode.config.fields import ConfigError
from scolionode.config.loading import load
from scolionode.config.schema import Config
from scolionode.priors.fetch import fetch_again
from scolionode.priors.fetch_routes import choose_pacs, source_of
from scolionode.service.node import Node
from scolionode.store import jobs, reading
from scolionode.store.opening import open_store
from scolionode.transport.peers import PeerError
from scolionode.transport.query import Retrieved, Session
from tests.films import dx
from tests.followup.visits import stored_report
from tests.nodes import destination, settings
from tests.servers import free_port, wait_for
from tests.service.pacs import CarelessPacs, careless_pacs

MARCH = ["--from", "2001-03-01", "--to", "2001-03-03"]


def film(date, accession, **header):
    pixels = np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)
    return dx(pixels, StudyDate=date, AccessionNumber=accession, PatientID="TEST-FETCH", **header)


def fetch(config, *arguments):
    return CliRunner().invoke(main, ["fetch", "--config", str(config), *arguments], catch_exceptions=False)


def spooled(folder):
    """Accession numbers, in the order of arrival."""
    with closing(open_store(Config.model_validate(settings(folder)))) as store:
        return [job.accession for job in reversed(jobs.listed(store))]


@pytest.fixture(scope="module")
def filled(site):
    compressed = film("20010303", "A*3", StudyDescription="Scoliosis")
    compressed.compress(JPEGLSLossless)
    first = film("20010301", "A1")
    own = stored_report(
        "20010301", AccessionNumber="A1", PatientID="TEST-FETCH", StudyInstanceUID=first.StudyInstanceUID
    )
    scan = film("20010302", "CT", Modality="CT", SOPClassUID=CTImageStorage)
    for instance in (compressed, first, own, scan, film("20010228", "A0"), film("20010304", "AX3")):
        site.pacs.store(instance)
    return site


def test_c_get_by_date_needs_no_running_node(filled, tmp_path):
    result = fetch(filled.configure(tmp_path), *MARCH, "--retrieve", "get")
    assert (result.exit_code, "Studies found: 2. Instances fetched: 2." in result.output) == (0, True)
    assert spooled(tmp_path) == ["A1", "A*3"]


def test_both_ways_feed_a_running_node(filled, tmp_path):
    config = filled.configure(tmp_path)
    with Node(load(config)) as node:
        assert fetch(config, *MARCH).exit_code == 0
        assert node.wait_idle(120)
        by_get = [sys.executable, "-m", "scolionode", "fetch", "--config", config, "--accession=A0", "--retrieve=get"]
        subprocess.run(by_get, check=True)
        wait_for(lambda: jobs.counts(node.store) == {"refused": 3})
        assert [reading.study(node.store, job.study).background for job in jobs.listed(node.store)] == [True] * 3
    assert spooled(tmp_path) == ["A1", "A*3", "A0"]


def test_an_accession_number_is_matched_as_text_and_a_missing_one_is_named(filled, tmp_path):
    result = fetch(filled.configure(tmp_path), "--accession", "A*3", "--accession", "A*", "--retrieve", "get")
    assert (result.exit_code, "Not fetched: A*: the PACS has no study" in result.output) == (1, True)
    assert spooled(tmp_path) == ["A*3"]


def test_a_patient_id_is_matched_as_text_and_dates_narrow_it(filled, tmp_path):
    config = filled.configure(tmp_path)
    assert "Studies found: 4." in fetch(config, "--patient", "TEST-FETCH", "--dry-run").output
    result = fetch(config, "--patient", "TEST-FETCH", "--patient", "TEST-*", *MARCH, "--retrieve", "get")
    assert (result.exit_code, "TEST-*: the PACS has no study" in result.output) == (1, True)
    assert spooled(tmp_path) == ["A1", "A*3"]


def test_c_get_works_when_the_selection_takes_any_class(filled, tmp_path):
    assert fetch(filled.configure(tmp_path, selection={"sop_classes": []}), *MARCH, "--retrieve=get").exit_code == 0
    assert spooled(tmp_path) == ["A1", "A*3"]


def test_one_film_is_fetched_again_without_the_rest_of_its_series(site, tmp_path, store):
    wanted = film("19990101", "AGAIN")
    uids = {keyword: wanted.get(keyword) for keyword in ("StudyInstanceUID", "SeriesInstanceUID")}
    for instance in (wanted, film("19990101", "AGAIN", **uids)):
        instance.PatientID = "TEST-AGAIN"
        site.pacs.store(instance)
    config = load(site.configure(tmp_path, follow_up={"retrieve": "get"}))
    fetch_again(config, store, config.sources[0], wanted.StudyInstanceUID, wanted.SOPInstanceUID)
    assert [job.sop_instance_uid for job in jobs.listed(store)] == [wanted.SOPInstanceUID]
    with pytest.raises(PeerError, match="does not have the film"):
        fetch_again(config, store, config.sources[0], wanted.StudyInstanceUID, "2.25.1")


def test_one_film_is_moved_again_to_a_running_node(site, tmp_path):
    wanted = film("19980101", "MOVED")
    wanted.PatientID = "TEST-MOVED"
    site.pacs.store(wanted)
    config = load(site.configure(tmp_path, follow_up={"retrieve": "move"}))
    with Node(config) as node:
        fetch_again(config, node.store, config.sources[0], wanted.StudyInstanceUID, wanted.SOPInstanceUID)
        assert [job.sop_instance_uid for job in jobs.listed(node.store)] == [wanted.SOPInstanceUID]


def test_a_retrieval_may_be_silent_for_longer_than_the_destinations_timeout(tmp_path, monkeypatch):
    get = CarelessPacs._get
    monkeypatch.setattr(CarelessPacs, "_get", lambda pacs, event: time.sleep(3) or get(pacs, event))
    with careless_pacs([film("20010301", "SLOW")]) as pacs:
        config = configured(tmp_path, pacs.port, destinations=[destination(pacs.port, timeout_seconds=2)])
        assert (fetch(config, "--accession", "SLOW").exit_code, spooled(tmp_path)) == (0, ["SLOW"])


def test_a_dry_run_lists_the_studies_so_described(filled, tmp_path):
    result = fetch(filled.configure(tmp_path), *MARCH, "--description", "scolio", "--dry-run")
    assert result.output.splitlines() == ["20010303  A*3  Scoliosis", "Studies found: 1. Nothing was fetched."]
    assert not (tmp_path / "spool").exists()


def test_c_move_with_no_node_running_says_so(filled, tmp_path):
    result = fetch(filled.configure(tmp_path), "--accession", "A1")
    assert (result.exit_code, "Is the node running" in result.output) == (1, True)


def test_a_full_spool_is_the_stated_cause(filled, tmp_path):
    result = fetch(filled.configure(tmp_path, limits={"free_megabytes": 1e12}), *MARCH, "--retrieve", "get")
    assert (result.exit_code, "disk is nearly full" in result.output) == (1, True)


def configured(folder, port, **keys):
    (folder / "node.yaml").write_text(json.dumps(settings(folder, port, follow_up={"retrieve": "get"}, **keys)))
    return folder / "node.yaml"


@pytest.mark.parametrize(
    ("lost", "fetched", "words"), [([0, 2], ["B1", "B3", "B4"], "20010301  B2"), ([1, 2, 3], ["B0"], "keeps failing")]
)
def test_a_bad_study_stops_nothing_but_a_failing_pacs_ends_the_run(tmp_path, lost, fetched, words):
    films = [film("20010301", f"B{number}", StudyTime=f"1{number}") for number in range(5)]
    with careless_pacs([*films, film("20020101", "LATER")], lost={films[n].StudyInstanceUID for n in lost}) as pacs:
        result = fetch(configured(tmp_path, pacs.port), *MARCH)
    assert (result.exit_code, words in result.output, spooled(tmp_path)) == (1, True, fetched)


def listed_only(count, time=lambda number: f"{8 + number % 10:02}{number % 60:02}{number % 7:02}.5"):
    studies = [Dataset() for _ in range(count)]
    for number, study in enumerate(studies):
        study.update({"StudyInstanceUID": f"2.25.{number}", "StudyDate": "20010301", "StudyTime": time(number)})
    return studies


@pytest.mark.parametrize(
    ("studies", "faults", "found", "complete"),
    [
        (listed_only(70), {"most": 50, "by_time": True}, 70, True),
        (listed_only(30), {"most": 17, "by_time": True}, 30, True),
        (listed_only(9), {"most": 5, "by_time": True, "cut_status": 0xFE00}, 9, True),
        (listed_only(50), {"by_time": True}, 50, True),
        (listed_only(23), {}, 23, True),
        (listed_only(70), {"most": 50}, 50, False),
        (listed_only(9), {"most": 5, "cut_status": 0xA700}, 5, False),
        (listed_only(70, lambda _: ""), {"most": 50, "by_time": True}, 50, False),
    ],
)
def test_a_list_that_the_pacs_cuts_short_is_completed_or_else_a_failure(tmp_path, studies, faults, found, complete):
    with careless_pacs(studies, **faults) as pacs:
        result = fetch(configured(tmp_path, pacs.port), "--from", "2001-03-01", "--to", "2001-03-01", "--dry-run")
    assert f"Studies found: {found}." in result.output
    assert (result.exit_code, "cut its list short" in result.output) == (int(not complete), not complete)


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize(
    ("faults", "words"),
    [
        *(({"index": {"ModalitiesInStudy": listed}}, "") for listed in ("DX,SR", "SR/DX", "SR dx", ["SR", "DX"])),
        ({"index": {"ModalitiesInStudy": "CT,SR"}}, "no study with radiographs"),
        ({"index": {"StudyInstanceUID": ""}}, "with no Study Instance UID"),
        ({"index": {"SeriesInstanceUID": ""}}, "a series with no UID"),
        ({"index": {"SeriesInstanceUID": "2.25.1"}}, "sent nothing"),
        ({"index": {"StudyInstanceUID": "2.25.1"}}, "no series"),
        ({"index": {"Modality": "CT"}}, "none of these studies has a series of radiographs"),
        ({"most": 0, "cut_status": 0xA700}, 'it says "Ask again later"'),
    ],
)
def test_an_untidy_list_brings_the_film_or_the_true_cause(tmp_path, faults, words):
    with careless_pacs([film("20010301", "C1")], **faults) as pacs:
        result = fetch(configured(tmp_path, pacs.port), "--accession", "C1")
    assert (result.exit_code, words in result.output) == (int(bool(words)), True), result.output
    assert spooled(tmp_path) == ([] if words else ["C1"])


def test_a_pacs_that_sends_and_does_not_count_is_no_failure(tmp_path, monkeypatch):
    retrieve = Session.retrieve
    monkeypatch.setattr(Session, "retrieve", lambda *arguments: retrieve(*arguments) and Retrieved(0, 0))
    with careless_pacs([film("20010301", "C1")]) as pacs:
        result = fetch(configured(tmp_path, pacs.port), "--accession", "C1")
    assert (result.exit_code, "Instances fetched: 1." in result.output) == (0, True)


def test_an_absent_pacs_is_one_line(tmp_path):
    result = fetch(configured(tmp_path, free_port()), *MARCH)
    assert (result.exit_code, len(result.output.splitlines())) == (1, 1)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--to", "2001-03-01"],
        ["--accession", " "],
        ["--patient", " "],
        ["--patient", "TEST-1", "--accession", "A1"],
        [*MARCH, "--accession", "A1"],
        ["--from", "2001-03-02", "--to", "2001-03-01"],
        ["--from", "01/03/2001"],
        [*MARCH, "--description", "("],
    ],
)
def test_a_wrong_call(tmp_path, arguments):
    assert fetch(configured(tmp_path, free_port()), *arguments).exit_code == 2


def test_fetched_films_stay_at_their_site():
    config = Config.model_validate(
        {
            "sources": [{"ae_title": "PACS", "send_to": ["north"]}, {"ae_title": "ROUTER", "send_to": ["south"]}],
            "destinations": [destination(104, name="north"), destination(105, name="south")],
        }
    )
    south = choose_pacs(config, "south")
    assert source_of(config, south, None).ae_title == "ROUTER"
    with pytest.raises(ConfigError, match="--source: ROUTER"):
        source_of(config, south, "PACS")
    with pytest.raises(ConfigError, match="--pacs: north, south"):
        choose_pacs(config, None)
