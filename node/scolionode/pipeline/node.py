"""The whole service, to be started and stopped inside any process."""

import logging
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path
from queue import SimpleQueue
from typing import Self

from scolio.measurements.assessment import Assessment
from scolionode.config.schema import MEGABYTE, Config
from scolionode.pipeline.intake import Intake
from scolionode.pipeline.journal import Journal
from scolionode.pipeline.loop import Loop
from scolionode.pipeline.measuring import Measurer, Upload, Workshop, unanswered
from scolionode.pipeline.outbox import Outbox
from scolionode.pipeline.priors.search import PriorSearch
from scolionode.pipeline.retention import Janitor
from scolionode.spool import Spool
from scolionode.spool.wakeup import Bell
from scolionode.transport import outgoing
from scolionode.transport.peers import PeerError
from scolionode.transport.receiver import Receiver

_log = logging.getLogger(__name__)


class Node:
    """Runs once: `with Node(config) as node`, or `start` and `stop`."""

    port: int
    """The DICOM port, once it has started."""

    def __init__(self, config: Config) -> None:
        """Opens the spool. Raises `OSError`."""
        self.config, self.spool = config, Spool(config.spool)
        self._journal = journal = Journal(config)
        self.metrics, self.audit = journal.metrics, journal.audit
        self._priors = PriorSearch(config)
        self._uploads: SimpleQueue[Upload] = SimpleQueue()
        shop = Workshop(config, self.spool, journal, self._priors, self._uploads, self._wake_all)
        self._measurers = [Measurer(shop) for _ in range(config.workers)]
        self._outboxes = [Outbox(config, each, self.spool, journal, self._progress) for each in config.destinations]
        self._janitor = Janitor(config, self.spool, journal)
        self._loops: list[Loop] = [*self._measurers, *self._outboxes, self._janitor]
        self._threads: list[threading.Thread] = []
        self._changed = threading.Condition()
        self._resources = ExitStack()
        self._stopping = False

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Returns when the model is loaded. Raises `OSError`, `ConfigError` or `ModelError`."""
        try:
            self._start()
            loaded = [measurer.first_load.result() for measurer in self._measurers][-1]
        except BaseException:
            self.stop()
            raise
        _log.info("Ready, with model %s on %s", loaded.model_version, loaded.runtime)

    def stop(self) -> None:
        """Takes nothing new, and finishes and delivers what it can in `limits.drain_seconds`. The rest is kept."""
        self._stopping = True
        self._resources.close()

    def alive(self) -> list[str]:
        """What only a restart can cure."""
        dead = [] if self._stopping else [thread for thread in self._threads if not thread.is_alive()]
        return [f"the {thread.name} has stopped" for thread in dead]

    def ready(self) -> list[str]:
        """Why the node should be sent no films now. An unreachable destination is no reason: results wait."""
        problems = self.alive() + sorted({each.problem for each in self._measurers if each.problem})
        if self._stopping:
            problems.append("the node is stopping")
        if self.spool.free_bytes() < self.config.limits.free_megabytes * MEGABYTE:
            problems.append("the spool's disk is nearly full")
        return problems

    def retry(self, job_id: int | None, destination: str | None, user: str) -> int:
        self.audit.record("retry", job=job_id, destination=destination, user=user)
        return self.spool.retry(job_id, destination)

    def rerun(self, job_id: int, user: str) -> bool:
        self.audit.record("rerun", job=job_id, user=user)
        return self.spool.rerun(job_id)

    def echo(self, name: str) -> str | None:
        """Why a destination does not answer, or None when it does."""
        if not (destination := self.config.destination(name)):
            return "it is not in the configuration"
        try:
            outgoing.echo(self.config, destination)
        except PeerError as error:
            return str(error)
        return None

    def measure_upload(self, path: Path) -> tuple[Assessment, bytes]:
        """A file's assessment and its capture as PNG, from a worker. Nothing is stored or sent.

        An unreadable file gives the status `failed`, and so does one that no worker could finish, with no picture.
        """
        upload = Upload(path)
        self._uploads.put(upload)
        self._wake_measurers()
        try:
            return upload.outcome.result(2 * self.config.limits.measure_seconds)
        except TimeoutError:
            upload.outcome.cancel()
            return unanswered("timeout", "No worker was free to measure the file; try again.")

    def wait_idle(self, timeout: float | None = None) -> bool:
        """Waits until every film is finished and no result is pending. False when the time ran out first."""

        def idle() -> bool:
            films, _ = self.spool.waiting()
            return not films and not any(self.spool.next_delivery(each.name) for each in self.config.destinations)

        with self._changed:
            return self._changed.wait_for(idle, timeout)

    def _start(self) -> None:
        config, resources = self.config, self._resources
        resources.enter_context(closing(self.spool))
        resources.enter_context(self.spool.files.owned())
        resources.enter_context(closing(self._priors))
        for destination in config.destinations:
            if destination.tls:
                destination.tls.context()  # A bad certificate file shows now, and not at the first result.
        self.spool.recover()
        self._warn_of_orphans()
        bell = Bell(self.spool.folder)
        ringing = threading.Thread(target=self._answer, args=[bell], name="bell", daemon=True)
        ringing.start()
        resources.callback(self.spool.ring)
        intake = Intake(config, self.spool, self._journal, self._received, self._priors.claim)
        receiver = Receiver(config, intake.store, self._journal.rejected)
        self.port = receiver.port
        pages = resources.enter_context(ExitStack())  # Entered first, so that the probes answer during the drain.
        resources.callback(self._drain, receiver)
        threads = [*(loop.thread for loop in self._loops), receiver.thread]
        for thread in threads:
            thread.start()
        self._threads = [*threads, ringing]
        _log.info("Listening as %s on %s:%d", config.listen.ae_title, config.listen.host, self.port)
        if config.web or config.monitoring:
            from scolionode.web.servers import serving

            pages.enter_context(serving(self))

    def _drain(self, receiver: Receiver) -> None:
        deadline = time.monotonic() + self.config.limits.drain_seconds
        receiver.stop(deadline)
        for stage in (self._measurers, self._outboxes, [self._janitor]):
            for loop in stage:
                loop.drain()
            for loop in stage:
                loop.stop(deadline)
        pending = sum(backlog.pending for backlog in self.spool.backlogs().values())
        _log.info("Stopped; %d films and %d results wait for the next start", self.spool.waiting()[0], pending)

    def _warn_of_orphans(self) -> None:
        for name, backlog in self.spool.backlogs().items():
            if backlog.pending and not self.config.destination(name):
                cure = "give a destination that name to have them sent"
                _log.warning(
                    "%d results wait for %s, which has left the configuration; %s", backlog.pending, name, cure
                )

    def _answer(self, bell: Bell) -> None:
        with closing(bell):
            while not self._stopping:
                bell.wait()
                self._wake_all()

    def _received(self) -> None:
        self._wake_measurers()
        self._janitor.wake()

    def _wake_measurers(self) -> None:
        for measurer in self._measurers:
            measurer.wake()

    def _wake_all(self) -> None:
        for loop in (*self._outboxes, *self._measurers):
            loop.wake()

    def _progress(self) -> None:
        self._janitor.wake()
        with self._changed:
            self._changed.notify_all()
