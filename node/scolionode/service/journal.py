"""Tells the log and the metrics what has happened. Neither gets a patient's name or ID."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from scolio.measurements.anatomy import FilmWarning
from scolio.report.study import StudyReport
from scolionode.config.schema import Config
from scolionode.dicom.verdict import Verdict
from scolionode.service.metrics import Metrics
from scolionode.store.records import Alert, Delivery, Job, Snapshot
from scolionode.store.store import Store
from scolionode.transport.peers import Rejection

_log = logging.getLogger(__name__)


class Journal:
    """`arrived` is called after each instance."""

    def __init__(self, config: Config, store: Store, arrived: Callable[[], None] = lambda: None) -> None:
        self.metrics = Metrics(destination.name for destination in config.destinations)
        self._store, self._arrived = store, arrived

    def rejected(self, rejection: Rejection) -> None:
        self.metrics.rejected(rejection.cause)
        self._audit_rejection(
            source=rejection.calling, called=rejection.called, address=rejection.address, cause=rejection.cause
        )

    def received(self, job: Job, *, accepted: bool) -> None:
        self._arrived()
        self.metrics.received(job.source, "stored" if accepted else "refused")
        self.metrics.stage("receive", job.times["receive"])
        if job.instances > 1:
            return self.metrics.finished(job.state, job.reason_code, (), job.unit)
        _log.info("Job %d: received from %s at %s", job.id, job.source, job.address)
        if job.finished:
            self.finished(job, Verdict(job.state, job.reason_code, job.reason))

    def turned_away(self, source: str, address: str, reason: str) -> None:
        """For an instance that left no job, since the store could not take one."""
        self.metrics.received(source, "refused")
        _log.error("Refused an instance from %s at %s: %s", source, address, reason)
        self._audit_rejection(source=source, address=address, cause="out-of-resources")

    def finished(self, job: Job, verdict: Verdict, warnings: Sequence[FilmWarning] = ()) -> None:
        self.metrics.finished(verdict.state, verdict.reason_code, [each.code for each in warnings], job.unit)
        level = logging.WARNING if verdict.state == "failed" else logging.INFO
        _log.log(level, "Job %d: %s", job.id, ". ".join(filter(None, [verdict.state, verdict.reason])))

    def timed(self, times: Mapping[str, float]) -> None:
        for stage, seconds in times.items():
            self.metrics.stage(stage, seconds)

    def reported(self, seen: Snapshot, report: StudyReport, note: str | None = None) -> None:
        jobs = sorted(film.job for film in seen.films)
        _log.info("Study %d: revision %d by a %s, of jobs %s", seen.study.id, report.revision, report.author.kind, jobs)
        if note:
            _log.warning("Study %d: %s", seen.study.id, note)

    def alerted(self, alert: Alert) -> None:
        _log.error("%s Then run 'scolionode jobs dismiss %d'.", alert.text, alert.job)

    def delivered(self, delivery: Delivery, job: int | None, seconds: float) -> None:
        self.metrics.sent(delivery.destination, "delivered")
        self.metrics.stage("send", seconds)
        _log.info("Job %s: %s delivered to %s", job, delivery.kind, delivery.destination)

    def undelivered(self, delivery: Delivery, job: int | None, error: str, *, for_good: bool) -> None:
        self.metrics.sent(delivery.destination, "refused" if for_good else "retry")
        outlook = f"'scolionode jobs retry {job}' sends it again" if for_good else "it will be sent again"
        _log.warning("Job %s: %s did not take the %s: %s; %s", job, delivery.destination, delivery.kind, error, outlook)

    def _audit_rejection(self, **fields: object) -> None:
        with suppress(OSError):  # The sender is turned away all the same, and the log has it.
            self._store.audit("rejected", **fields)
