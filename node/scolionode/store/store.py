"""The spool. Each change to it is one transaction, so a crash leaves it wholly before or after that change."""

from scolionode.store.deliveries import Deliveries
from scolionode.store.expiry import Expiry
from scolionode.store.films import Films
from scolionode.store.revisions import Revisions


class Spool(Films, Revisions, Deliveries, Expiry):
    """Any process may open it, and a missing one is made. Raises `OSError` with a one-line message."""
