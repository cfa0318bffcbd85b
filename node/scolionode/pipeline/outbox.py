"""Delivers one destination's queue."""

import logging
import math
import time
from collections.abc import Callable

from pydicom.errors import InvalidDicomError

from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.pipeline.journal import Journal
from scolionode.pipeline.loop import Loop
from scolionode.spool import Delivery, Spool
from scolionode.transport.outgoing import Sender, sender
from scolionode.transport.peers import Answer, PeerError, Unreachable

FIRST_PAUSE, LONGEST_PAUSE = 1, 60

_log = logging.getLogger(__name__)


class Outbox(Loop):
    """A new result is tried at once. The pause between tries lives in memory, so it starts afresh with the node."""

    def __init__(
        self, config: Config, destination: Destination, spool: Spool, journal: Journal, progress: Callable[[], None]
    ) -> None:
        super().__init__(f"outbox for {destination.name}")
        self._config, self._destination = config, destination
        self._spool, self._journal, self._progress = spool, journal, progress
        self._pause: float = 0
        self._due = 0.0
        self._logged: str | None = None

    def work(self) -> float | None:
        try:
            while self._next():
                with sender(self._config, self._destination) as peer:
                    self._send_all(peer)
        except PeerError as error:
            self._unreachable(str(error))
        finally:
            self._progress()
        if self._spool.next_delivery(self._destination.name):
            return max(0, self._due - time.monotonic())
        self._pause = self._due = 0
        return None

    def _next(self) -> Delivery | None:
        """New results go at once. One that has failed waits for the end of the pause."""
        delivery = None if self.stopped else self._spool.next_delivery(self._destination.name)
        return None if delivery and delivery.tries and time.monotonic() < self._due else delivery

    def _send_all(self, peer: Sender) -> None:
        while delivery := self._next():
            started = time.perf_counter()
            try:
                answer = _send(peer, delivery)
            except Unreachable:
                raise
            except PeerError as error:
                self._failed(delivery, Answer(str(error), math.inf))
                return
            self._logged = None
            if not answer.error:
                seconds = time.perf_counter() - started
                self._spool.delivered(delivery, seconds)
                self._journal.delivered(delivery, seconds)
            else:
                self._failed(delivery, answer)

    def _failed(self, delivery: Delivery, answer: Answer) -> None:
        for_good = delivery.tries + 1 >= answer.tries
        self._spool.undelivered(delivery, answer.error, for_good=for_good)
        self._journal.undelivered(delivery, answer.error, for_good=for_good)
        if not for_good:
            self._back_off()

    def _unreachable(self, error: str) -> None:
        name = self._destination.name
        self._spool.unreachable(name, error)
        self._journal.metrics.sent(name, "retry")
        if error != self._logged:
            _log.warning("Results wait for %s: %s", name, error)
        self._logged = error
        self._back_off()

    def _back_off(self) -> None:
        """The pause doubles when it has run out, and not for each new result that fails during it."""
        now = time.monotonic()
        if now >= self._due:
            self._pause = min(max(FIRST_PAUSE, 2 * self._pause), LONGEST_PAUSE)
            self._due = now + self._pause


def _send(peer: Sender, delivery: Delivery) -> Answer:
    assert delivery.result.path, "the files of a job stay while a result is pending"
    try:
        return peer.store(delivery.result.path)
    except (FileNotFoundError, InvalidDicomError):
        return Answer("its file in the spool is missing or damaged; re-run the job")
