"""The spool. Each change to it is one transaction, so a crash leaves it wholly before or after that change."""

from scolionode.spool.deliveries import Deliveries
from scolionode.spool.expiry import Expiry
from scolionode.spool.films import Films
from scolionode.spool.revisions import Revisions


class Spool(Films, Revisions, Deliveries, Expiry):
    """Any process may open it, and a missing one is made. Raises `OSError` with a one-line message."""
