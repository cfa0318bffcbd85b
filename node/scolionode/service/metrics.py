"""Prometheus counters and histograms of what has happened since the node started."""

import threading
from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics

MAX_UNITS = 50
"""A unit's name comes from a header, so their number needs a bound. Later ones count as `other`."""
_STATUSES = ("measured", "refused", "skipped", "failed")
_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 300, 1800)


class Metrics:
    def __init__(self, destinations: Iterable[str]) -> None:
        disable_created_metrics()
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._received = self._counter("instances_received", "Instances offered by C-STORE.", "source", "outcome")
        self._rejected = self._counter("associations_rejected", "Associations turned away.", "cause")
        self._films = self._counter("films", "Films finished.", "status")
        self._reasons = self._counter("films_not_measured", "Why films were not measured.", "status", "reason")
        self._warnings = self._counter("warnings", "Warnings on measured films.", "code")
        self._by_unit = self._counter("unit_films", "Films examined, by X-ray unit.", "unit", "outcome")
        self._sent = self._counter("deliveries", "Tries to deliver a result.", "destination", "outcome")
        self._restarts = self._counter("worker_restarts", "Worker processes replaced after a crash or a hang.")
        self._stages = Histogram(
            "scolionode_stage_seconds", "Time in each stage.", ["stage"], buckets=_SECONDS, registry=self.registry
        )
        self.syslog_lines = Gauge("scolionode_syslog_lines", "Audit lines not yet sent.", registry=self.registry)
        self._units: set[str] = set()
        self._lock = threading.Lock()
        # increase() misses the first event of a series that did not start at zero.
        for status in _STATUSES:
            self._films.labels(status)
        for destination in destinations:
            for outcome in ("delivered", "retry", "refused"):
                self._sent.labels(destination, outcome)

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"scolionode_{name}", description, labels, registry=self.registry)

    def received(self, source: str, outcome: str) -> None:
        """`outcome` is stored or refused."""
        self._received.labels(source, outcome).inc()

    def rejected(self, cause: str) -> None:
        """`cause` is a code of ours, never a peer's text."""
        self._rejected.labels(cause).inc()

    def finished(self, status: str, reason_code: str | None, warning_codes: Iterable[str], unit: str) -> None:
        codes = set(warning_codes)
        self._films.labels(status).inc()
        if status != "measured":
            self._reasons.labels(status, reason_code or "unknown").inc()
        for code in codes:
            self._warnings.labels(code).inc()
        if status != "skipped":
            outcome = status if status != "measured" else "warned" if codes else "clean"
            # All of a unit's series at once, so that a share of nothing reads 0 and is not missing.
            for each in ("clean", "warned", "refused", "failed"):
                self._by_unit.labels(self._bounded(unit), each).inc(each == outcome)

    def stage(self, name: str, seconds: float) -> None:
        self._stages.labels(name).observe(seconds)

    def sent(self, destination: str, outcome: str) -> None:
        """`outcome` is delivered, retry or refused."""
        self._sent.labels(destination, outcome).inc()

    def worker_restarted(self) -> None:
        self._restarts.inc()

    def _bounded(self, unit: str) -> str:
        with self._lock:
            if len(self._units) < MAX_UNITS:
                self._units.add(unit)
            return unit if unit in self._units else "other"
