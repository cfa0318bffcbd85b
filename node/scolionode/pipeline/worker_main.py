"""A worker process's program. It writes nothing, so it can be killed at any moment."""

import ctypes
import gc
import logging
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

_PR_SET_PDEATHSIG = 1

_log = logging.getLogger("scolionode.pipeline.worker")


def main(descriptor: int) -> None:
    # A terminal and a service manager signal every process, but it is the node that ends its workers, after its drain.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # The end of the connection tells an idle worker that the node is dead. This also reaches one that hangs.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    with suppress(EOFError, ConnectionError):
        _serve(Connection(descriptor))


def _serve(node: Connection) -> None:
    from scolio.errors import ModelError
    from scolionode.pipeline.examiner import Examiner
    from scolionode.pipeline.monitoring.logs import configure_logging
    from scolionode.pipeline.tasks import Fault, Loaded

    setup = node.recv()
    configure_logging(setup.logging)
    try:
        examiner = Examiner(setup)
    except ModelError as error:
        node.send(error)
        return
    gc.freeze()  # Collections then skip the libraries' objects, which would cost some films tens of milliseconds.
    node.send(Loaded(examiner.model.version, examiner.model.runtime))
    while True:
        task = node.recv()
        try:
            answer: object = examiner.do(task)
        except Exception as error:
            _log.exception("A worker failed on a film")
            answer = Fault(type(error).__name__)
        node.send(answer)


if __name__ == "__main__":
    main(int(sys.argv[1]))
