"""Ways to send the film, and DCMTK's receiver to send it to."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from pydicom import dcmread
from pydicom.uid import ExplicitVRLittleEndian
from pynetdicom import AE, build_context

from scolionode.cli.benchmark.film import SOP_CLASS
from scolionode.cli.benchmark.receiver import LOOPBACK, PATIENCE_SECONDS, BenchError
from scolionode.config.peers import Destination
from scolionode.transport.channel import Channel
from scolionode.transport.outgoing import keep_responses
from scolionode.transport.requestor import Requestor, requesting

CALLING, CALLED = "BENCHMARK", "SCOLIO"


class Sent(NamedTuple):
    """By `time.monotonic`."""

    connecting: float
    storing: float
    answered: float


def send_fast(port: int, path: Path) -> Sent:
    """With the node's own C-STORE code, which costs so little that the time is the receiver's."""
    connecting = time.monotonic()
    with requesting(CALLING, _peer(port), [SOP_CLASS]) as peer:
        return Sent(connecting, *_stored(peer, path))


def send_by_pynetdicom(port: int, path: Path) -> Sent:
    film, entity = dcmread(path), AE(CALLING)
    entity.dimse_timeout = entity.network_timeout = PATIENCE_SECONDS
    connecting = time.monotonic()
    association = entity.associate(LOOPBACK, port, [build_context(SOP_CLASS, ExplicitVRLittleEndian)], CALLED)
    keep_responses(association)
    try:
        storing = time.monotonic()
        if not association.is_established or association.send_c_store(film).get("Status") != 0:
            raise BenchError("The film was not stored.")
        return Sent(connecting, storing, time.monotonic())
    finally:
        association.release()


@contextmanager
def storescp(folder: Path) -> Iterator[Callable[[Path], float] | None]:
    """A function that gives the seconds of one C-STORE to DCMTK's storescp. None if DCMTK is not installed.

    On its own, storescp listens on every interface. Here it is handed one loopback connection, as inetd would.
    """
    # pynetdicom installs a script of the same name beside ours.
    folders = [each for each in os.get_exec_path() if Path(each, "dcmdump").exists()]
    program = shutil.which("storescp", path=os.pathsep.join(folders))
    if not program:
        yield None
        return
    with socket.create_server((LOOPBACK, 0)) as listener:
        port = listener.getsockname()[1]
        ours = socket.create_connection((LOOPBACK, port), PATIENCE_SECONDS)
        with listener.accept()[0] as theirs:
            process = subprocess.Popen(
                [program, "--inetd"], stdin=theirs.fileno(), cwd=folder, env=os.environ | {"TMPDIR": str(folder)}
            )
    try:
        with closing(Channel(ours)) as channel:
            peer = Requestor(channel, CALLING, _peer(port), [SOP_CLASS])

            def store(path: Path) -> float:
                storing, answered = _stored(peer, path)
                # Left there, the film would be written to disk during the node's turn.
                for stored in folder.glob("DX*"):
                    stored.unlink()
                return answered - storing

            yield store
    finally:
        process.kill()
        process.wait()


def _peer(port: int) -> Destination:
    return Destination(ae_title=CALLED, host=LOOPBACK, port=port, timeout_seconds=PATIENCE_SECONDS)


def _stored(peer: Requestor, path: Path) -> tuple[float, float]:
    storing = time.monotonic()
    if error := peer.store(path).error:
        raise BenchError(f"The film was not stored: {error}")
    return storing, time.monotonic()
