"""The whole service, to be started and stopped inside any process."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path
from queue import SimpleQueue
from typing import Self, TypeVar

from scolio.errors import UnreadableError
from scolio.image.radiograph import WORKING_SIZE, Radiograph
from scolio.measurements.film import FilmReport
from scolio.report.study import Author, Review, StudyReport
from scolionode.config.schema import MEGABYTE, Config
from scolionode.engine.intake import Intake
from scolionode.engine.journal import Journal
from scolionode.engine.studies import report_study, setup_of
from scolionode.engine.tasks import FilmFile, Outcome, Outputs, Rendered, StudyFiles
from scolionode.engine.worker import Worker, WorkerFailure
from scolionode.review import viewer_lines
from scolionode.service.loop import Loop
from scolionode.service.measuring import Errand, Measurer, Workshop
from scolionode.service.outbox import Outbox
from scolionode.service.reporting import Reporter
from scolionode.service.retention import Janitor
from scolionode.store import Job, Spool
from scolionode.store.wakeup import Wakeup
from scolionode.transport import outgoing
from scolionode.transport.peers import PeerError
from scolionode.transport.receiver import Receiver

T = TypeVar("T")

_log = logging.getLogger(__name__)


class Node:
    """Runs once: `with Node(config) as node`, or `start` and `stop`."""

    port: int
    """The DICOM port, once it has started."""

    def __init__(self, config: Config, pages: Callable[["Node"], AbstractContextManager[None]] | None = None) -> None:
        """Opens the spool. `pages` runs the HTTP servers beside the node. Raises `OSError` or `ConfigError`."""
        setup = setup_of(config)
        self.config, self.spool = config, Spool(config.spool)
        self._journal = journal = Journal(config)
        self.metrics, self.audit = journal.metrics, journal.audit
        self._reporter = Reporter(config, self.spool, journal)
        self._errands: SimpleQueue[Errand] = SimpleQueue()
        shop = Workshop(config, setup, self.spool, journal, self._reporter, self._errands, self._wake_all)
        self._measurers = [Measurer(shop) for _ in range(config.workers)]
        self._outboxes = [Outbox(config, each, self.spool, journal, self._progress) for each in config.destinations]
        self._janitor = Janitor(config, self.spool, journal)
        self._loops: list[Loop] = [*self._measurers, *self._outboxes, self._janitor]
        self._threads: list[threading.Thread] = []
        self._changed = threading.Condition()
        self._resources = ExitStack()
        self._pages, self._stopping = pages, False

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
        lost = ["the spool's database has been deleted"] if self.spool.database.gone else []
        return lost + [f"the {thread.name} has stopped" for thread in dead]

    def ready(self) -> list[str]:
        """Why the node should be sent no films now. An unreachable destination is no reason: results wait."""
        problems = self.alive() + sorted({each.problem for each in self._measurers if each.problem})
        if self._stopping:
            problems.append("the node is stopping")
        if not self.spool.database.gone and self.spool.free_bytes() < self.config.limits.free_megabytes * MEGABYTE:
            problems.append("the spool's disk is nearly full")
        return problems

    def retry(self, job_id: int | None, destination: str | None, user: str) -> int:
        self.audit.record("retry", job=job_id, destination=destination, user=user)
        return self.spool.retry(job_id, destination)

    def rerun(self, job_id: int, user: str) -> bool:
        self.audit.record("rerun", job=job_id, user=user)
        return bool(self.spool.rerun(job_id))

    def dismiss(self, study_id: int, user: str) -> bool:
        """Ends a study's alert."""
        self.audit.record("dismiss", study=study_id, user=user)
        return self.spool.dismiss(study_id)

    def echo(self, name: str) -> str | None:
        """Why a destination does not answer, or None when it does."""
        if not (destination := self.config.destination(name)):
            return "it is not in the configuration"
        try:
            outgoing.echo(self.config, destination)
        except PeerError as error:
            return str(error)
        return None

    def measure_upload(self, path: Path, trust_orientation: bool = True) -> Outcome:
        """A file's report and picture. Nothing is stored or sent. Raises `WorkerFailure` when no worker is free."""
        study = StudyFiles((FilmFile(path, None, trust_orientation),), outputs=Outputs(picture=True))
        return self._errand(lambda worker: report_study(worker, study))

    def revise(
        self, study_id: int, based_on: int, films: Sequence[FilmReport], author: Author, review: Review
    ) -> StudyReport:
        """Stores a person's revision and queues its results. `films` are in the order of the base revision's.

        Raises `Conflict` unless `based_on` is the newest revision, or `WorkerFailure`. Nothing is stored then.
        """
        return self._errand(lambda worker: self._reporter.sign(worker, study_id, based_on, films, author, review))

    def render(self, study_id: int, wanted: Outputs, number: int | None = None) -> Rendered:
        """Outputs of a stored revision, or of the newest. Raises `WorkerFailure`."""
        revision = self.spool.revision(study_id, number)
        if not revision or not revision.fingerprint:
            return Rendered(problem="The node has too little of this report to draw it. Measure the film again.")
        return self._errand(lambda worker: self._reporter.render(worker, revision, wanted))

    def decode(self, job: Job, longest: int = WORKING_SIZE) -> Radiograph:
        """A job's film. Raises `UnreadableError` or `WorkerFailure`."""
        radiograph = self._errand(lambda worker: worker.stages.decode(self._reporter.film(job), longest))
        if radiograph is None:
            raise UnreadableError("The film's file is gone, or cannot be decoded.")
        return radiograph

    def wait_idle(self, timeout: float | None = None) -> bool:
        """Waits until every study is reported and no result is pending. False when the time ran out first."""

        def idle() -> bool:
            busy = self.spool.waiting()[0] or self.spool.unreported()
            return not busy and not any(self.spool.next_delivery(each.name) for each in self.config.destinations)

        with self._changed:
            return self._changed.wait_for(idle, timeout)

    def _errand(self, run: Callable[[Worker], T]) -> T:
        errand = Errand(run)
        self._errands.put(errand)
        self._wake_measurers()
        wait([errand.outcome], 2 * self.config.limits.measure_seconds)
        if errand.outcome.cancel():
            raise WorkerFailure("timeout", "No worker was free; try again.")
        outcome: T = errand.outcome.result()
        return outcome

    def _start(self) -> None:
        config, resources = self.config, self._resources
        resources.enter_context(closing(self.spool))
        resources.enter_context(self.spool.files.owned())
        for destination in config.destinations:
            if destination.tls:
                destination.tls.context()  # A bad certificate file shows now, and not at the first result.
        self.spool.recover()
        self._warn_of_orphans()
        wakeup = Wakeup(self.spool.folder)
        ringing = threading.Thread(target=self._answer, args=[wakeup], name="wake-up listener", daemon=True)
        ringing.start()
        resources.callback(self.spool.ring)
        intake = Intake(config, self.spool, self._journal, self._received, self._claim)
        receiver = Receiver(config, intake.store, turned_away=self._journal.rejected)
        self.port = receiver.port
        pages = resources.enter_context(ExitStack())  # Entered first, so that the probes answer during the drain.
        resources.callback(self._drain, receiver)
        threads = [*(loop.thread for loop in self._loops), receiver.thread]
        for thread in threads:
            thread.start()
        self._threads = [*threads, ringing]
        _log.info("Listening as %s on %s:%d", config.listen.ae_title, config.listen.host, self.port)
        if self._pages:
            pages.enter_context(self._pages(self))

    def _drain(self, receiver: Receiver) -> None:
        deadline = time.monotonic() + self.config.limits.drain_seconds
        receiver.stop(deadline)
        for stage in (self._measurers, self._outboxes, [self._janitor]):
            for loop in stage:
                loop.drain()
            for loop in stage:
                loop.stop(deadline)
        if self.spool.database.gone:
            return
        pending = sum(backlog.pending for backlog in self.spool.backlogs().values())
        _log.info("Stopped; %d films and %d results wait for the next start", self.spool.waiting()[0], pending)

    def _warn_of_orphans(self) -> None:
        for name, backlog in self.spool.backlogs().items():
            if backlog.pending and not self.config.destination(name):
                cure = "give a destination that name to have them sent"
                _log.warning(
                    "%d results wait for %s, which has left the configuration; %s", backlog.pending, name, cure
                )

    def _answer(self, wakeup: Wakeup) -> None:
        with closing(wakeup):
            while not self._stopping:
                wakeup.wait()
                self._wake_all()

    def _claim(self, uid: str, path: Path) -> bool:
        return viewer_lines.claim(self.spool, path)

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
