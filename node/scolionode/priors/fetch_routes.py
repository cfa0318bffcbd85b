"""Which PACS a fetch asks, and whose films they count as."""

from scolionode.config.fields import ConfigError
from scolionode.config.peers import Destination, Source
from scolionode.config.schema import Config


def choose_pacs(config: Config, name: str | None) -> Destination:
    """The named DICOM destination, or the only one. Raises `ConfigError`."""
    peers = [each for each in config.destinations if each.protocol == "dicom"]
    if not peers:
        raise ConfigError("fetch asks a DICOM destination, and the configuration has none; add the PACS as one")
    chosen = [each for each in peers if name in (None, each.name)]
    if len(chosen) != 1:
        raise ConfigError(f"say which PACS to ask with --pacs: {', '.join(each.name for each in peers)}")
    return chosen[0]


def source_of(config: Config, pacs: Destination, ae_title: str | None) -> Source:
    """The source that films pulled by C-GET count as, which decides where their results go. Raises `ConfigError`.

    Only one that sends to this PACS can be it, so that a fetch never carries one site's patients to another.
    """
    senders = [source for source in config.sources if pacs in config.destinations_of(source)]
    chosen = [source for source in senders if source.ae_title == (ae_title or pacs.ae_title)]
    if not chosen and not ae_title:
        chosen = senders
    if len({(source.send_to, source.trust_orientation) for source in chosen}) != 1:
        titles = ", ".join(source.ae_title for source in senders) or f"none sends to {pacs.name}, so add one"
        raise ConfigError(f"say which source these films count as with --source: {titles}")
    return chosen[0]
