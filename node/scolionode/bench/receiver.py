"""A pynetdicom receiver with default settings, in a process of its own. It notes when each instance has arrived."""

import multiprocessing
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from pynetdicom import AE, AllStoragePresentationContexts, evt

from scolionode.bench.film import FETCHED_PATIENT, SOP_CLASS

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 300


class BenchError(Exception):
    """The benchmark cannot go on. The message is one line."""


class Archive:
    def __init__(self, arrivals: Connection) -> None:
        self._arrivals = arrivals
        self.port: int = arrivals.recv()

    def wait(self, count: int, *sop_classes: str) -> dict[str, float]:
        """Waits for that many instances of each class. Returns the `time.monotonic` of the last of each.

        The results of fetched films do not count.
        """
        awaited, last = Counter(sop_classes * count), {}
        while +awaited:
            if not self._arrivals.poll(PATIENCE_SECONDS):
                raise BenchError(f"No result came back in {PATIENCE_SECONDS} s.")
            sop_class, arrived = self._arrivals.recv()
            last[sop_class] = arrived
            awaited[sop_class] -= 1
        return last


@contextmanager
def running_archive() -> Iterator[Archive]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=[theirs], daemon=True)
    with theirs:
        process.start()
    try:
        yield Archive(ours)
    finally:
        process.kill()
        process.join()


def _serve(arrivals: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sending = threading.Lock()

    def store(event: evt.Event) -> int:
        sop_class, arrived = str(event.context.abstract_syntax), time.monotonic()
        if sop_class == SOP_CLASS or event.dataset.PatientID != FETCHED_PATIENT:
            with sending:
                arrivals.send((sop_class, arrived))
        return 0

    entity = AE()
    entity.supported_contexts = AllStoragePresentationContexts
    server = entity.start_server((LOOPBACK, 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    assert server is not None
    arrivals.send(server.server_address[1])
    with suppress(EOFError):
        arrivals.recv()
