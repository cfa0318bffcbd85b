"""Files plus SQLite: every film that was acknowledged, its results, and where those have still to go."""

from scolionode.spool.records import Backlog, Delivery, Job, Result
from scolionode.spool.store import Spool

__all__ = ["Backlog", "Delivery", "Job", "Result", "Spool"]
