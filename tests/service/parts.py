"""Parts of a node that run without a worker, and so without the model."""

import subprocess
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from pydicom.uid import generate_uid

from scolio.measurements.film import FilmReport
from scolio.report.assembly import assemble
from scolionode.config.schema import Config
from scolionode.dicom.identity import KINDS, SOP_CLASSES
from scolionode.dicom.verdict import Verdict
from scolionode.engine.intake import Intake
from scolionode.engine.journal import Journal
from scolionode.service.outbox import Outbox
from scolionode.store import Spool
from scolionode.store.records import Arrival, Encoded
from scolionode.store.revisions import Closing, Publication
from scolionode.transport.receiver import Receiver
from tests.films import dx
from tests.needs import program
from tests.nodes import settings


def configured(folder, pacs_port=None, **keys):
    return Config.model_validate(settings(folder, pacs_port, **keys))


def scrap(**attributes):
    """A film that is too small to measure: it is refused without the networks, and gets an SR and a capture."""
    return dx(np.arange(64 * 48).reshape(64, 48).astype(np.uint8), **attributes)


def saved(dataset, path):
    dataset.save_as(path, enforce_file_format=True)
    return path


def spooled_files(folder):
    return [path for name in ("incoming", "films", "results") for path in (folder / name).iterdir()]


@dataclass(frozen=True)
class Door:
    port: int
    spool: Spool


@contextmanager
def receiving(folder, **keys):
    """Takes films into a spool."""
    config = configured(folder, **keys)
    with closing(Spool(config.spool)) as spool:
        journal = Journal(config)
        receiver = Receiver(config, Intake(config, spool, journal).store, turned_away=journal.rejected)
        receiver.thread.start()
        try:
            yield Door(receiver.port, spool)
        finally:
            receiver.stop(time.monotonic() + 5)


def outbox(config, spool, name=None):
    """Its `work` is one round of sending."""
    destination = config.destination(name) if name else config.destinations[0]
    return Outbox(config, destination, spool, Journal(config), lambda: None)


def add_film(spool, gathering=None, verdict=None, **header):
    """A queued job. It is a film of its own unless `header` gives UIDs."""
    header = {"source": "PACS", "sop_instance_uid": generate_uid(), "study_uid": generate_uid()} | header
    arrival = Arrival(address="127.0.0.1", sop_class_uid="1.2", **header)
    with spool.files.draft() as draft:
        draft.write(b"film")
        return spool.add(arrival, draft, verdict or Verdict("queued"), time.perf_counter(), gathering)


def measure_next(spool):
    job = spool.take()
    spool.measured(job, FilmReport(uid=job.sop_instance_uid, status="refused"), image_digest=str(job.id))
    return job


def report_next(spool, destinations=("PACS",), kinds=KINDS, gathering=None):
    """Gives the study that is due its next revision, and returns the study. None when none is due."""
    with spool.due_study() as study:
        if study:
            jobs = [job for job in spool.films(study.id) if job.model_film]
            report = assemble([job.model_film for job in jobs], "test", revision=study.revision + 1)
            routes = dict.fromkeys(destinations, kinds)
            publication = Publication(
                report=report, jobs=jobs, fingerprint="1", results=stand_ins(kinds), routes=routes
            )
            spool.publish(study, publication, Closing(gathering=gathering))
        return study and spool.study(study.id)


def stand_ins(kinds=KINDS):
    """Small objects of the results' classes."""
    results = []
    for kind in kinds:
        result, file = scrap(SOPClassUID=SOP_CLASSES[kind]), BytesIO()
        result.save_as(file, enforce_file_format=True)
        results.append(Encoded(kind, result.SOPClassUID, result.SOPInstanceUID, file.getvalue()))
    return results


def add_results(spool, destinations=("PACS",), kinds=KINDS, **header):
    """The number of a new job whose results wait for the destinations."""
    job = add_film(spool, **header)
    measure_next(spool)
    report_next(spool, destinations, kinds)
    return job.id


def states(spool, job):
    return {each.kind: each.state for each in spool.job(job).deliveries}


def dcmtk(name, *arguments):
    """Runs a DCMTK client, and returns whether it succeeded and what it said."""
    command = [program(name), "-v", "-aet", "PACS", "-aec", "SCOLIO", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
    return done.returncode == 0 and "Response (Success)" in done.stdout, done.stdout
