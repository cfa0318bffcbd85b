"""The node's state at one moment. The status page and the gauges both show this."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric

from scolionode.dicom.identity import VERSION
from scolionode.monitoring.turned_away import Sender, time_of
from scolionode.service.node import Node
from scolionode.store import audit, jobs, reading, sending
from scolionode.store.records import Alert, Backlog
from scolionode.store.store import Store

_LONG_WAIT_SECONDS = 600
_LITTLE_DISK_BYTES = 5 * 2**30
_DAY_SECONDS = 86400
_ALARM_SECONDS = {"limit": _LONG_WAIT_SECONDS, "tls": _LONG_WAIT_SECONDS, "out-of-resources": 0}
"""How long a sender that was turned away is a concern, where that is not a day. A full disk is one while it lasts."""
_MOST_ECHOES = 200


@dataclass(frozen=True)
class Echo:
    """The last test of a destination."""

    at: float
    answered: bool


def echoes(store: Store) -> dict[str, Echo]:
    """By destination, from the audit record, so that every node and every start shows the same."""
    with store.reading() as db:
        entries = audit.entries(db, "echo", 0, _MOST_ECHOES)
    return {entry["destination"]: Echo(time_of(entry), entry["answered"]) for entry in entries}


@dataclass(frozen=True)
class Health:
    problems: list[str]
    """Why the node cannot take films."""
    waiting: int
    oldest: float | None
    """When the film that has waited longest came."""
    backlogs: dict[str, Backlog]
    """Of every destination, and of each former one that still has results."""
    free_bytes: int | None
    """None while the storage is away."""
    alerts: Sequence[Alert] = ()
    former: Collection[str] = ()
    """The destinations that have left the configuration."""

    @classmethod
    def of(cls, node: Node) -> "Health":
        """Raises `StoreError` while the database is away."""
        backlogs = {destination.name: Backlog() for destination in node.config.destinations}
        for name, backlog in sending.backlogs(node.store).items():
            if name in backlogs or backlog.pending or backlog.rejected:
                backlogs[name] = backlog
        try:
            free_bytes = node.store.storage.free_bytes()
        except OSError:
            free_bytes = None
        former = [name for name in backlogs if not node.config.destination(name)]
        return cls(node.ready(), *jobs.waiting(node.store), backlogs, free_bytes, reading.alerts(node.store), former)

    def concerns(self, echoes: Mapping[str, Echo], turned_away: Sequence[Sender]) -> list[str]:
        """What is wrong now, though the node works. What has been cured, or has not been tried yet, is no concern."""
        lately = [
            sender for sender in turned_away if _age(sender.last) < _ALARM_SECONDS.get(sender.cause, _DAY_SECONDS)
        ]
        found = [f"{s.calling or 'A sender'} at {s.address} was turned away: {s.why}." for s in lately[:3]]
        if _age(self.oldest) > _LONG_WAIT_SECONDS:
            found.append(f"A film has waited {_age(self.oldest) / 60:.0f} minutes to be measured.")
        for name, backlog in self.backlogs.items():
            if name in self.former:
                found.append(
                    f"Results wait for {name}, which has left the configuration. Put it back, or discard them."
                )
                continue
            echo, delivered = echoes.get(name), backlog.last_delivered_at or 0
            failing = (backlog.last_error_at or 0) > delivered
            if backlog.pending and (failing or _age(backlog.oldest) > _LONG_WAIT_SECONDS):
                found.append(f"Results for {name} are not getting through.")
            elif echo and not echo.answered and echo.at > delivered:
                found.append(f"{name} did not answer the last Echo.")
            if backlog.rejected:
                found.append(f"{name} has rejected results.")
        if self.free_bytes is not None and self.free_bytes < _LITTLE_DISK_BYTES and not self.problems:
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
            if value is not None:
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
