"""The queue of studies for which the PACS is to be asked, and the reports that it moves to the node."""

import time
from collections.abc import Collection
from pathlib import Path

from sqlalchemy import delete, insert, select, update

from scolionode.store.leases import Lease
from scolionode.store.schema import jobs, moved_reports, results, studies
from scolionode.store.store import Store

PAUSES = (60, 300, 1800, 3 * 3600, 12 * 3600, 24 * 3600)
"""Seconds before each further search, while they fail."""
_MISSED = "Earlier reports may have been missed: "
_MAX_REPORT_BYTES = 16 * 2**20


def take(store: Store) -> tuple[Lease, float] | None:
    """A study to search for, and when that was asked."""
    due = studies.c.search_due <= time.time(), store.leases.free("search", studies.c.id)
    query = (
        select(studies.c.id, studies.c.search_due)
        .where(*due)
        .order_by(studies.c.searches, studies.c.background, studies.c.search_due)
    )
    with store.reading() as db:
        if db.scalar(query.limit(1)) is None:
            return None
    with store.writing() as db:
        row = db.execute(query.limit(1)).first()
        return (store.leases.take(db, "search", row.id), row.search_due) if row else None


def stop_waiting(store: Store, study: int) -> None:
    """The study's report need wait no longer, though its search goes on."""
    with store.writing() as db:
        db.execute(update(studies).where(studies.c.id == study), {"search_waited": None})


def finish(store: Store, lease: Lease, asked: float, problem: str | None) -> None:
    """After a `problem`, which holds no patient data, the search is tried again later. Raises `Conflict`."""
    with store.writing() as db:
        lease.finish(db)
        this = studies.c.id == lease.subject, studies.c.search_due == asked
        failures = db.scalar(select(studies.c.searches).where(*this)) or 0
        again = time.time() + PAUSES[failures] if problem and failures < len(PAUSES) else None
        db.execute(
            update(studies).where(*this),
            {"search_due": again, "search_waited": None, "searches": failures + 1 if again else 0},
        )
        current = jobs.c.study == lease.subject, jobs.c.replaced_by.is_(None)
        noted = () if problem else (jobs.c.note.startswith(_MISSED),)
        db.execute(update(jobs).where(*current, *noted), {"note": problem and f"{_MISSED}{problem}."})


def known_results(store: Store, uids: Collection[str]) -> set[str]:
    with store.reading() as db:
        return set(db.scalars(select(results.c.sop_instance_uid).where(results.c.sop_instance_uid.in_(uids))))


def leave_report(store: Store, uid: str, path: Path) -> bool:
    """Keeps an SR for the search that asked for it, on whichever node that runs. False when none did."""
    with store.reading() as db:
        if not store.leases.expected(db, ("report-again",), uid) or path.stat().st_size > _MAX_REPORT_BYTES:
            return False
    content = path.read_bytes()
    with store.writing() as db:
        db.execute(delete(moved_reports).where(moved_reports.c.uid == uid))
        db.execute(insert(moved_reports), {"uid": uid, "content": content, "arrived": time.time()})
    return True


def collect_reports(store: Store, uids: Collection[str]) -> list[bytes]:
    with store.writing() as db:
        return list(
            db.scalars(delete(moved_reports).where(moved_reports.c.uid.in_(uids)).returning(moved_reports.c.content))
        )
