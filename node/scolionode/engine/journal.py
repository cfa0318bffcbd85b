"""Tells the log, the metrics and the audit record what has happened. None of them gets a patient's name or ID."""

import logging
from collections.abc import Mapping, Sequence

from scolio.measurements.anatomy import FilmWarning
from scolio.report.study import StudyReport
from scolionode.config.schema import Config
from scolionode.dicom.verdict import Verdict
from scolionode.engine.metrics import Metrics
from scolionode.store import Alert, Delivery, Job, Study
from scolionode.store.audit import Audit
from scolionode.transport.peers import Rejection

_log = logging.getLogger(__name__)


class Journal:
    def __init__(self, config: Config) -> None:
        self.metrics = Metrics(destination.name for destination in config.destinations)
        self.audit = Audit(config.spool)

    def rejected(self, rejection: Rejection) -> None:
        self.metrics.rejected(rejection.cause)
        who = {"source": rejection.calling, "called": rejection.called, "address": rejection.address}
        self.audit.record("rejected", **who, cause=rejection.cause)

    def received(self, job: Job, *, accepted: bool) -> None:
        self.metrics.received(job.source, "stored" if accepted else "refused")
        self.metrics.stage("receive", job.times["receive"])
        who = {"source": job.source, "address": job.address}
        self.audit.record("received", job=job.id, **who, study_uid=job.study_uid, instance_uid=job.sop_instance_uid)
        if job.instances > 1:
            return self.metrics.finished(job.state, job.reason_code, (), job.unit)
        _log.info("Job %d: received from %s at %s", job.id, job.source, job.address)
        if job.finished:
            self.finished(job, Verdict(job.state, job.reason_code, job.reason), (), {})

    def turned_away(self, source: str, address: str, reason: str) -> None:
        """For an instance that left no job, since the spool could not take one."""
        self.metrics.received(source, "refused")
        self.audit.record("rejected", source=source, address=address, cause="out-of-resources")
        _log.error("Refused an instance from %s at %s: %s", source, address, reason)

    def finished(self, job: Job, verdict: Verdict, warnings: Sequence[FilmWarning], times: Mapping[str, float]) -> None:
        self.metrics.finished(verdict.state, verdict.reason_code, [each.code for each in warnings], job.unit)
        for stage, seconds in times.items():
            self.metrics.stage(stage, seconds)
        self.audit.record("finished", job=job.id, status=verdict.state, reason_code=verdict.reason_code)
        level = logging.WARNING if verdict.state == "failed" else logging.INFO
        _log.log(level, "Job %d: %s", job.id, ". ".join(filter(None, [verdict.state, verdict.reason])))

    def reported(self, study: Study, report: StudyReport, jobs: Sequence[Job], times: Mapping[str, float]) -> None:
        for stage, seconds in times.items():
            self.metrics.stage(stage, seconds)
        if report.revision > study.revision:
            numbers, author = [job.id for job in jobs], report.author.kind
            self.audit.record("reported", study=study.id, revision=report.revision, jobs=numbers, author=author)
            _log.info("Study %d: revision %d by a %s, of jobs %s", study.id, report.revision, author, numbers)

    def misfiled(self, alert: Alert) -> None:
        self.audit.record("misfiled", study=alert.study, job=alert.job)
        _log.error("%s Then run 'scolionode jobs dismiss %d'.", alert.text, alert.job)

    def delivered(self, delivery: Delivery, seconds: float) -> None:
        self.metrics.sent(delivery.destination, "delivered")
        self.metrics.stage("send", seconds)
        self._record("delivered", delivery)
        _log.info("Job %d: %s delivered to %s", delivery.job, delivery.kind, delivery.destination)

    def undelivered(self, delivery: Delivery, error: str, *, for_good: bool) -> None:
        self.metrics.sent(delivery.destination, "refused" if for_good else "retry")
        if for_good:
            self._record("undeliverable", delivery)
        outlook = f"'scolionode jobs retry {delivery.job}' sends it again" if for_good else "it will be sent again"
        _log.warning(
            "Job %d: %s did not take the %s: %s; %s", delivery.job, delivery.destination, delivery.kind, error, outlook
        )

    def _record(self, event: str, delivery: Delivery) -> None:
        what = {"kind": delivery.kind, "instance_uid": delivery.result.sop_instance_uid}
        self.audit.record(event, job=delivery.job, destination=delivery.destination, **what)
