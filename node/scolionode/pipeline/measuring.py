"""Takes films from the spool, has a worker process measure them, and stores the results."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue

from scolio.errors import ModelError
from scolio.image.header import read_header
from scolio.measurements.assessment import Assessment
from scolio.measurements.film_assessment import assessment_of
from scolionode.config.peers import Destination, Source
from scolionode.config.schema import Config
from scolionode.dicom.identity import Kind
from scolionode.pipeline.journal import Journal
from scolionode.pipeline.loop import Loop
from scolionode.pipeline.priors.search import Pending, PriorSearch
from scolionode.pipeline.studies import report_study
from scolionode.pipeline.tasks import Film, Loaded, Setup, Study, Wanted
from scolionode.pipeline.worker import Worker, WorkerFailure
from scolionode.spool import Job, Spool
from scolionode.spool.records import Verdict

_RELOAD_SECONDS = 10
_NO_SOURCE = Verdict(
    "failed", "unknown-source", "Its source has left the configuration, so its site is unknown. Add it, and re-run."
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Upload:
    """A file that is measured and drawn, with nothing stored or sent."""

    path: Path
    outcome: Future[tuple[Assessment, bytes]] = field(default_factory=Future)


def unanswered(code: str, reason: str) -> tuple[Assessment, bytes]:
    return Assessment(model_version="", status="failed", reason=reason, reason_code=code), b""


@dataclass(frozen=True)
class Workshop:
    """What the measuring threads share."""

    config: Config
    spool: Spool
    journal: Journal
    priors: PriorSearch
    uploads: SimpleQueue[Upload]
    finished: Callable[[], None]


class Measurer(Loop):
    """One thread with one worker process."""

    def __init__(self, shop: Workshop) -> None:
        super().__init__("measurer")
        self._shop, self._config, self._spool = shop, shop.config, shop.spool
        config = shop.config
        setup = Setup(config.model, config.runtime, config.threads, config.listen.ae_title, None, config.logging)
        self._worker = Worker(setup, config.limits.measure_seconds, shop.journal.metrics.worker_restarted)
        self._job: Job | None = None
        self.first_load: Future[Loaded] = Future()
        self.problem: str | None = "the model is loading"

    def stop(self, deadline: float) -> None:
        super().stop(deadline if self.first_load.done() else 0)
        self._worker.close()

    def work(self) -> float | None:
        while not self.stopped:
            if not (worker := self._ready_worker()):
                return _RELOAD_SECONDS
            uploaded = self._serve_upload(worker)
            if not worker.alive:
                continue
            # A job that the spool could not store the results of stays here, and is done again.
            self._job = self._job or self._spool.take()
            if self._job:
                self._process(worker, self._job)
                self._job = None
                self._shop.finished()
            elif not uploaded:
                break
        return None

    def _ready_worker(self) -> Worker | None:
        try:
            loaded = self._worker.load()
        except (ModelError, OSError) as error:
            self.problem = f"the model cannot be loaded: {error}"
            if not self.first_load.done():
                self.stopped = True
                self.first_load.set_exception(error)
            elif not self.stopped:
                _log.error("Films wait, because %s", self.problem)
            return None
        self.problem = None
        if not self.first_load.done():
            self.first_load.set_result(loaded)
        return self._worker

    def _serve_upload(self, worker: Worker) -> bool:
        try:
            upload = self._shop.uploads.get_nowait()
        except Empty:
            return False
        if upload.outcome.set_running_or_notify_cancel():
            outcome = report_study(worker, Study((Film(upload.path),), wanted=Wanted(picture=True)))
            upload.outcome.set_result((assessment_of(outcome.report.films[0]), outcome.picture))
        return True

    def _process(self, worker: Worker, job: Job) -> None:
        source = self._source(job)
        if source is None:
            return self._end_without_results(job, _NO_SOURCE)
        set_aside = job.tries >= self._config.limits.tries
        try:
            self._measure(worker, job, source, set_aside)
        except WorkerFailure as failure:
            if self.stopped:
                return
            if set_aside:
                return self._end_without_results(job, Verdict("failed", job.reason_code, job.reason))
            _log.warning("Job %d, try %d of %d: %s", job.id, job.tries + 1, self._config.limits.tries, failure)
            self._spool.put_back(job, Verdict("failed", failure.code, str(failure)))

    def _source(self, job: Job) -> Source | None:
        """A source that was renamed while its films waited needs no routing, as long as there is one site."""
        sources = self._config.sources
        if source := self._config.source(job.source, job.address):
            return source
        if any(each.send_to for each in sources):
            return None
        return Source(ae_title=job.source, trust_orientation=all(each.trust_orientation for each in sources))

    def _measure(self, worker: Worker, job: Job, source: Source, set_aside: bool) -> None:
        film = self._spool.files.film(job.id)
        destinations = self._config.destinations_of(source)
        times = {"wait": max(0.0, time.time() - job.received)}
        search = Pending() if set_aside else self._search(film, destinations)
        failure = (job.reason_code or "crash", f"{job.reason} It was set aside.") if set_aside else None
        films = [Film(film, None, source.trust_orientation, failure=failure)]
        assessed = worker.stages.measure(films[0])
        assessment, waiting = assessment_of(assessed.film), time.perf_counter()
        measured = assessment.status == "measured"
        priors, building = (search if measured else Pending()).wait(), time.perf_counter()
        routes = {each.name: each.results for each in destinations if measured or each.refusals}
        # The status page shows the capture, wherever it goes.
        wanted: set[Kind] = {"capture", *(kind for kinds in routes.values() for kind in kinds)}
        report = worker.stages.compose(films, [assessed.film], priors.reports)
        built = worker.stages.render(report, films, Wanted(tuple(wanted), predecessor=self._spool.predecessor(job)))
        if built.problem:
            raise WorkerFailure("error", "The results could not be made.")
        times |= assessed.times | {"priors": building - waiting, "results": time.perf_counter() - building}
        verdict = Verdict(assessment.status, assessment.reason_code, assessment.reason)
        note = priors.problem and f"Earlier reports may have been missed: {priors.problem}."
        self._spool.finish(
            job, verdict, assessment=assessment, results=built.results, routes=routes, times=times, note=note
        )
        self._shop.journal.finished(job, verdict, assessment, times)

    def _search(self, film: Path, destinations: tuple[Destination, ...]) -> Pending:
        if self._config.follow_up.enabled:
            try:
                return self._shop.priors.start(read_header(film), (each.name for each in destinations))
            except Exception:  # A header that cannot be parsed must not hold up the queue.
                _log.exception("The search for priors could not start")
                return Pending(problem="the film's header could not be read")
        return Pending()

    def _end_without_results(self, job: Job, verdict: Verdict) -> None:
        self._spool.finish(job, verdict)
        self._shop.journal.finished(job, verdict, None, {})
