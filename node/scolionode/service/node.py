"""The whole service, to be started and stopped inside any process."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from scolio.errors import UnreadableError
from scolio.image.radiograph import WORKING_SIZE, Radiograph
from scolionode.config.schema import MEGABYTE, Config
from scolionode.engine.studies import report_study, setup_of
from scolionode.engine.tasks import FilmFile, Outcome, Outputs, Rendered, StudyFiles
from scolionode.priors.fetch import kept_copy
from scolionode.priors.search import searched
from scolionode.review import viewer_lines
from scolionode.service.janitor import Janitor
from scolionode.service.journal import Journal
from scolionode.service.loop import POLL_SECONDS, Loop
from scolionode.service.outbox import Outbox
from scolionode.service.searching import Searcher
from scolionode.service.syslog_sender import SyslogSender
from scolionode.service.workers import Workers
from scolionode.store import jobs, publishing, sending
from scolionode.store.opening import open_store
from scolionode.store.publishing import Signing
from scolionode.store.records import Film, Revision, Snapshot
from scolionode.transport import outgoing
from scolionode.transport.intake import Intake
from scolionode.transport.peers import PeerError
from scolionode.transport.receiver import Receiver

_log = logging.getLogger(__name__)


class Node:
    """Runs once: `with Node(config) as node`, or `start` and `stop`."""

    port: int
    """The DICOM port, once it has started."""

    def __init__(self, config: Config, pages: Callable[["Node"], AbstractContextManager[None]] | None = None) -> None:
        """Opens the store. `pages` runs the HTTP servers beside the node. Raises `OSError` or `ConfigError`."""
        setup, listen = setup_of(config), config.listen
        owner = f"{socket.gethostname()} {listen.host} {listen.port}" if config.database else "the node"
        self.config, self.store, self.settings = config, open_store(config, owner), setup.report
        self._journal = Journal(config, self.store, lambda: self._workers.wake())
        self.metrics = self._journal.metrics
        self._workers = Workers(config, setup, self.store, self._journal, self._work_done)
        self._outboxes = [Outbox(each, self._workers, self._progress) for each in config.destinations]
        # With two for each PACS, one slow answer does not hold up every search.
        self._searchers = [
            Searcher(config, self.store, self._search_done) for _ in range(max(1, 2 * len(searched(config))))
        ]
        self._upkeep: list[Loop] = [Janitor(config, self.store, self._journal)]
        if config.syslog:
            self._upkeep.append(SyslogSender(config.syslog, self.store, self.metrics))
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
            loaded = [loop.first_load.result() for loop in self._workers.loops][-1]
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
        lost = ["the spool's database has been deleted"] if self.store.database.gone else []
        return lost + [f"the {thread.name} has stopped" for thread in dead]

    def ready(self) -> list[str]:
        """Why the node should be sent no films now. An unreachable destination is no reason: results wait."""
        problems = self.alive() or self.store.problems()
        with suppress(OSError):
            if not problems and self.store.storage.free_bytes() < self.config.limits.free_megabytes * MEGABYTE:
                problems.append("the spool's disk is nearly full")
        problems += sorted({loop.problem for loop in self._workers.loops if loop.problem})
        return problems + ["the node is stopping"] * self._stopping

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
        return self._workers.run(lambda worker: report_study(worker, study))

    def sign(self, seen: Snapshot, signing: Signing) -> None:
        """Stores a person's facts and revision, and queues its results. Raises `Conflict` or `WorkerFailure`."""
        self._workers.run(lambda worker: self._workers.reporter.sign(worker, seen, signing))

    def render(self, revision: Revision, outputs: Outputs) -> Rendered:
        """Raises `WorkerFailure`."""
        return self._workers.run(lambda worker: self._workers.reporter.render(worker, revision, outputs))

    def decode(self, film: Film, longest: int = WORKING_SIZE) -> Radiograph:
        """The PACS is asked for a film that has expired. Raises `PeerError`, `UnreadableError` or `WorkerFailure`."""
        file = replace(self._workers.reporter.file_of(film), path=kept_copy(self.config, self.store, film))
        radiograph = self._workers.run(lambda worker: worker.stages.decode(file, longest))
        if radiograph is None:
            raise UnreadableError("The film's file is gone, or cannot be decoded.")
        return radiograph

    def wait_idle(self, timeout: float | None = None) -> bool:
        """Waits until every study is reported and no result is pending. False when the time ran out first."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with self._changed:
            while not (idle := publishing.at_rest(self.store, [each.name for each in self.config.destinations])):
                if time.monotonic() >= deadline:
                    break
                self._changed.wait(POLL_SECONDS)
        return idle

    def _start(self) -> None:
        config, resources = self.config, self._resources
        resources.enter_context(closing(self.store))
        resources.enter_context(self.store.served())
        for peer in (*config.destinations, config.syslog):
            if peer and peer.tls:
                peer.tls.context()  # A bad certificate file shows now, and not at the first result.
        sending.register(self.store, {each.name: "rejection-note" in each.results for each in config.destinations})
        jobs.follow_sites(self.store, config.site)
        self._warn_of_orphans()
        intake = Intake(config, self.store, self._journal, lambda path: viewer_lines.claim(self.store, path))
        receiver = Receiver(config, intake.store, turned_away=self._journal.rejected)
        self.port = receiver.port
        pages = resources.enter_context(ExitStack())  # Entered first, so that the probes answer during the drain.
        resources.callback(self._drain, receiver)
        loops: list[Loop] = [*self._workers.loops, *self._outboxes, *self._searchers, *self._upkeep]
        threads = [*(loop.thread for loop in loops), receiver.thread]
        for thread in threads:
            thread.start()
        self._threads = threads
        _log.info("Listening as %s on %s:%d", config.listen.ae_title, config.listen.host, self.port)
        if self._pages:
            pages.enter_context(self._pages(self))

    def _drain(self, receiver: Receiver) -> None:
        deadline = time.monotonic() + self.config.limits.drain_seconds
        receiver.stop(deadline)
        for searcher in self._searchers:
            searcher.stop(0)
        for stage in (self._workers.loops, self._outboxes, self._upkeep):
            for loop in stage:
                loop.drain()
            for loop in stage:
                loop.stop(deadline)
        with suppress(OSError):
            pending = sum(backlog.pending for backlog in sending.backlogs(self.store).values())
            _log.info("Stopped; %d films and %d results wait for the next start", jobs.waiting(self.store)[0], pending)

    def _warn_of_orphans(self) -> None:
        for name, backlog in sending.backlogs(self.store).items():
            if backlog.pending and not self.config.destination(name):
                cure = "give a destination that name to have them sent"
                _log.warning(
                    "%d results wait for %s, which has left the configuration; %s", backlog.pending, name, cure
                )

    def _work_done(self) -> None:
        for loop in (*self._outboxes, *self._searchers):
            loop.wake()
        self._progress()

    def _search_done(self) -> None:
        self._workers.wake()
        self._progress()

    def _progress(self) -> None:
        with self._changed:
            self._changed.notify_all()
