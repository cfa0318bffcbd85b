"""Keeps one worker busy: with what a person waits for, then with studies that are due, then with films."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from queue import Empty, SimpleQueue
from typing import Any

from scolio.errors import ModelError
from scolio.measurements.film import FilmReport
from scolionode.config.schema import MEGABYTE, Config
from scolionode.dicom.verdict import Verdict
from scolionode.engine.journal import Journal
from scolionode.engine.tasks import Loaded, Setup
from scolionode.engine.worker import Worker, WorkerFailure
from scolionode.service.loop import Loop
from scolionode.service.reporting import Reporter
from scolionode.store import Conflict, Job, Spool, Study
from scolionode.store.revisions import Closing

_RELOAD_SECONDS, _ROOM_SECONDS = 10, 2
_LONGEST_SLEEP = 60
"""The clock can be set while the thread sleeps."""
_NO_SOURCE = Verdict(
    "failed", "unknown-source", "Its source has left the configuration, so its site is unknown. Add it, and re-run."
)
_LATERAL = "It is a lateral film, which is measured only as part of a whole study."

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Errand:
    """Work for a person who waits at the page."""

    run: Callable[[Worker], Any]
    outcome: Future[Any] = field(default_factory=Future)


@dataclass(frozen=True)
class Workshop:
    """What the measuring threads share."""

    config: Config
    setup: Setup
    spool: Spool
    journal: Journal
    reporter: Reporter
    errands: SimpleQueue[Errand]
    finished: Callable[[], None]


class Measurer(Loop):
    """One thread with one worker process."""

    def __init__(self, shop: Workshop) -> None:
        super().__init__("measurer")
        self._shop, self._config, self._spool, self._reporter = shop, shop.config, shop.spool, shop.reporter
        self._worker = Worker(shop.setup, shop.config.limits.measure_seconds, shop.journal.metrics.worker_restarted)
        self._job: Job | None = None
        self._had_room = True
        self.first_load: Future[Loaded] = Future()
        self.problem: str | None = "the model is loading"

    def stop(self, deadline: float) -> None:
        super().stop(deadline if self.first_load.done() else 0)
        self._worker.close()

    def work(self) -> float | None:
        while not self.stopped:
            if not self._load():
                return _RELOAD_SECONDS
            errand = self._run_errand()
            if not (self._next(background=False) or self._next(background=True) or errand):
                due = self._spool.next_due()
                return due and min(max(due - time.time(), 0 if self._had_room else _ROOM_SECONDS), _LONGEST_SLEEP)
            self._shop.finished()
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

    def _run_errand(self) -> bool:
        try:
            errand = self._shop.errands.get_nowait()
        except Empty:
            return False
        if errand.outcome.set_running_or_notify_cancel():
            try:
                errand.outcome.set_result(errand.run(self._worker))
            except Exception as error:
                errand.outcome.set_exception(error)
        return True

    def _next(self, *, background: bool) -> bool:
        """Reports one study, or else measures one film. False when there is neither."""
        with self._spool.due_study(background=background) as study:
            if study and self._has_room():
                self._report(study)
                return True
        # A job whose outcome the spool could not store stays here, and is done again.
        self._job = self._job or self._spool.take(self._config.studies, background=background)
        if self._job is None:
            return False
        self._measure(self._job)
        self._job = None
        return True

    def _has_room(self) -> bool:
        """Results may take half of the reserve, since only their delivery lets waiting films be deleted."""
        room = self._spool.free_bytes() >= self._config.limits.free_megabytes * MEGABYTE / 2
        if self._had_room and not room:
            _log.error("No results are made, because the spool's disk is nearly full; make room on it")
        self._had_room = room
        return room

    def _measure(self, job: Job) -> None:
        if self._reporter.source(job) is None:
            return self._fail(job, _NO_SOURCE)
        film, study = self._reporter.film(job), self._spool.study(job.study or 0)
        alone, times = bool(study and study.instance_uid), {"wait": max(0.0, time.time() - job.received)}
        if self._is_set_aside(job):
            film = replace(film, failure=(job.reason_code or "crash", f"{job.reason} It was set aside."))
        try:
            measured = self._worker.stages.measure(film)
        except WorkerFailure as failure:
            return self._count_against([job], failure)
        report, times = measured.film, times | measured.times
        if alone and report.view == "lateral" and not job.anyway:
            report = FilmReport(uid=report.uid, status="skipped", reason_code="lateral", reason=_LATERAL)
        self._spool.measured(job, report, measured.short_header, measured.pixels, times)
        verdict = Verdict(report.status, report.reason_code, report.reason)
        self._shop.journal.finished(job, verdict, report.warnings, times)

    def _report(self, study: Study) -> None:
        jobs = [job for job in self._spool.films(study.id) if job.model_film and job.model_film.status != "skipped"]
        if not jobs:
            return self._spool.pass_over(study, Closing(gathering=self._config.studies))
        if self._reporter.source(jobs[-1]) is None:
            return self._fail(jobs[-1], _NO_SOURCE)
        try:
            self._reporter.report(self._worker, study, jobs)
        except Conflict:
            pass  # It is still due, and its next turn sees what has changed.
        except WorkerFailure as failure:
            self._count_against(jobs, failure)
        except (ModelError, OSError):
            raise
        except Exception:  # One study must not hold up all others.
            _log.exception("Study %d could not be reported", study.id)
            self._count_against(jobs, WorkerFailure("error", "The node met an unexpected error on this film."))

    def _count_against(self, jobs: list[Job], failure: WorkerFailure) -> None:
        """The films are measured again, then reported as set aside, and if even that fails they get no results."""
        if self.stopped:
            return
        again = [job for job in jobs if job.has_film and not self._is_set_aside(job)]
        for job in again:
            _log.warning("Job %d, try %d of %d: %s", job.id, job.tries + 1, self._config.limits.tries, failure)
            self._spool.put_back(job, Verdict("failed", failure.code, str(failure)))
        for job in () if again else jobs:
            self._fail(job, Verdict("failed", job.reason_code or failure.code, job.reason or str(failure)))

    def _is_set_aside(self, job: Job) -> bool:
        return job.tries >= self._config.limits.tries

    def _fail(self, job: Job, verdict: Verdict) -> None:
        self._spool.fail(job, verdict)
        self._shop.journal.finished(job, verdict, (), {})
