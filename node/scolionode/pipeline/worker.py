"""The node's end of a worker process."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from scolio.errors import ModelError
from scolionode.pipeline.tasks import Assess, Build, Draw, Fault, Loaded, Setup


class WorkerFailure(Exception):
    """The worker crashed or hung on a task, and has been ended."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class Worker:
    """Make it in a thread that outlives it: on Linux the process ends with the thread that started it."""

    def __init__(self, setup: Setup) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "scolionode.pipeline.worker_main", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # The matrices are tiny, and the idle threads of BLAS spin on the cores that the networks need.
                env={"OPENBLAS_NUM_THREADS": "1"} | os.environ,
            )
        self._connection.send(setup)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def loaded(self) -> Loaded:
        """Waits for the model, with no limit, since a GPU engine can take minutes to build. Raises `ModelError`."""
        try:
            answer = self._connection.recv()
        except (EOFError, OSError):
            raise ModelError(f"The worker ended {self._fate()} while it loaded the model; see the log above") from None
        if isinstance(answer, Loaded):
            return answer
        self._end()
        raise answer

    def ask(self, task: Assess | Build | Draw, seconds: float) -> Any:
        """Raises `WorkerFailure`. A worker that has failed is not used again: its GPU state may be spoilt."""
        try:
            self._connection.send(task)
            if not self._connection.poll(seconds):
                self._end()
                raise WorkerFailure("timeout", f"The film took longer than the limit of {seconds:g} s.")
            answer = self._connection.recv()
        except (EOFError, OSError):
            raise WorkerFailure("crash", f"The worker ended {self._fate()} on this film.") from None
        if isinstance(answer, Fault):
            self._end()
            raise WorkerFailure("error", f"The worker met an error on this film ({answer.error_type}).")
        return answer

    def kill(self) -> None:
        """Safe from any thread."""
        self._process.kill()
        self._process.wait()

    def _end(self) -> None:
        self.kill()
        self._connection.close()

    def _fate(self) -> str:
        """How a worker that has closed its connection ended."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self._end()
        code = self._process.returncode
        return f"by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"with exit status {code}"
