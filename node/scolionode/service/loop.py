"""A thread that sleeps until it is woken, or until a time of its own choosing."""

import logging
import threading
import time
from abc import ABC, abstractmethod

from scolionode.store.errors import StoreError

_PAUSE_SECONDS = 2
POLL_SECONDS = 0.5
"""Other nodes and commands add work without waking this one."""

_log = logging.getLogger(__name__)


class Loop(ABC):
    def __init__(self, name: str) -> None:
        self.thread = threading.Thread(target=self._run, name=name, daemon=True)
        self.stopped = False
        self._draining = False
        self._woken = threading.Event()

    @abstractmethod
    def work(self) -> float | None:
        """Does all that can be done now. Returns the seconds until its next turn, or None to look again soon."""

    def wake(self) -> None:
        self._woken.set()

    def drain(self) -> None:
        """Ends the thread after one more go at its work."""
        self._draining = True
        self.wake()

    def stop(self, deadline: float) -> None:
        """Drains until the `monotonic` deadline, and then tells `work` to break off."""
        self.drain()
        if self.thread.is_alive():
            self.thread.join(max(0, deadline - time.monotonic()))
        self.stopped = True

    def _run(self) -> None:
        last, logged = False, ""
        while not (last or self.stopped):
            self._woken.clear()
            last = self._draining
            try:
                pause, logged = self.work(), ""
            except Exception as error:
                if self.stopped:
                    return
                cause = f". {error}" if isinstance(error, StoreError) else ""
                if not cause or cause != logged:
                    _log.error("The %s failed, and will try again%s", self.thread.name, cause, exc_info=not cause)
                pause, logged = _PAUSE_SECONDS, cause
            if not last:
                self._woken.wait(POLL_SECONDS if pause is None else pause)
