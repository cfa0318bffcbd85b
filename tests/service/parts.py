"""Parts of a node that run without a worker, and so without the model."""

import subprocess
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from io import BytesIO
from types import SimpleNamespace

import numpy as np
from pydicom import dcmread
from pydicom.uid import generate_uid

from scolio.image.patient import Filing, Patient
from scolio.measurements.film import FilmReport
from scolio.report.assembly import derive
from scolionode.config.schema import Config
from scolionode.dicom.identity import KINDS, SOP_CLASSES
from scolionode.dicom.verdict import Verdict
from scolionode.service.journal import Journal
from scolionode.service.outbox import Outbox
from scolionode.store import filing, jobs, publishing, reading, sending
from scolionode.store.opening import open_store
from scolionode.store.records import Arrival, Encoded
from scolionode.store.schedule import Timing
from scolionode.store.store import Store
from scolionode.store.worklist import Ranking
from scolionode.transport.intake import Intake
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


def stored_files(folder):
    return [path for name in ("incoming", "films", "results") for path in (folder / name).iterdir()]


def stored(store, holder):
    """The data set of a job or a result."""
    return dcmread(store.path(holder.file))


@dataclass(frozen=True)
class Door:
    port: int
    store: Store


@contextmanager
def receiving(folder, **keys):
    """Takes films into a store."""
    config = configured(folder, **keys)
    with closing(open_store(config)) as store:
        journal = Journal(config, store)
        receiver = Receiver(config, Intake(config, store, journal).store, turned_away=journal.rejected)
        receiver.thread.start()
        try:
            yield Door(receiver.port, store)
        finally:
            receiver.stop(time.monotonic() + 5)


def outbox(config, store, name=None):
    """As a node that has just started has it. Its `work` is one round of sending."""
    destination = config.destination(name) if name else config.destinations[0]
    sending.register(store, {destination.name: False})
    workers = SimpleNamespace(config=config, store=store, journal=Journal(config, store), wake=lambda: None)
    return Outbox(destination, workers, lambda: None)


def add_film(store, **header):
    """A queued job. It is a study of its own unless `header` gives UIDs."""
    header = {"source": "PACS", "sop_instance_uid": generate_uid(), "study_uid": generate_uid()} | header
    with store.storage.incoming() as file:
        file.write(b"film")
        arrival = Arrival(address="127.0.0.1", sop_class_uid="1.2", **header)
        return jobs.add(store, arrival, Filing(), file, Verdict("queued"), time.perf_counter(), Timing())


def measure_next(store):
    lease, job = jobs.take(store, background=False)
    filed = Filing(Patient(job.patient_id, name=job.patient_name), job.study_uid)
    copy = filing.Copy(film=FilmReport(uid=job.sop_instance_uid, status="refused"), filing=filed, short_header=None)
    filing.file_copy(store, lease, job, copy, Timing(), routed=True)
    return job


def report_next(store, destinations=("PACS",), kinds=KINDS):
    """Gives each study that is due its next revision."""
    while lease := publishing.take(store, background=False):
        if not (seen := reading.snapshot(store, lease.subject)):
            publishing.rest(store, lease)
            continue
        report = replace(derive(seen.facts), revision=seen.study.revision + 1)
        routes = dict.fromkeys(destinations, kinds)
        publication = publishing.Publication(
            report=report, rendered=stand_ins(kinds), routes=routes, ranking=Ranking(0)
        )
        publishing.publish(store, lease, seen, publication)


def stand_ins(kinds=KINDS):
    """Small objects of the results' classes."""
    results = []
    for kind in kinds:
        result, file = scrap(SOPClassUID=SOP_CLASSES[kind]), BytesIO()
        result.save_as(file, enforce_file_format=True)
        results.append(Encoded(kind, result.SOPClassUID, result.SOPInstanceUID, file.getvalue()))
    return results


def add_results(store, destinations=("PACS",), kinds=KINDS, **header):
    """The number of a new job whose results wait for the destinations."""
    job = add_film(store, **header)
    measure_next(store)
    report_next(store, destinations, kinds)
    return job.id


def deliver(store, destination="PACS"):
    while taken := sending.take(store, destination):
        sending.delivered(store, *taken, 0)


def refuse_next(store, error="no", *, for_good=True):
    sending.register(store, {"PACS": False})
    sending.failed(store, *sending.take(store, "PACS"), sending.Failure(error, for_good=for_good))


def states(store, job):
    return {each.kind: each.state for each in jobs.job(store, job).deliveries}


def dcmtk(name, *arguments):
    """Runs a DCMTK client, and returns whether it succeeded and what it said."""
    command = [program(name), "-v", "-aet", "PACS", "-aec", "SCOLIO", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
    return done.returncode == 0 and "Response (Success)" in done.stdout, done.stdout
