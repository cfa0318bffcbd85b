"""`scolionode serve` as a process: signals, a second node, a memory cap and the log."""

import os
import resource
import signal
import struct
import zlib
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO

import psutil
import pytest
from pydicom import uid
from pynetdicom.dsutils import encode

from scolionode.dicom.identity import RESULT_CLASSES, SOP_CLASSES
from scolionode.store import jobs
from scolionode.store.opening import open_store
from tests.films import dx
from tests.nodes import has_ended, send, serve, settings
from tests.servers import listening, wait_for
from tests.service import faults
from tests.service.fault_verdict import FAULTS, Copy, Film, Kept, judge
from tests.service.parts import configured, scrap
from tests.transport.raw import calling, send_bytes, store_command

MEGABYTE = 2**20
CAP = 768 * MEGABYTE


@contextmanager
def serving(folder, configuration, **options):
    """The process and its port, once the model is loaded."""
    log = folder / "node.log"
    log.write_text("")
    process = serve(folder, configuration, **options)
    try:
        wait_for(lambda: "Ready" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process, configuration["listen"]["port"]
    finally:
        process.kill()
        process.wait()


def test_sigterm_drains_even_a_film_on_its_way_and_a_second_node_is_refused(tmp_path, pacs):
    configuration = settings(tmp_path, pacs.port, limits={"drain_seconds": 300})
    queued, late = dx(), scrap()
    with serving(tmp_path, configuration) as (process, port):
        (other := tmp_path / "other").mkdir()
        assert serve(other, settings(tmp_path)).wait(120) == 1
        assert (other / "node.log").read_text().startswith(f"Error: Another node is using the spool {tmp_path}")
        with calling(port, "PACS", late.SOPClassUID) as (channel, _):
            assert send(port, queued).Status == 0
            channel.send_message(1, store_command(late), BytesIO())
            wait_for(lambda: list((tmp_path / "spool/incoming").iterdir()))
            os.killpg(process.pid, signal.SIGTERM)
            wait_for(lambda: not listening(port))
            data = encode(late, False, True)
            channel.send(struct.pack(">BxLLBB", 4, len(data) + 6, len(data) + 2, 1, 2) + data)
            assert channel.read_command()[1].Status == 0
        assert process.wait(300) == 0
    assert (len(pacs.of(queued)), len(pacs.of(late))) == (3, 2)
    assert "Stopped; 0 films and 0 results wait" in (tmp_path / "node.log").read_text()


def test_sigterm_stops_the_node_whichever_thread_it_reaches(tmp_path):
    with serving(tmp_path, settings(tmp_path)) as (process, _):
        # Linux gives the signal to the thread whose ID it was sent to.
        os.kill(min({thread.id for thread in psutil.Process(process.pid).threads()} - {process.pid}), signal.SIGTERM)
        assert process.wait(120) == 0


@pytest.mark.usefixtures("poison")
def test_a_hung_worker_ends_with_its_node_and_that_is_no_try(tmp_path):
    with serving(tmp_path, settings(tmp_path)) as (process, port):
        (worker,) = psutil.Process(process.pid).children()
        assert send(port, scrap(ImageComments="POISON HANG")).Status == 0
        wait_for(lambda: list(tmp_path.glob("spool/films/*.hung")))
    wait_for(lambda: has_ended(worker))
    job = jobs.job(open_store(configured(tmp_path)), 1)
    assert (job.state, job.tries) == ("measuring", 0)


def test_kills_and_an_outage_lose_double_and_mix_up_nothing(tmp_path):
    figures = faults.run(tmp_path, count=12, kills=3, seed=1, study_size=2, reviewed=0.5)
    expected = dict.fromkeys(FAULTS, 0) | {"acknowledged": 12, "kills": 3}
    assert {name: figures[name] for name in expected} == expected
    assert figures["reviews"]


def test_three_nodes_that_are_killed_and_frozen_while_their_database_crashes_lose_nothing(tmp_path):
    figures = faults.run(tmp_path, count=24, kills=3, seed=1, study_size=2, reviewed=0.5, nodes=3, quick=True)
    assert not any(figures[name] for name in FAULTS) and figures["freezes"] and figures["reviews"]


def test_the_fault_run_would_notice_each_fault():
    films = [Film(None, f"film {number}", (number,), number % 2) for number in range(8)]

    def results(film, revision=1, **report):
        of_film = b"", film.subject, frozenset([film.uid])
        return [
            Copy(
                SOP_CLASSES["sr"], f"{film.uid} sr {revision}", *of_film, revision, ((film.uid, film.spine),), **report
            ),
            Copy(SOP_CLASSES["capture"], f"{film.uid} capture {revision}", *of_film),
        ]

    copies = [copy for film in films for copy in results(film)]
    first, rest = copies[0], copies[1:]

    def noticed(changed, second=None, reviews=()):
        revisions = {film.subject[0]: [{copy.uid for copy in results(film)}] for film in films}
        revisions[0] += [{copy.uid for copy in second}] if second else []
        figures = judge(films, changed, {uid: Kept(made) for uid, made in revisions.items()}, reviews)
        return [name for name in FAULTS if figures[name]]

    signed, review = results(films[0], 2, signed=True, reviewed=frozenset(["film 0"])), [(0, {"film 0"})]
    note = Copy(RESULT_CLASSES["rejection-note"], "note", b"", (0,), frozenset(copy.uid for copy in copies[:2]))
    assert noticed([*copies, first]) == noticed([*copies, *signed, note], signed, review) == []
    assert noticed(copies + signed, signed) == ["doubled"]
    assert noticed(rest) == noticed([*copies, signed[0], note], signed) == ["lost"]
    assert noticed([*copies, replace(first, uid="another")]) == ["doubled"]
    assert noticed([*copies, replace(first, digest=b"changed")]) == ["doubled"]
    assert noticed([*copies, *results(films[0], 2), note], signed) == ["doubled"]
    assert noticed([*copies, replace(first, subject=(1,))]) == ["misfiled"]
    assert noticed([replace(first, angles=(("film 0", 1),)), *rest]) == ["misfiled"]
    assert noticed([*signed, *copies, note], signed) == ["out of order"]
    assert noticed(copies, reviews=review) == ["reviews lost"]


class Padded:
    """A stream of some bytes and then of zeros."""

    def __init__(self, start, size):
        self._start, self._left = BytesIO(start), size

    def read(self, size):
        if start := self._start.read(size):
            return start
        size = min(size, self._left)
        self._left -= size
        return bytes(size)


def deflated_gigabyte(start):
    """A megabyte that inflates to `start` and a gigabyte of zeros."""
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    head, zeros = (deflater.compress(part) + deflater.flush(zlib.Z_FULL_FLUSH) for part in (start, bytes(MEGABYTE)))
    return BytesIO(head + zeros * 1024 + deflater.flush())


def header_then(film, group, element):
    """The film's header, and the start of an element that claims a gigabyte."""
    del film.PixelData
    return encode(film, False, True) + struct.pack("<HH2sxxL", group, element, b"OB", 2**30)


def test_input_past_the_limits_is_refused_under_a_memory_cap_and_the_log_names_no_patient(tmp_path, pacs):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

    def film(**attributes):
        return scrap(PatientName="TEST^SECRETNAME", PatientID="SECRET-ID", **attributes)

    deflated, options = uid.DeflatedExplicitVRLittleEndian, {"env": os.environ | {"OPENBLAS_NUM_THREADS": "1"}}
    configuration = settings(tmp_path, pacs.port, logging={"level": "debug"})
    with serving(tmp_path, configuration, preexec_fn=capped, **options) as (process, port):
        long = film()
        response = send_bytes(port, long, Padded(header_then(long, 0x7FE0, 0x10), 2**30))
        assert (response.Status, response.ErrorComment) == (0xC000, "The instance is larger than the limit of 512 MB.")

        wide = film()
        wide.compress(uid.JPEGLSLossless)
        wide.Rows = wide.Columns = 60_000
        assert "limit of 120 megapixels" in send(port, wide).ErrorComment

        bloated = film()
        response = send_bytes(port, bloated, deflated_gigabyte(header_then(bloated, 0x0041, 0x1000)), deflated)
        assert response.Status == 0xC000

        # Its header is in order, so it is the worker that refuses it.
        bomb = film()
        assert send_bytes(port, bomb, deflated_gigabyte(header_then(bomb, 0x7FE0, 0x10)), deflated).Status == 0
        with pytest.warns(UserWarning, match="Invalid value"):
            ordinary = dx(PatientName="TEST^SECRETNAME", PatientID="SECRET-ID", PatientBirthDate="SECRET")
        assert send(port, ordinary).Status == 0
        pacs.results(ordinary)
        process.terminate()
        assert process.wait(120) == 0
    listed = jobs.listed(open_store(configured(tmp_path)))
    assert [(job.reason_code, job.tries) for job in listed] == [(None, 0)] + [("too-large", 0)] * 4
    for path in (tmp_path / "node.log", *(tmp_path / "spool/audit").glob("*.jsonl")):
        assert "delivered" in path.read_text()
        assert "SECRET" not in path.read_text()


def test_a_bad_configuration_gets_one_line(tmp_path):
    process = serve(tmp_path, settings(tmp_path, worker=2))
    assert process.wait(120) == 1
    cure = "worker: unknown key; did you mean workers?"
    assert (tmp_path / "node.log").read_text() == f"Error: {tmp_path / 'node.yaml'}: {cure}\n"
