"""Ways to send the film, and DCMTK's receiver to send it to."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from scolionode.bench.film import SOP_CLASS
from scolionode.bench.receiver import LOOPBACK, PATIENCE_SECONDS, BenchError
from scolionode.config.peers import Destination
from scolionode.transport.association import Storer, storing

CALLING, CALLED = "BENCHMARK", "SCOLIO"


class Sent(NamedTuple):
    """By `time.monotonic`."""

    connecting: float
    storing: float
    answered: float


def send(port: int, *paths: Path) -> Sent:
    """On one association, with the node's own settings of pynetdicom."""
    connecting = time.monotonic()
    with storing(CALLING, _peer(port), [SOP_CLASS]) as peer:
        times = [_stored(peer, path) for path in paths]
    return Sent(connecting, times[0][0], times[-1][1])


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
        ours.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with listener.accept()[0] as theirs:
            process = subprocess.Popen(
                [program, "--inetd"], stdin=theirs.fileno(), cwd=folder, env=os.environ | {"TMPDIR": str(folder)}
            )
    try:
        with storing(CALLING, _peer(port), [SOP_CLASS], ours) as peer:

            def store(path: Path) -> float:
                started, answered = _stored(peer, path)
                # Left there, the film would be written to disk during the node's turn.
                for stored in folder.glob("DX*"):
                    stored.unlink()
                return answered - started

            yield store
    finally:
        process.kill()
        process.wait()


def _peer(port: int) -> Destination:
    return Destination(ae_title=CALLED, host=LOOPBACK, port=port, timeout_seconds=PATIENCE_SECONDS)


def _stored(peer: Storer, path: Path) -> tuple[float, float]:
    started = time.monotonic()
    if error := peer.store(path).error:
        raise BenchError(f"The film was not stored: {error}")
    return started, time.monotonic()
