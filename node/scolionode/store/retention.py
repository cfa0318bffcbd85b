"""Deleting what has had its time, and forgetting a patient. Neither sends, withdraws or reopens anything.

A row goes before its file, so a kill between the two leaves only an orphan, which `sweep` finds.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import ColumnElement, Connection, delete, select, update

from scolionode.store import audit
from scolionode.store.schema import films, jobs, leases, moved_reports, results, revisions, studies
from scolionode.store.store import Store

_AT_ONCE = 10
"""So that no arriving film waits long."""
_ORPHAN_SECONDS = 86400


@dataclass(frozen=True)
class Cutoffs:
    """What has been at rest since before these times goes."""

    files: float
    files_in_review: float
    records: float
    skipped_records: float
    """Those of instances that are in no study."""


def expire(store: Store, before: Cutoffs) -> tuple[bool, bool]:
    """Deletes a few. Returns whether any files went, and whether any records."""
    in_review = (
        (studies.c.review != "open") | studies.c.review.is_(None) | (studies.c.settled <= before.files_in_review)
    )
    has_file, no_file = jobs.c.file.is_not(None), jobs.c.file.is_(None)
    queries = (
        select(studies.c.id).where(studies.c.has_files, studies.c.settled <= before.files, in_review),
        select(jobs.c.id).where(jobs.c.settled <= before.files, jobs.c.study.is_(None), has_file),
        select(studies.c.id).where(
            ~studies.c.has_files, studies.c.settled <= before.records, studies.c.alert.is_(None)
        ),
        select(jobs.c.id).where(jobs.c.settled <= before.skipped_records, jobs.c.study.is_(None), no_file),
    )
    with store.reading() as db:
        if all(db.scalar(query.limit(1)) is None for query in queries):
            return False, False
    with store.writing() as db:
        emptied, lone, old, old_lone = (db.scalars(query.limit(_AT_ONCE)).all() for query in queries)
        keys = _take_files(db, emptied, jobs.c.id.in_(lone))
        keys |= _erase(db, old, jobs.c.id.in_(old_lone))
    _delete(store, keys)
    return bool(emptied or lone), bool(old or old_lone)


def forget(store: Store, patient_id: str, **who: object) -> tuple[int, int]:
    """Erases every study and job under a Patient ID. Returns how many of each."""
    with store.writing() as db:
        theirs = db.scalars(select(studies.c.id).where(studies.c.patient_id == patient_id)).all()
        named = jobs.c.patient_id == patient_id
        numbers = db.scalars(select(jobs.c.id).where(named | jobs.c.study.in_(theirs))).all()
        keys = _erase(db, theirs, named)
        db.execute(delete(leases).where(leases.c.kind == "measure", leases.c.subject.in_(numbers)))
        db.execute(delete(moved_reports))
        audit.record(db, "forgotten", studies=list(theirs), jobs=list(numbers), **who)
    _delete(store, keys)
    # A file whose row was never committed, or that a later copy replaced, may be theirs too.
    sweep(store, time.time() - 600)
    return len(theirs), len(numbers)


def sweep(store: Store, before: float | None = None) -> None:
    """Deletes the files that no row names. A young one may be about to get its row."""
    before = time.time() - _ORPHAN_SECONDS if before is None else before
    store.storage.tidy(before)
    with store.reading() as db:
        named = {
            key for table in (jobs, films, results) for key in db.scalars(select(table.c.file).where(table.c.file > ""))
        }
    old = (key for key, written in store.storage.listing() if written < before and key not in named)
    while keys := list(islice(old, 500)):
        _delete(store, keys)
    with store.writing() as db:
        db.execute(delete(moved_reports).where(moved_reports.c.arrived < before))


def correct_times(store: Store, now: float) -> None:
    """What came to rest while the clock was far ahead would be kept until that day."""
    with store.writing() as db:
        for table in (studies, jobs):
            db.execute(update(table).where(table.c.settled > now + 86400), {"settled": now})


def _take_files(db: Connection, study_ids: Sequence[int], other_jobs: ColumnElement[bool]) -> set[str]:
    keys: set[str] = set()
    their_jobs = (jobs.c.study.in_(study_ids) & jobs.c.finished.is_not(None)) | other_jobs
    for job in db.scalars(select(jobs.c.id).where(their_jobs, jobs.c.file.is_not(None))).all():
        audit.record(db, "deleted", job=job)
    their_results = results.c.revision.in_(select(revisions.c.id).where(revisions.c.study.in_(study_ids)))
    for table, theirs in ((jobs, their_jobs), (films, films.c.study.in_(study_ids)), (results, their_results)):
        keys.update(db.scalars(select(table.c.file).where(theirs, table.c.file.is_not(None))))
        db.execute(update(table).where(theirs), {"file": None})
    db.execute(update(studies).where(studies.c.id.in_(study_ids)), {"has_files": False})
    # A film that has moved to another study may still use the file of its old job.
    return keys - set(
        db.scalars(
            select(films.c.file).where(
                films.c.file.in_(keys), films.c.sop_instance_uid.in_(select(jobs.c.sop_instance_uid).where(their_jobs))
            )
        )
    )


def _erase(db: Connection, study_ids: Sequence[int], other_jobs: ColumnElement[bool]) -> set[str]:
    keys = _take_files(db, study_ids, other_jobs)
    db.execute(delete(jobs).where(other_jobs))
    db.execute(delete(studies).where(studies.c.id.in_(study_ids)))
    return keys


def _delete(store: Store, keys: Iterable[str]) -> None:
    for key in keys:
        store.storage.delete(key)
