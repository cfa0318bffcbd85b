"""Starts `scolionode serve` in a fraction of a second, for runs with thousands of films and restarts.

The node is forked from a process that has loaded its code. Its worker runs inside it, with stand-ins for the networks
and for the pictures. Its sockets, store, leases and pages are the real ones.
"""

import multiprocessing
import os
import time
from importlib import import_module

from scolionode.cli import main
from scolionode.store import leases
from tests.service.drawn import DrawnModel
from tests.service.rig import rigs

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__])
import_module("scolionode.web.servers")
import_module("psycopg")


class QuickNode:
    """With the methods of `subprocess.Popen` that the runs use. `wait` are the seconds that the networks take."""

    def __init__(self, config, log, *, wait=0.0, lease_seconds=leases.SECONDS):
        self._process = _CONTEXT.Process(target=_serve, args=(str(config), str(log), wait, lease_seconds), daemon=True)
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self):
        self._process.join()
        return self._process.exitcode


def _serve(config, log, wait, lease_seconds):
    os.setpgid(0, 0)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    leases.SECONDS, measure = lease_seconds, DrawnModel.report_film
    DrawnModel.report_film = lambda *arguments: time.sleep(wait) or measure(*arguments)
    with rigs():
        main(["serve", "--config", config], standalone_mode=False)
