"""The senders that the node has turned away, read from the audit record so that a restart keeps the list."""

import time
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from scolionode.config.schema import Config
from scolionode.store import audit
from scolionode.store.store import Store

_KEPT_SECONDS = 7 * 86400
_MOST, _MOST_LINES = 50, 5000
_CAUSES = {
    "calling-ae": "its AE title is not among the sources",
    "called-ae": "it called another AE title than the node's",
    "address": "that source may not send from this address",
    "tls": "the TLS handshake failed",
    "limit": "too many associations were open",
    "out-of-resources": "the node could not store its film",
}


@dataclass(frozen=True)
class Sender:
    calling: str
    """Empty where the handshake failed before it gave its AE title."""
    called: str
    address: str
    cause: str
    last: float = 0
    count: int = 0

    @property
    def why(self) -> str:
        return _CAUSES.get(self.cause, self.cause)

    @property
    def is_unknown(self) -> bool:
        """Whether it will be turned away again until somebody changes a setting."""
        return self.cause in ("calling-ae", "called-ae", "address")

    def miscalls(self, config: Config) -> bool:
        return (
            self.is_unknown and bool(self.called or self.cause == "called-ae") and self.called != config.listen.ae_title
        )

    def is_no_source(self, config: Config) -> bool:
        return self.is_unknown and not config.source(self.calling, self.address)


def senders(store: Store, config: Config) -> list[Sender]:
    """Those of the last week that still need a cure, the latest first.

    One is cured when the configuration would let it in, it has sent a film since, or an admin has dismissed it.
    """
    found: dict[Sender, Sender] = {}
    with store.reading() as db:
        for entry in audit.entries(db, "rejected", time.time() - _KEPT_SECONDS, _MOST_LINES):
            key = Sender(entry["source"] or "", entry.get("called") or "", entry["address"], entry["cause"])
            found[key] = replace(key, last=time_of(entry), count=found.pop(key, key).count + 1)
        left = [s for s in reversed(found.values()) if not s.is_unknown or s.miscalls(config) or s.is_no_source(config)]
        if not left:
            return []
        received, dismissed = (
            audit.entries(db, event, left[-1].last, _MOST_LINES) for event in ("received", "dismiss-sender")
        )
    came = {(entry["source"], entry["address"]): time_of(entry) for entry in received}
    came_from = {entry["address"]: time_of(entry) for entry in received}
    hidden = {(entry["source"], entry["source_address"]): time_of(entry) for entry in dismissed}

    def cured_at(sender: Sender) -> float:
        who = sender.calling, sender.address
        return max(hidden.get(who, 0), came_from.get(sender.address, 0) if sender.cause == "tls" else came.get(who, 0))

    return [each for each in left if cured_at(each) < each.last][:_MOST]


def time_of(entry: dict[str, Any]) -> float:
    """Of a line of the audit record."""
    return datetime.fromisoformat(entry["time"]).timestamp()
