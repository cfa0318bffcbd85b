"""Parts of a node that run without a worker, and so without the model."""

import socket
import subprocess
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from pydicom.uid import ExplicitVRLittleEndian
from pynetdicom.dsutils import encode
from pynetdicom.pdu import A_ASSOCIATE_RQ
from pynetdicom.presentation import build_context

from scolionode.config.schema import Config
from scolionode.dicom.identity import KINDS, SOP_CLASSES
from scolionode.pipeline.intake import Intake
from scolionode.pipeline.journal import Journal
from scolionode.pipeline.outbox import Outbox
from scolionode.spool import Spool
from scolionode.spool.records import Arrival, Encoded, Verdict
from scolionode.transport.channel import C_STORE, Channel, Pdu, association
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
        receiver = Receiver(config, Intake(config, spool, journal).store, journal.rejected)
        receiver.thread.start()
        try:
            yield Door(receiver.port, spool)
        finally:
            receiver.stop(time.monotonic() + 5)


def outbox(config, spool, name=None):
    """Its `work` is one round of sending."""
    destination = config.destination(name) if name else config.destinations[0]
    return Outbox(config, destination, spool, Journal(config), lambda: None)


def add_film(spool, **header):
    arrival = Arrival(source="PACS", address="127.0.0.1", sop_class_uid="1.2", sop_instance_uid="1.3", **header)
    with spool.files.draft() as draft:
        draft.write(b"film")
        return spool.add(arrival, draft, Verdict("queued"), time.perf_counter())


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
    add_film(spool, **header)
    job = spool.take()
    spool.finish(job, Verdict("measured"), results=stand_ins(kinds), routes=dict.fromkeys(destinations, kinds))
    return job.id


def states(spool, job):
    return {each.kind: each.state for each in spool.job(job).deliveries}


def request(calling="PACS", sop_class="1.2.840.10008.1.1", syntax=ExplicitVRLittleEndian):
    """An A-ASSOCIATE-RQ, with titles that a library would not send."""
    primitive, context = association("PACS", "SCOLIO"), build_context(sop_class, syntax)
    context.context_id = 1
    primitive.presentation_context_definition_list = [context]
    encoded = A_ASSOCIATE_RQ(primitive).encode()
    return encoded[:26] + calling.ljust(16).encode() + encoded[42:]


@contextmanager
def calling(port, *args, **keys):
    """A channel on which an association has been asked for, and the answer."""
    with closing(Channel(socket.create_connection(("127.0.0.1", port), 120))) as channel:
        channel.send(request(*args, **keys))
        yield channel, channel.read_pdu(Pdu.ACCEPT, Pdu.REJECT)


def store_command(film):
    command = type(film)()
    command.AffectedSOPClassUID, command.AffectedSOPInstanceUID = film.SOPClassUID, film.SOPInstanceUID
    command.CommandField, command.MessageID, command.Priority = C_STORE, 1, 0
    return command


def send_bytes(port, film, data=None, syntax=ExplicitVRLittleEndian):
    """The response to a C-STORE of the film, with the stream `data` in place of its data set."""
    with calling(port, "PACS", film.SOPClassUID, syntax) as (channel, _):
        channel.send_message(1, store_command(film), data or BytesIO(encode(film, False, True)))
        return channel.read_command()[1]


def dcmtk(name, *arguments):
    """Runs a DCMTK client, and returns whether it succeeded and what it said."""
    command = [program(name), "-v", "-aet", "PACS", "-aec", "SCOLIO", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
    return done.returncode == 0 and "Response (Success)" in done.stdout, done.stdout
