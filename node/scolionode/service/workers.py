"""Keeps the workers busy: with what a person waits for, then with studies that are due, then with films."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from scolio.errors import ModelError
from scolio.image.patient import filing_of
from scolionode.config.schema import MEGABYTE, Config
from scolionode.dicom.selection import why_unwanted
from scolionode.dicom.subject import taken_at
from scolionode.dicom.verdict import Verdict
from scolionode.engine.tasks import FilmFile, Loaded, Setup
from scolionode.engine.worker import Worker, WorkerFailure
from scolionode.service.journal import Journal
from scolionode.service.loop import POLL_SECONDS, Loop
from scolionode.service.reporting import Reporter
from scolionode.service.routing import source_of
from scolionode.store import filing, jobs, publishing, reading
from scolionode.store.errors import Conflict
from scolionode.store.leases import Lease
from scolionode.store.publishing import Publication
from scolionode.store.records import Job
from scolionode.store.schedule import Timing
from scolionode.store.store import Store

T = TypeVar("T")

_RELOAD_SECONDS = 10
_AHEAD_SECONDS = 2.5
_NO_SOURCE = Verdict(
    "failed", "unknown-source", "Its source has left the configuration, so its site is unknown. Add it, and re-run."
)
_NO_FILE = Verdict("failed", "unreadable", "Its file is missing from the storage. Send it again.")

_log = logging.getLogger(__name__)


class Workers:
    """`progress` is called after each piece of work."""

    def __init__(
        self, config: Config, setup: Setup, store: Store, journal: Journal, progress: Callable[[], None]
    ) -> None:
        self.config, self.setup, self.store, self.journal, self.progress = config, setup, store, journal, progress
        self.reporter = Reporter(config, store, journal, setup.report)
        self.requests: SimpleQueue[tuple[Callable[[Worker], Any], Future[Any]]] = SimpleQueue()
        self.loops = [WorkerLoop(self) for _ in range(config.workers)]

    def wake(self) -> None:
        for loop in self.loops:
            loop.wake()

    def run(self, task: Callable[[Worker], T]) -> T:
        """Gives a task the next worker that is free, ahead of the queue. Raises `WorkerFailure` when none is."""
        outcome: Future[T] = Future()
        self.requests.put((task, outcome))
        self.wake()
        deadline = time.monotonic() + 2 * self.config.limits.measure_seconds
        while not outcome.done() and time.monotonic() < deadline and not all(loop.stopped for loop in self.loops):
            wait([outcome], POLL_SECONDS)
        if outcome.cancel():
            raise WorkerFailure("timeout", "No worker was free; try again.")
        return outcome.result()


class WorkerLoop(Loop):
    """One thread with one worker process."""

    def __init__(self, workers: Workers) -> None:
        super().__init__("measurer")
        self._workers, self._config, self._store, self._journal = (
            workers,
            workers.config,
            workers.store,
            workers.journal,
        )
        self._worker = Worker(
            workers.setup, self._config.limits.measure_seconds, self._journal.metrics.worker_restarted
        )
        self._had_room = True
        self._prepared: tuple[tuple[int, int] | None, Publication | None] = None, None
        self.first_load: Future[Loaded] = Future()
        self.problem: str | None = "the model is loading"

    def stop(self, deadline: float) -> None:
        super().stop(deadline if self.first_load.done() else 0)
        self._worker.close()

    def work(self) -> float | None:
        while not self.stopped:
            if not self._load():
                return _RELOAD_SECONDS
            answered = self._answer_request()
            if not (self._next(background=False) or self._next(background=True) or answered):
                if (due := publishing.next_due(self._store)) is None:
                    return None
                self._prepare_next()
                return min(max(due - time.time(), 0), POLL_SECONDS)
            self._workers.progress()
        return None

    def _load(self) -> bool:
        try:
            loaded = self._worker.load()
        except (ModelError, OSError) as error:
            self.problem = f"the model cannot be loaded: {error}"
            if not self.first_load.done():
                self.stopped = True
                self.first_load.set_exception(error)
            elif not self.stopped:
                _log.error("Films wait, because %s", self.problem)
            return False
        self.problem = None
        if not self.first_load.done():
            self.first_load.set_result(loaded)
        return True

    def _answer_request(self) -> bool:
        try:
            task, outcome = self._workers.requests.get_nowait()
        except Empty:
            return False
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(task(self._worker))
            except Exception as error:
                outcome.set_exception(error)
        return True

    def _next(self, *, background: bool) -> bool:
        """Reports one study, or else measures one film. False when there is neither."""
        # After a conflict the work is another node's, or is still due and its next turn sees what has changed.
        if self._has_room() and (lease := publishing.take(self._store, background=background)):
            with lease, suppress(Conflict):
                self._report(lease)
        elif taken := jobs.take(self._store, background=background):
            with taken[0], suppress(Conflict):
                self._measure(*taken)
        else:
            return False
        return True

    def _has_room(self) -> bool:
        """Results may take half of the reserve, since only their delivery lets waiting films be deleted."""
        room = self._store.storage.free_bytes() >= self._config.limits.free_megabytes * MEGABYTE / 2
        if self._had_room and not room:
            _log.error("No results are made, because the spool's disk is nearly full; make room on it")
        self._had_room = room
        return room

    def _measure(self, lease: Lease, job: Job) -> None:
        source, path = source_of(self._config, job.source, job.address), self._store.path(job.file)
        if source is None or path is None:
            return self._fail(lease, job, _NO_FILE if source else _NO_SOURCE)
        film, waited = FilmFile(path, None, source.trust_orientation, job.forced), max(0.0, time.time() - job.received)
        if set_aside := job.tries >= self._config.limits.tries:
            film = replace(film, failure=(job.reason_code or "crash", f"{job.reason} It was set aside."))
        try:
            measured = self._worker.stages.measure(film, filing.known_marks(self._store, job))
        except WorkerFailure as failure:
            if self.stopped:
                return None
            if set_aside:
                return self._fail(lease, job, Verdict("failed", job.reason_code, job.reason))
            _log.warning("Job %d, try %d of %d: %s", job.id, job.tries + 1, self._config.limits.tries, failure)
            return jobs.put_back(self._store, lease, job, Verdict("failed", failure.code, str(failure)))
        report, header, times = measured.film, measured.header, {"wait": waited} | measured.times
        if header is None or measured.short_header is None:
            return self._fail(lease, job, Verdict("failed", report.reason_code or "unreadable", report.reason))
        filed = replace(filing_of(header), study_uid=job.study_uid)
        if not (job.forced or set_aside) and (unwanted := why_unwanted(header, report, self._config.selection)):
            jobs.skip(self._store, lease, job, filed, unwanted, Timing.of(self._config))
            return self._journal.finished(job, unwanted)
        found = {"pixels": measured.pixels, "basis": measured.basis, "short_header": measured.short_header}
        copy = filing.Copy(film=report, filing=filed, taken=taken_at(header), times=times, **found)  # type: ignore[arg-type]
        routed = job.origin != "earlier" or job.rerun or self._config.follow_up.send_earlier
        filing.file_copy(self._store, lease, job, copy, Timing.of(self._config), routed=routed)
        self._journal.timed(times)
        self._journal.finished(job, Verdict(report.status, report.reason_code, report.reason), report.warnings)

    def _prepare_next(self) -> None:
        """An idle worker makes a study's results as its quiet time ends. They serve if nothing changes until then."""
        key = publishing.due_soon(self._store, _AHEAD_SECONDS)
        if key and key != self._prepared[0] and self._had_room and (seen := reading.snapshot(self._store, key[0])):
            self._prepared = key, None
            with suppress(Exception):  # Its own turn tries again, and counts the failure.
                self._prepared = (seen.study.id, seen.study.changes), self._workers.reporter.prepare(self._worker, seen)

    def _report(self, lease: Lease) -> None:
        if (seen := reading.snapshot(self._store, lease.subject)) is None:
            return publishing.rest(self._store, lease)
        try:
            reporter, (key, publication) = self._workers.reporter, self._prepared
            self._prepared = None, None
            if publication is None or key != (seen.study.id, seen.study.changes):
                publication = reporter.prepare(self._worker, seen)
            reporter.publish(lease, seen, publication)
        except (Conflict, ModelError, OSError):
            raise
        except Exception as error:  # One study must not hold up all others.
            if not self.stopped:
                _log.error(
                    "Study %d could not be reported", seen.study.id, exc_info=not isinstance(error, WorkerFailure)
                )
                publishing.fail(self._store, lease, seen, for_good=seen.study.tries >= self._config.limits.tries)

    def _fail(self, lease: Lease, job: Job, verdict: Verdict) -> None:
        jobs.fail(self._store, lease, job, verdict)
        self._journal.finished(job, verdict)
