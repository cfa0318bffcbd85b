"""Files plus SQLite: every film that was acknowledged, its study's reports, and where their results have to go."""

from scolionode.store.records import Alert, Backlog, Delivery, Job, Result, Revision, Study
from scolionode.store.revisions import Conflict
from scolionode.store.store import Spool

__all__ = ["Alert", "Backlog", "Conflict", "Delivery", "Job", "Result", "Revision", "Spool", "Study"]
