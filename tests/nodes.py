"""A real node, and a small archive for it to send to."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field

import psutil
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, evt
from pynetdicom.sop_class import Verification

from scolionode.config.schema import Config
from scolionode.dicom.identity import RESULT_CLASSES, SOP_CLASSES
from scolionode.service.node import Node
from scolionode.store import jobs, reading
from scolionode.web.servers import serving
from tests.servers import free_port, wait_for


def destination(port, **keys):
    return {"ae_title": "PACS", "host": "127.0.0.1", "port": port} | keys


def settings(folder, pacs_port=None, **keys):
    """A configuration as plain data: SCOLIO on a free port, with PACS as its source and destination."""
    return {
        "listen": {"port": free_port()},
        "sources": [{"ae_title": "PACS"}],
        "destinations": [destination(pacs_port or free_port())],
        "spool": str(folder / "spool"),
        "runtime": "cpu",
        "threads": 1,
        "studies": {"quiet_seconds": 0},
    } | keys


def running_node(folder, pacs_port=None, **keys):
    """`with running_node(tmp_path, archive.port) as node`. `keys` replace those of the configuration."""
    return Node(Config.model_validate(settings(folder, pacs_port, **keys)), serving)


def serve(folder, configuration, **options):
    """Starts `scolionode serve`, which logs to node.log in the folder. The caller ends the process."""
    (folder / "node.yaml").write_text(json.dumps(configuration))
    with (folder / "node.log").open("ab") as log:
        command = [sys.executable, "-m", "scolionode", "serve", "--config", folder / "node.yaml"]
        return subprocess.Popen(command, stderr=log, process_group=0, **options)


def has_ended(process):
    """For a `psutil.Process` whose parent has died, so that nobody may reap it."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE or not process.is_running()
    except psutil.NoSuchProcess:
        return True


def send(port, dataset, calling="PACS", called="SCOLIO"):
    """The response to a C-STORE in the data set's own transfer syntax; None with no association or no answer."""
    sender = AE(calling)
    sender.add_requested_context(dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID)
    association = sender.associate("127.0.0.1", port, ae_title=called)
    try:
        return association.send_c_store(dataset) or None
    except RuntimeError:
        return None
    finally:
        association.release()


def finished(node, film):
    """Sends a film, and returns its job once that is finished and its study is reported."""
    assert send(node.port, film).Status == 0
    number = jobs.listed(node.store, limit=1)[0].id

    def done():
        job = jobs.job(node.store, number)
        return (
            job.finished
            and not (job.study and reading.study(node.store, job.study).due)
            and jobs.job(node.store, number)
        )

    return wait_for(done)


@dataclass
class Archive:
    port: int
    received: list = field(default_factory=list)
    """Every data set that it was sent, whatever it answered."""
    status: object = 0
    """Its answer, or a function from a data set to that."""

    def of(self, film):
        return [each for each in self.received if each.StudyInstanceUID == film.StudyInstanceUID]

    def results(self, film, count=3):
        """Waits for that many results in the film's study, and returns the latest by kind."""
        wait_for(lambda: len(self.of(film)) >= count)
        kinds = {sop_class: kind for kind, sop_class in SOP_CLASSES.items()}
        return {kinds[each.SOPClassUID]: each for each in self.of(film)}

    def _store(self, event):
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        self.received.append(dataset)
        return self.status(dataset) if callable(self.status) else self.status


@contextmanager
def archive(
    port=0,
    kinds=tuple(SOP_CLASSES),
    syntaxes=(ExplicitVRLittleEndian, ImplicitVRLittleEndian),
    status=0,
    host="127.0.0.1",
):
    """A storage SCP on loopback that keeps what it gets in memory."""
    entity, kept = AE("PACS"), Archive(port, status=status)
    for sop_class in (Verification, *(RESULT_CLASSES[kind] for kind in kinds)):
        entity.add_supported_context(sop_class, list(syntaxes))
    entity.maximum_pdu_size = 2**20
    server = entity.start_server((host, port), block=False, evt_handlers=[(evt.EVT_C_STORE, kept._store)])
    kept.port = server.server_address[1]
    try:
        yield kept
    finally:
        entity.shutdown()
