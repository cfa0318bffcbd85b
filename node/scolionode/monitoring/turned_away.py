"""The senders that the node has turned away, read from the audit record so that a restart keeps the list."""

import json
import time
from dataclasses import dataclass, replace
from datetime import datetime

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
    "out-of-resources": "the spool could not take its film",
}


@dataclass(frozen=True)
class Sender:
    calling: str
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

    def cure(self, config: Config) -> tuple[str, str]:
        """What to do, and the lines for the node's YAML file. Both are empty when the node would now let it in."""
        if not self.is_unknown:
            return {
                "tls": "Turn on TLS in the sender, and give each side a certificate that the other trusts.",
                "limit": "Raise limits.associations.",
            }.get(self.cause, "Make room on the spool's disk."), ""
        steps, lines = [], ""
        if (self.called or self.cause == "called-ae") and self.called != config.listen.ae_title:
            steps.append(f"Have the sender call {config.listen.ae_title}.")
        if not config.source(self.calling, self.address):
            steps.append("If you know this sender, add these lines under sources and restart the node.")
            lines = f"- ae_title: {json.dumps(self.calling)}\n  addresses: [{json.dumps(self.address)}]"
        return " ".join(steps), lines


def senders(store: Store, config: Config) -> list[Sender]:
    """Those of the last week that still need a cure, the latest first."""
    with store.reading() as db:
        entries = audit.entries(db, "rejected", time.time() - _KEPT_SECONDS, _MOST_LINES)
    found: dict[Sender, Sender] = {}
    for entry in entries:
        key = Sender(entry["source"] or "", entry.get("called") or "", entry["address"], entry["cause"])
        count = found.pop(key, key).count + 1
        found[key] = replace(key, last=datetime.fromisoformat(entry["time"]).timestamp(), count=count)
    return [each for each in reversed(found.values()) if each.cure(config)[0]][:_MOST]
