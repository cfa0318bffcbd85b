"""The node's state at one moment. The status page and the gauges both show this."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric

from scolionode.monitoring.turned_away import Sender
from scolionode.service.node import Node
from scolionode.store import jobs, reading, sending
from scolionode.store.records import Alert, Backlog

VERSION = version("scolionode")
_LONG_WAIT_SECONDS = 600
_LITTLE_DISK_BYTES = 5 * 2**30
_DAY_SECONDS = 86400


@dataclass(frozen=True)
class Echo:
    """The last test of a destination."""

    at: float
    error: str | None


@dataclass(frozen=True)
class Health:
    problems: list[str]
    """Why the node cannot take films."""
    waiting: int
    oldest: float | None
    """When the film that has waited longest came."""
    backlogs: dict[str, Backlog]
    """Of every destination, and of each former one that still has results."""
    free_bytes: int
    alerts: Sequence[Alert] = ()

    @classmethod
    def of(cls, node: Node) -> "Health":
        backlogs = {destination.name: Backlog() for destination in node.config.destinations}
        for name, backlog in sending.backlogs(node.store).items():
            if name in backlogs or backlog.pending or backlog.rejected:
                backlogs[name] = backlog
        return cls(
            node.ready(),
            *jobs.waiting(node.store),
            backlogs,
            node.store.storage.free_bytes(),
            reading.alerts(node.store),
        )

    def concerns(self, echoes: Mapping[str, Echo], turned_away: Sequence[Sender]) -> list[str]:
        """What an admin should look at, though the node works."""
        found = []
        lately = [s for s in turned_away if _age(s.last) < (_DAY_SECONDS if s.is_unknown else _LONG_WAIT_SECONDS)]
        found += [f"{s.calling or 'A sender'} at {s.address} was turned away: {s.why}." for s in lately[:3]]
        if _age(self.oldest) > _LONG_WAIT_SECONDS:
            found.append(f"A film has waited {_age(self.oldest) / 60:.0f} minutes to be measured.")
        for name, backlog in self.backlogs.items():
            echo, delivered = echoes.get(name), backlog.last_delivered_at or 0
            failing = (backlog.last_error_at or 0) > delivered
            if backlog.pending and (failing or _age(backlog.oldest) > _LONG_WAIT_SECONDS):
                found.append(f"Results for {name} are not getting through.")
            elif echo and echo.error and echo.at > delivered:
                found.append(f"{name} did not answer the last Echo: {echo.error}.")
            elif not echo and not delivered:
                found.append(f"{name} has not been reached yet. Echo tests it.")
            if backlog.rejected:
                found.append(f"{name} has rejected results.")
        if self.free_bytes < _LITTLE_DISK_BYTES:
            found.append("The spool's disk is running low.")
        return found

    def collect(self) -> Iterator[Metric]:
        """As a Prometheus collector."""
        yield InfoMetricFamily("scolionode_build", "The running version.", {"version": VERSION})
        for name, description, value in (
            ("ready", "1 when the node can take films.", not self.problems),
            ("queue_films", "Films not yet measured.", self.waiting),
            ("queue_age_seconds", "How long the oldest of them has waited.", _age(self.oldest)),
            ("disk_free_bytes", "Free space on the spool's disk.", self.free_bytes),
            ("misfiled_studies", "Studies with an alert, as for results under a wrong patient.", len(self.alerts)),
        ):
            yield GaugeMetricFamily(f"scolionode_{name}", description, value)
        backlogs = self.backlogs.values()
        for name, description, values in (
            ("backlog_results", "Results not yet delivered.", [each.pending for each in backlogs]),
            (
                "backlog_age_seconds",
                "How long the oldest of them has waited.",
                [_age(each.oldest) for each in backlogs],
            ),
            ("rejected_results", "Results that wait for an admin's retry.", [each.rejected for each in backlogs]),
        ):
            family = GaugeMetricFamily(f"scolionode_{name}", description, labels=["destination"])
            for destination, each in zip(self.backlogs, values, strict=True):
                family.add_metric([destination], each)
            yield family


def _age(since: float | None) -> float:
    return 0 if since is None else max(0, time.time() - since)
