"""What commit 820656c stored still opens. `make.py` says how the files were made."""

import json
import multiprocessing
import os
import shutil
import signal
import sqlite3
import tarfile
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner
from pydicom import dcmread
from scolionode.engine.compared import compared_report
from scolionode.store.files import _locked

from scolio.image.reading import read
from scolio.report.model import Model
from scolionode.cli import main
from scolionode.config.loading import load
from scolionode.dicom.private_block import predecessors_of, read_study
from scolionode.priors.named import load_priors
from scolionode.store import Spool
from scolionode.store.database import Database
from tests.films import dx
from tests.nodes import running_node, send

HERE = Path(__file__).parent
KEPT = {"days": 36500, "history_days": 36500}


def unpacked(name, folder):
    with tarfile.open(HERE / f"{name}.tar.xz") as packed:
        packed.extractall(folder, filter="data")
    return folder / name


def dumped(folder):
    with closing(sqlite3.connect(folder / "spool.sqlite")) as db:
        return db.execute("PRAGMA user_version").fetchone(), list(db.iterdump())


def test_the_spools_history_is_listed_with_its_assessments(tmp_path):
    folder = unpacked("spool", tmp_path)
    with closing(sqlite3.connect(folder / "spool.sqlite")) as db:
        stored = json.loads(db.execute("SELECT assessment FROM jobs WHERE accession = 'HISTORY'").fetchone()[0])
    (tmp_path / "node.yaml").write_text("spool: spool")
    lines = CliRunner().invoke(main, ["jobs", "--json", "--config", str(tmp_path / "node.yaml")]).stdout.splitlines()
    jobs = [json.loads(line) for line in reversed(lines)]
    assert [(job["accession"], job["state"], [each["state"] for each in job["deliveries"]]) for job in jobs] == [
        ("HISTORY", "measured", ["delivered"] * 3),
        ("DELIVERED", "refused", ["delivered"] * 2),
        ("SKIPPED", "skipped", []),
        ("UNDELIVERED", "refused", ["pending"] * 2),
        ("UNDELIVERED", "refused", ["pending"] * 2),
        ("WRONG", "refused", []),
        ("RIGHT", "refused", ["pending"] * 2),
        ("WAITING", "queued", []),
    ]
    assert jobs[0]["assessment"]["max_cobb"] == jobs[0]["report"]["films"][0]["max_cobb"] == stored["max_cobb"]
    assert [curve["cobb"] for curve in jobs[0]["assessment"]["curves"]] == [each["cobb"] for each in stored["curves"]]


def test_a_node_finishes_what_waited_and_sends_nothing_old_again(tmp_path, pacs):
    with closing(Spool(unpacked("spool", tmp_path))) as spool:
        delivered, waiting = spool.job(2), [dcmread(each.result.path) for each in spool.job(4).deliveries]
        cut = spool.job(7).results[0].path
        cut.write_bytes(cut.read_bytes()[:4096])
    with running_node(tmp_path, pacs.port, retention=KEPT) as node:
        assert node.wait_idle(120)
        assert {each.AccessionNumber for each in pacs.received} == {"UNDELIVERED", "RIGHT", "WAITING"}
        assert pacs.of(waiting[0]) in (waiting, waiting[::-1])
        assert {each.state for each in node.spool.job(7).deliveries} == {"delivered"}
        assert read_study(pacs.results(dcmread(node.spool.files.film(7)), 2)["sr"]).revision == 2
        film = dcmread(node.spool.files.film(2))
        film.PatientName = "TEST^CORRECTED"
        assert send(node.port, film).Status == 0
        (predecessor,) = predecessors_of(pacs.results(film, 2)["sr"])
        assert (predecessor.SOPInstanceUID, node.spool.alerts()) == (delivered.results[0].sop_instance_uid, [])
        assert node.spool.jobs(limit=1)[0].id == 9


def migrate_until_killed(folder, statements):
    connect, counter = Database._connect, count()

    def doomed(database):
        connection = connect(database)
        connection.execute("PRAGMA cache_size = 1")  # So that the unfinished work reaches the disk.
        connection.set_trace_callback(lambda _: next(counter) == statements and os.kill(os.getpid(), signal.SIGKILL))
        return connection

    Database._connect = doomed
    Spool(folder)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_migration_that_is_killed_at_any_point_leaves_the_old_spool_whole(tmp_path):
    folder, undisturbed = unpacked("spool", tmp_path), unpacked("spool", tmp_path / "other")
    before = dumped(folder)
    for statements in count(0, 15):
        process = multiprocessing.get_context("fork").Process(target=migrate_until_killed, args=(folder, statements))
        process.start()
        process.join()
        if process.exitcode != -signal.SIGKILL or dumped(folder)[0] == (2,):
            break
        assert dumped(folder) == before
    assert statements > 100
    with closing(Spool(folder)) as killed, closing(Spool(undisturbed)) as spool:
        assert repr(killed.jobs()) == repr(spool.jobs()).replace("/other", "")


def test_a_spool_is_not_migrated_under_a_running_older_node(tmp_path):
    folder = unpacked("spool", tmp_path)
    with _locked(folder / "incoming", 0), pytest.raises(OSError, match="An older node is using the spool"):
        Spool(folder)
    assert dumped(folder)[0] == (1,)


def test_its_report_serves_as_a_prior():
    film, model = dx(), Model(runtime="cpu")
    priors = load_priors([HERE / "prior.dcm"], None)
    comparison = compared_report([model.report_film(read(film))], [film], priors, model.version).comparison
    assert (str(comparison.prior_date), comparison.reason) == ("2023-03-01", None)
    assert {round(each.prior_cobb) for each in comparison.curves} >= {
        round(read_study(HERE / "prior.dcm").films[0].max_cobb)
    }


def test_its_model_folder_loads_and_runs(tmp_path):
    folder = unpacked("model", tmp_path)
    film = Model(folder, "cpu").report_film(read(dx()))
    assert film.model_version == json.loads((folder / "manifest.json").read_text())["version"]
    assert film.status in ("measured", "refused")


def test_its_configuration_keeps_its_behaviour(tmp_path):
    (tmp_path / "admin-password").write_text("not a real password")
    config = load(Path(shutil.copy(HERE / "node.yaml", tmp_path)))
    assert (config.studies, config.review_days, config.follow_up.measure_earlier) == (None, 0, False)
    assert (config.destinations[0].results, config.web.users[0].role) == (("sr", "capture", "gsps"), "admin")
