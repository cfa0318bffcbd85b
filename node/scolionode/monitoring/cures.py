"""What an admin can do about a sender that was turned away."""

import json
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_address

from pydantic import ValidationError

from scolionode.config.peers import Source
from scolionode.config.schema import Config
from scolionode.monitoring.turned_away import Sender

_STEPS = {
    "tls": "Turn on TLS in the sender, and give each side a certificate that the other trusts.",
    "limit": "Raise limits.associations.",
    "out-of-resources": "Once the node is ready, have the sender send its films again.",
}


@dataclass(frozen=True)
class SourceLines:
    """An entry of `sources`, indented as in the file that `init` writes."""

    text: str
    send_to: tuple[str, ...]
    """The destinations that would get the sender's results. Empty where the node has one site."""


@dataclass(frozen=True)
class Cure:
    steps: str
    choices: tuple[SourceLines, ...] = ()
    """One for each site that the sender may belong to."""


def cure(sender: Sender, config: Config) -> Cure:
    if not sender.is_unknown:
        return Cure(_STEPS.get(sender.cause, ""))
    call = f"Have the sender call {config.listen.ae_title}. " * sender.miscalls(config)
    if not sender.is_no_source(config):
        return Cure(call.strip())
    try:
        new = Source(ae_title=sender.calling, addresses=(_plain(sender.address),))
    except ValidationError:
        return Cure(f"{call}Give the sender a valid AE title of its own.")
    paste = "If you know this sender, paste these lines right below “sources:” in the YAML file, and restart the node."
    return Cure(call + paste, _choices(new, config))


def _choices(new: Source, config: Config) -> tuple[SourceLines, ...]:
    """The new entry takes after a known one. Without `send_to`, one site's results would reach all the others."""
    namesakes = [each for each in config.sources if each.ae_title == new.ae_title]
    sites: dict[str, list[Source]] = {}
    for source in namesakes or config.sources:
        sites.setdefault(source.site, []).append(source)
    choices, has_sites = [], any(each.send_to for each in config.sources)
    for peers in sites.values():
        keys: dict[str, object] = {"ae_title": new.ae_title, "addresses": [new.addresses[0].partition("/")[0]]}
        keys |= {"send_to": peers[0].send_to} if peers[0].send_to else {}
        keys |= {} if all(each.trust_orientation for each in peers) else {"trust_orientation": False}
        lines = "\n    ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())
        names = tuple(each.name for each in config.destinations_of(peers[0])) if has_sites else ()
        choices.append(SourceLines(f"  - {lines}\n", names))
    return tuple(choices)


def _plain(address: str) -> str:
    """As `Source.allows` compares it. A node that listens on IPv6 sees an IPv4 sender as ::ffff:10.0.0.5."""
    peer = ip_address(address.partition("%")[0])
    return str((isinstance(peer, IPv6Address) and peer.ipv4_mapped) or peer)
