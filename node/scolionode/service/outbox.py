"""Delivers one destination's queue."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.engine.journal import Journal
from scolionode.service.loop import Loop
from scolionode.store import Delivery, Spool
from scolionode.transport.outgoing import Sender, sender
from scolionode.transport.peers import Answer, PeerError, Unreachable

FIRST_PAUSE, LONGEST_PAUSE = 1, 60
_REBUILDS = 3
_RECORD_SECONDS = 5

_log = logging.getLogger(__name__)


class Outbox(Loop):
    """A new result is tried at once. One that has failed waits for a pause that doubles with its own tries.

    Pauses live in memory, so they start afresh with the node.
    """

    def __init__(
        self, config: Config, destination: Destination, spool: Spool, journal: Journal, progress: Callable[[], None]
    ) -> None:
        super().__init__(f"outbox for {destination.name}")
        self._config, self._destination = config, destination
        self._spool, self._journal, self._progress = spool, journal, progress
        self._pause: float = 0
        self._reachable_at = self._failed_at = -math.inf
        self._logged: str | None = None
        self._unrecorded: dict[int, Callable[[], None]] = {}
        """Outcomes that a full disk kept from the spool. Their results must not be sent over and over."""

    def work(self) -> float | None:
        try:
            for number, record in list(self._unrecorded.items()):
                self._record(number, record)
            while self._next():
                with sender(self._config, self._destination) as peer:
                    self._send_all(peer)
        except PeerError as error:
            self._unreachable(str(error))
        finally:
            self._progress()
        if delivery := self._spool.next_delivery(self._destination.name, self._unrecorded):
            return max(0, max(self._reachable_at, self._due(delivery)) - time.monotonic())
        self._pause, self._reachable_at = 0, -math.inf
        return _RECORD_SECONDS if self._unrecorded else None

    def _next(self) -> Delivery | None:
        delivery = None if self.stopped else self._spool.next_delivery(self._destination.name, self._unrecorded)
        return delivery if delivery and self._due(delivery) <= time.monotonic() else None

    def _due(self, delivery: Delivery) -> float:
        """The pause counts from any result's failure, so that a long queue is no burden to a PACS in trouble."""
        if not delivery.tries:
            return -math.inf
        pause: float = min(FIRST_PAUSE * 2 ** min(delivery.tries - 1, 10), LONGEST_PAUSE)
        return max(self._reachable_at, self._failed_at + pause)

    def _send_all(self, peer: Sender) -> None:
        while delivery := self._next():
            if not (delivery.result.path and delivery.result.intact()):
                self._rebuild(delivery)
                continue
            started = time.perf_counter()
            try:
                answer = peer.store(delivery.result.path)
            except Unreachable:
                raise
            except PeerError as error:
                return self._failed(delivery, Answer(str(error), math.inf))
            except Exception:  # One result must not hold up all others.
                _log.exception("Job %d: the %s could not be sent", delivery.job, delivery.kind)
                return self._failed(delivery, Answer("the node met an error, which its log describes", _REBUILDS))
            self._logged, self._pause, self._reachable_at = None, 0, -math.inf
            if answer.error:
                self._failed(delivery, answer)
            else:
                seconds = time.perf_counter() - started
                self._record(delivery.id, partial(self._spool.delivered, delivery, seconds))
                self._journal.delivered(delivery, seconds)

    def _rebuild(self, delivery: Delivery) -> None:
        """Reporting the study again makes the file anew, and queues it."""
        again = delivery.tries < _REBUILDS
        cure = "it is being made again" if again else "check the disk, and re-run the job"
        self._failed(delivery, Answer(f"its file in the spool is missing or damaged; {cure}"))
        if again and delivery.result.digest:
            self._spool.revise(delivery.study)
        elif again:  # Format 1 stored too little to draw it from.
            self._spool.rerun(delivery.job)

    def _failed(self, delivery: Delivery, answer: Answer) -> None:
        for_good = delivery.tries + 1 >= answer.tries
        self._record(delivery.id, partial(self._spool.undelivered, delivery, answer.error, for_good=for_good))
        self._journal.undelivered(delivery, answer.error, for_good=for_good)
        if not for_good:
            self._failed_at = time.monotonic()

    def _record(self, number: int, record: Callable[[], None]) -> None:
        try:
            record()
            self._unrecorded.pop(number, None)
        except OSError as error:
            if not self._unrecorded:
                _log.error("What is sent to %s cannot be recorded for now. %s", self._destination.name, error)
            self._unrecorded[number] = record

    def _unreachable(self, error: str) -> None:
        """The pause doubles when it has run out, and not for each new result that is tried during it."""
        name, now = self._destination.name, time.monotonic()
        with suppress(OSError):
            self._spool.unreachable(name, error)
        self._journal.metrics.sent(name, "retry")
        if error != self._logged:
            _log.warning("Results wait for %s: %s", name, error)
        self._logged = error
        if now >= self._reachable_at:
            self._pause = min(max(FIRST_PAUSE, 2 * self._pause), LONGEST_PAUSE)
            self._reachable_at = now + self._pause
