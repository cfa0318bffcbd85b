"""A worker process's program. It writes nothing, so it can be killed at any moment."""

import ctypes
import gc
import logging
import signal
import sys
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection

_PR_SET_PDEATHSIG = 1

_log = logging.getLogger("scolionode.engine.worker")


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
    from scolionode.config.logs import configure_logging
    from scolionode.engine.stages import Stages
    from scolionode.engine.tasks import Fault, Loaded

    setup = node.recv()
    if setup.logging:
        configure_logging(setup.logging)
    else:
        # pydicom warns about every malformed value, and quotes it.
        warnings.simplefilter("ignore")
        logging.getLogger("scolionode.engine").setLevel(logging.CRITICAL)
    try:
        stages = Stages(setup)
    except ModelError as error:
        node.send(error)
        return
    gc.freeze()  # Collections then skip the libraries' objects, which would cost some films tens of milliseconds.
    gc.set_threshold(20_000)  # An SR is thousands of small objects, which the default would search again and again.
    node.send(Loaded(stages.model.version, stages.model.runtime))
    while True:
        stage, arguments, keywords = node.recv()
        try:
            answer = getattr(stages, stage)(*arguments, **keywords)
        except Exception:
            _log.exception("A worker failed on a film")
            answer = Fault()
        node.send(answer)


if __name__ == "__main__":
    main(int(sys.argv[1]))
