"""Who may have an association, and what may be sent on it."""

from pydicom.uid import UID
from pynetdicom.presentation import AllStoragePresentationContexts

from scolionode.config.schema import Config
from scolionode.transport.peers import Caller, Rejection

_STORAGE_CLASSES = frozenset(context.abstract_syntax for context in AllStoragePresentationContexts)
_STORAGE_ROOT = "1.2.840.10008.5.1.4.1.1."


def identify(config: Config, calling: str, called: str, address: str) -> Caller | Rejection:
    source, who = config.source(calling, address), (calling, called, address)
    if not calling:
        return Rejection(*who, "calling-ae", "its calling AE title is blank")
    if source is None and any(calling == known.ae_title for known in config.sources):
        return Rejection(*who, "address", f"its address is not among the addresses of the source {calling!r}")
    if source is None:
        return Rejection(*who, "calling-ae", f"its calling AE title {calling!a} is not among the sources")
    if called != config.listen.ae_title:
        return Rejection(*who, "called-ae", f"it called AE title {called!a}, not {config.listen.ae_title!r}")
    return Caller(source, address)


def is_storage(sop_class: UID) -> bool:
    """Retired and private classes count, so that a PACS can route a whole study with no error."""
    return sop_class in _STORAGE_CLASSES or sop_class.startswith(_STORAGE_ROOT) or sop_class.is_private
