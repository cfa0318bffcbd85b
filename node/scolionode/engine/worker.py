"""The supervisor of a worker process. The node, the commands and the page's upload all go through it."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from typing import TYPE_CHECKING, Any, cast

from scolio.errors import ModelError
from scolionode.engine.tasks import Fault, Loaded, Setup

if TYPE_CHECKING:
    from scolionode.engine.stages import Stages


class WorkerFailure(Exception):
    """The worker crashed or hung on a task, and has been ended."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class Worker:
    """Each method of `stages` runs in the process, for `seconds` at most, and raises `WorkerFailure` or `ModelError`.

    A process that has failed is replaced, since its GPU state may be spoilt. Use a worker from one thread that
    outlives it: on Linux the process ends with the thread that started it.
    """

    def __init__(self, setup: Setup, seconds: float, restarted: Callable[[], None] = lambda: None) -> None:
        self.stages = cast("Stages", _Remote(self._ask))
        self.setup, self._seconds, self._restarted = setup, seconds, restarted
        self._process: subprocess.Popen[bytes] | None = None
        self._starting, self._closed = threading.Lock(), False

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def load(self) -> Loaded:
        """Starts a process if none runs. It waits with no limit, since a GPU engine can take minutes to build."""
        if not self.alive:
            self._start()
            try:
                self._connection.send(self.setup)
                answer = self._connection.recv()
            except (EOFError, OSError):
                fate = self._fate()
                raise ModelError(f"The worker ended {fate} while it loaded the model; see the log above") from None
            if not isinstance(answer, Loaded):
                self._end()
                raise answer
            self._loaded = answer
        return self._loaded

    @contextmanager
    def allowing(self, films: int) -> Iterator[None]:
        """For a task on that many films, each of which gets the time limit."""
        seconds, self._seconds = self._seconds, self._seconds * films
        try:
            yield
        finally:
            self._seconds = seconds

    def close(self) -> None:
        """Safe from any thread."""
        with self._starting:
            self._closed = True
        self._kill()

    def _start(self) -> None:
        with self._starting:
            if self._closed:
                raise ModelError("The worker has been stopped")
            if self._process:
                self._restarted()
            self._connection, theirs = Pipe()
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "scolionode.engine.worker_main", str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    # The matrices are tiny, and the idle threads of BLAS spin on the cores that the networks need.
                    env={"OPENBLAS_NUM_THREADS": "1"} | os.environ,
                )

    def _ask(self, *task: object) -> Any:
        self.load()
        try:
            self._connection.send(task)
            if not self._connection.poll(self._seconds):
                self._end()
                raise WorkerFailure("timeout", f"The film took longer than the limit of {self._seconds:g} s.")
            answer = self._connection.recv()
        except (EOFError, OSError):
            raise WorkerFailure("crash", f"The worker ended {self._fate()} on this film.") from None
        if isinstance(answer, Fault):
            self._end()
            raise WorkerFailure("error", "The worker met an unexpected error on this film.")
        return answer

    def _kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _end(self) -> None:
        self._kill()
        self._connection.close()

    def _fate(self) -> str:
        """How a worker that has closed its connection ended."""
        assert self._process
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self._end()
        code = self._process.returncode
        return f"by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"with exit status {code}"


class _Remote:
    def __init__(self, ask: Callable[..., Any]) -> None:
        self._ask = ask

    def __getattr__(self, stage: str) -> Callable[..., Any]:
        return lambda *arguments, **keywords: self._ask(stage, arguments, keywords)
