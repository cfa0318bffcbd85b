"""On a worker's PYTHONPATH, this stands in for a decoder that crashes or hangs on a file that has the word for it."""

import os
import signal
import sys
import time
import traceback
from pathlib import Path


def _on_open(event, arguments):
    if event != "open" or not str(arguments[0]).endswith(".dcm"):
        return
    callers = [frame.name for frame in traceback.extract_stack()]
    if callers.count("_on_open") > 1:
        return
    content = Path(arguments[0]).read_bytes()
    decoding = "read_with_header" in callers
    if b"POISON ALWAYS" in content or (decoding and b"POISON CRASH" in content):
        os.kill(os.getpid(), signal.SIGKILL)
    if decoding and b"POISON HANG" in content:
        Path(arguments[0]).with_suffix(".hung").touch()
        time.sleep(3600)


if "scolionode.engine.worker_main" in sys.orig_argv:
    sys.addaudithook(_on_open)
