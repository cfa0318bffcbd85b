"""Delivers one destination's queue."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from scolio.followup.comparison import Reference
from scolionode.config.peers import Destination
from scolionode.dicom.identity import derived_uid
from scolionode.dicom.short_header import parsed
from scolionode.engine.worker import WorkerFailure
from scolionode.service.loop import POLL_SECONDS, Loop
from scolionode.service.workers import Workers
from scolionode.store import sending
from scolionode.store.errors import Conflict
from scolionode.store.leases import Lease
from scolionode.store.records import Delivery, Encoded
from scolionode.store.sending import Contents, Failure
from scolionode.transport.outgoing import Sender, sender
from scolionode.transport.peers import Answer, PeerError, Unreachable

T = TypeVar("T")

_REBUILDS = 4

_log = logging.getLogger(__name__)


class Outbox(Loop):
    """A new result is tried at once. One that has failed waits for a pause that doubles with its own tries."""

    def __init__(self, destination: Destination, workers: Workers, progress: Callable[[], None]) -> None:
        super().__init__(f"outbox for {destination.name}")
        self._destination, self._workers, self._progress = destination, workers, progress
        self._config, self._store, self._journal = workers.config, workers.store, workers.journal
        self._logged: str | None = None

    def work(self) -> float | None:
        name = self._destination.name
        while not self.stopped and (seconds := sending.seconds_until_due(self._store, name)) is not None:
            if seconds:
                return min(seconds, POLL_SECONDS)
            try:
                with sender(self._config, self._destination) as peer:
                    while not self.stopped and (taken := sending.take(self._store, name)):
                        with taken[0]:
                            if not self._send(peer, *taken):
                                break
            except PeerError as error:
                self._unreachable(error)
            finally:
                self._progress()
        return None

    def _send(self, peer: Sender, lease: Lease, delivery: Delivery) -> bool:
        """False when the connection is of no further use."""
        started = time.perf_counter()
        try:
            path = self._store.intact(delivery.result)
            if path is None and (delivery.kind == "hl7" or delivery.result.withdrawal):
                delivery, path = self._make(lease, delivery)
            elif path is None:
                self._rebuild(lease, delivery)
            if path is None:
                return True
            with self._store.reading() as db:
                lease.check(db)
        except (Conflict, OSError, WorkerFailure) as error:
            self._record(lambda: sending.unsent(self._store, lease, delivery))
            if isinstance(error, OSError):
                raise
            if isinstance(error, WorkerFailure):
                self.stopped = self.stopped or self._draining
            return False
        try:
            answer = peer.store(path)
        except Unreachable:
            self._record(lambda: sending.unsent(self._store, lease, delivery))
            raise
        except PeerError as error:
            return self._failed(lease, delivery, Answer(str(error), math.inf, error.peer_words), answered=False)
        except Exception:  # One result must not hold up all others.
            _log.exception("Study %d: the %s could not be sent", delivery.study, delivery.kind)
            return self._failed(lease, delivery, Answer("the node met an error, which its log describes", _REBUILDS))
        self._logged = None
        if answer.error:
            self._failed(lease, delivery, answer)
        else:
            seconds = time.perf_counter() - started
            job = self._record(lambda: sending.delivered(self._store, lease, delivery, seconds))
            self._journal.delivered(delivery, job, seconds)
        return True

    def _make(self, lease: Lease, delivery: Delivery) -> tuple[Delivery, Path | None]:
        """An HL7 message or a rejection note, from what the destination holds now."""
        contents = sending.contents(self._store, delivery)
        if delivery.result.withdrawal and not contents.withdrawn:
            sending.unsent(self._store, lease, delivery, needless=True)
            return delivery, None
        try:
            result = self._message(delivery, contents) if delivery.kind == "hl7" else self._note(delivery, contents)
        except Exception as error:
            if isinstance(error, WorkerFailure) and error.code == "timeout":
                raise
            _log.exception("Study %d: the %s could not be made", delivery.study, delivery.kind)
            self._failed(lease, delivery, Answer("the node could not make it, as its log describes", _REBUILDS))
            return delivery, None
        delivery = sending.made(self._store, lease, delivery, result, contents.withdrawn)
        return delivery, self._store.path(delivery.result.file)

    def _note(self, delivery: Delivery, contents: Contents) -> Encoded:
        header = next(each.short_header for each in reversed(contents.withdrawn_revisions) if each.short_header)
        study_uid, results = str(parsed(header).StudyInstanceUID), (each.result for each in contents.withdrawn)
        listed = [Reference(study_uid, each.series_uid, each.sop_class_uid, each.sop_instance_uid) for each in results]
        return self._workers.run(lambda worker: worker.stages.rejection_note(header, listed, delivery.id))

    def _message(self, delivery: Delivery, contents: Contents) -> Encoded:
        from scolionode.outputs import hl7  # Most nodes never need its library.

        held, station = [each.report for each in contents.withdrawn_revisions], self._config.listen.ae_title
        about = contents.withdrawn_revisions[-1] if delivery.result.withdrawal else contents.revision
        header = parsed(about.film_header or about.short_header or b"")
        if delivery.result.withdrawal:
            message = hl7.build_withdrawal(held, header, station=station, number=delivery.id)
        else:
            message = hl7.build_message(
                about.report, header, station=station, held=held, corrects=contents.had_final, number=delivery.id
            )
        return Encoded("hl7", "", derived_uid("hl7", message), message)

    def _rebuild(self, lease: Lease, delivery: Delivery) -> None:
        """It is rejected until the study's next turn has made its file again, and queued it anew."""
        self._failed(lease, delivery, Answer("its file in the spool is missing or damaged; it is being made again"))
        sending.make_again(self._store, delivery)
        self._workers.wake()

    def _failed(self, lease: Lease, delivery: Delivery, answer: Answer, *, answered: bool = True) -> bool:
        for_good = delivery.tries + 1 >= answer.tries
        failure = Failure(answer.error, answer.peer_words or None, for_good, answered)
        if not (for_good and delivery.kind == "rejection-note"):
            job = self._record(lambda: sending.failed(self._store, lease, delivery, failure))
            self._journal.undelivered(delivery, job, answer.error, for_good=for_good)
        elif self._record(lambda: sending.declined(self._store, lease, delivery, failure)):
            _log.info(
                "%s does not take rejection notes, so it keeps replaced results: %s", delivery.destination, answer.error
            )
        return False

    def _record(self, outcome: Callable[[], T]) -> T:
        """Waits for a store that is away, since a result whose outcome is lost would be sent over and over."""
        while True:
            try:
                return outcome()
            except OSError:
                if self.stopped:
                    raise
                time.sleep(POLL_SECONDS)

    def _unreachable(self, error: PeerError) -> None:
        name = self._destination.name
        sending.unreachable(self._store, name, str(error), error.peer_words or None)
        self._journal.metrics.sent(name, "retry")
        if str(error) != self._logged:
            _log.warning("Results wait for %s: %s", name, error)
        self._logged = str(error)
