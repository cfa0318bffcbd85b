"""The node's state at one moment. The status page and the gauges both show this."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric

from scolionode.spool import Backlog

if TYPE_CHECKING:
    from scolionode.pipeline.node import Node

VERSION = version("scolionode")
_LONG_WAIT_SECONDS = 600
_LITTLE_DISK_BYTES = 5 * 2**30
_REJECTIONS = {
    "calling-ae": "its AE title is not among the sources",
    "called-ae": "it called another AE title than the node's",
    "address": "that source may not send from this address",
    "tls": "the TLS handshake failed",
    "limit": "too many associations were open",
    "out-of-resources": "the spool could not take its film",
}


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
    rejection: dict[str, Any] | None
    """The audit entry of the last sender that was turned away."""

    @classmethod
    def of(cls, node: "Node") -> "Health":
        backlogs = {destination.name: Backlog() for destination in node.config.destinations}
        for name, backlog in node.spool.backlogs().items():
            if name in backlogs or backlog.pending or backlog.rejected:
                backlogs[name] = backlog
        rejection = node.audit.latest.get("rejected")
        return cls(node.ready(), *node.spool.waiting(), backlogs, node.spool.free_bytes(), rejection)

    def concerns(self) -> list[str]:
        """What an admin should look at, though the node works."""
        found = []
        if (last := self.rejection) and _age(datetime.fromisoformat(last["time"]).timestamp()) < _LONG_WAIT_SECONDS:
            cause = _REJECTIONS.get(last["cause"], last["cause"])
            found.append(f"{last['source'] or 'A sender'} at {last['address']} was turned away: {cause}.")
        if _age(self.oldest) > _LONG_WAIT_SECONDS:
            found.append(f"A film has waited {_age(self.oldest) / 60:.0f} minutes to be measured.")
        for name, backlog in self.backlogs.items():
            failing = (backlog.last_error_at or 0) > (backlog.last_delivered_at or 0)
            if backlog.pending and (failing or _age(backlog.oldest) > _LONG_WAIT_SECONDS):
                found.append(f"Results for {name} are not getting through.")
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
