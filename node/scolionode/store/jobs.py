"""Instances as they arrive, and the queue of those that are still to be measured."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, Select, func, insert, select, update

from scolio.image.patient import Filing
from scolionode.dicom.verdict import Verdict
from scolionode.store import audit, filing
from scolionode.store.folding import search_text
from scolionode.store.leases import Lease, Leases
from scolionode.store.matching import matching
from scolionode.store.reading import films_where, fits, revisions_where, values_for
from scolionode.store.records import Arrival, Job
from scolionode.store.schedule import Timing
from scolionode.store.schema import LARGEST_ID, deliveries, films, jobs, revisions, studies
from scolionode.store.storage import Incoming, new_key
from scolionode.store.store import Store

UNFINISHED = ("queued", "measuring")


def add(
    store: Store, arrival: Arrival, filed: Filing, file: Incoming | None, verdict: Verdict, began: float, timing: Timing
) -> Job | None:
    """Records an instance, which is durable when this returns. `began` is the `perf_counter` of its first byte.

    A film that the node has asked for again gets no job.
    """
    syncing, key = time.perf_counter(), new_key("films") if file else None
    if file and key:
        store.storage.put(key, file)
    times = {"receive": time.perf_counter() - began, "sync": time.perf_counter() - syncing}
    who = {"source": arrival.source, "address": arrival.address}
    what = {"study_uid": arrival.study_uid, "instance_uid": arrival.sop_instance_uid}
    with store.writing() as db:
        if (
            key
            and store.leases.expected(db, ("film-again",), arrival.sop_instance_uid)
            and filing.keep_file(db, arrival, key)
        ):
            audit.record(db, "received", job=None, **who, **what)
            return None
        now, origin = time.time(), store.leases.expected(db, ("fetched", "earlier"), arrival.study_uid) or "sent"
        finished = None if verdict.state == "queued" else now
        values = asdict(arrival) | asdict(verdict) | {"received": now, "finished": finished, "settled": finished}
        values |= {"file": key, "times": json.dumps(times), "origin": origin, "background": origin != "sent"}
        values |= {"instances": 1, "accession_key": arrival.accession.casefold()}
        values |= {"search": search_text(arrival.patient_name, arrival.patient_id, arrival.accession)}
        row = _add_other_class(db, values) if verdict.reason_code == "sop-class" else _insert(db, values)
        audit.record(db, "received", job=row.id, **who, **what)
        if key:
            _replace_unmeasured(db, row)
        if finished and row.instances == 1:
            audit.record(db, "finished", job=row.id, status=verdict.state, reason_code=verdict.reason_code)
        if key and verdict.state == "skipped" and origin == "sent":
            filing.skipped_copy(db, row.id, arrival, filed, timing)
        return _job(db, row)


def take(store: Store, *, background: bool) -> tuple[Lease, Job] | None:
    """The next film to measure. A dead node's comes first, and one that has crashed a worker last."""

    def first(db: Connection) -> Row[Any] | None:
        return next(filter(None, (db.execute(query).first() for query in _queues(store.leases, background))), None)

    with store.reading() as db:
        if first(db) is None:
            return None
    with store.writing() as db:
        if (row := first(db)) is None:
            return None
        db.execute(update(jobs).where(jobs.c.id == row.id), {"state": "measuring"})
        earlier = films.c.sop_instance_uid == row.sop_instance_uid, films.c.site == row.site, films.c.forced
        forced = row.forced or db.scalar(select(films.c.id).where(*earlier).limit(1)) is not None
        return store.leases.take(db, "measure", row.id), replace(_bare(row), forced=forced)


def put_back(store: Store, lease: Lease, job: Job, failure: Verdict) -> None:
    """The try counts against the film. Raises `Conflict`."""
    with store.writing() as db:
        lease.finish(db)
        db.execute(
            update(jobs).where(jobs.c.id == job.id), asdict(failure) | {"state": "queued", "tries": job.tries + 1}
        )


def fail(store: Store, lease: Lease, job: Job, verdict: Verdict) -> None:
    """Ends a job that can have no results. Its file is kept until an admin re-runs or discards it."""
    with store.writing() as db:
        lease.finish(db)
        db.execute(update(jobs).where(jobs.c.id == job.id), asdict(verdict) | {"finished": time.time()})
        audit.record(db, "finished", job=job.id, status=verdict.state, reason_code=verdict.reason_code)


def skip(store: Store, lease: Lease, job: Job, filed: Filing, verdict: Verdict, timing: Timing) -> None:
    """Ends a job whose pixels show that it is none of the node's business. Its film joins no study."""
    with store.writing() as db:
        lease.finish(db)
        ended = {"finished": time.time(), "settled": time.time(), "rerun": False}
        db.execute(update(jobs).where(jobs.c.id == job.id), asdict(verdict) | ended)
        audit.record(db, "finished", job=job.id, status=verdict.state, reason_code=verdict.reason_code)
        if job.origin == "sent":
            filing.skipped_copy(db, job.id, job, filed, timing)


def rerun(store: Store, number: int, **who: object) -> int | None:
    """Measures a film again, and sends its study's results. Returns the number of the job that is queued.

    That is the film's current copy, so that an older one never undoes a correction.
    None when it is not finished, or has been deleted.
    """
    with store.writing() as db:
        audit.record(db, "rerun", job=number, **who)
        row = db.execute(select(jobs).where(jobs.c.id == number)).first()
        while row and row.replaced_by:
            row = db.execute(select(jobs).where(jobs.c.id == row.replaced_by)).first()
        file = row and (row.file or db.scalar(select(films.c.file).where(films.c.id == row.film)))
        if not (row and file and row.finished):
            return None
        cleared = dict.fromkeys(("finished", "settled", "reason_code", "reason", "note"))
        values = {"state": "queued", "tries": 0, "background": False, "rerun": True, "file": file}
        db.execute(
            update(jobs).where(jobs.c.id == row.id), cleared | values | {"forced": row.forced or row.state == "skipped"}
        )
        db.execute(update(studies).where(studies.c.id == row.study), {"settled": None})
        return int(row.id)


def job(store: Store, number: int) -> Job | None:
    with store.reading() as db:
        row = db.execute(select(jobs).where(jobs.c.id == number)).first() if fits(number) else None
        return _job(db, row) if row else None


def listed(
    store: Store,
    *,
    state: str | None = None,
    accession: str | None = None,
    search: str = "",
    undelivered: bool = False,
    limit: int = 50,
    offset: int = 0,
) -> list[Job]:
    """Newest first, but for what `search` matches exactly. `accession` is a prefix in either case."""
    conditions = [jobs.c.state == state] if state else []
    if accession:
        conditions.append(jobs.c.accession_key.startswith(accession.casefold(), autoescape=True))
    if undelivered:
        waiting = select(deliveries.c.study).where(deliveries.c.state.in_(("pending", "rejected")))
        conditions += [jobs.c.study.in_(waiting), jobs.c.revision.is_not(None)]
    with store.reading() as db:
        numbers = matching(db, jobs, search, *conditions, limit=min(limit, LARGEST_ID), offset=offset)
        return [_job(db, db.execute(select(jobs).where(jobs.c.id == number)).one()) for number in numbers]


def counts(store: Store) -> dict[str, int]:
    """By state. A film that has come several times counts once."""
    # A copy that was fetched replaces no job, and shares its film with the one that was sent.
    distinct = func.count(jobs.c.film.distinct()) + func.count() - func.count(jobs.c.film)
    with store.reading() as db:
        query = select(jobs.c.state, distinct).where(jobs.c.replaced_by.is_(None)).group_by(jobs.c.state)
        return dict(db.execute(query).all())


def waiting(store: Store) -> tuple[int, float | None]:
    """How many films are not finished, and when the oldest came."""
    with store.reading() as db:
        count, oldest = db.execute(
            select(func.count(), func.min(jobs.c.received)).where(jobs.c.state.in_(UNFINISHED))
        ).one()
    return count, oldest


def last_arrival(store: Store) -> float | None:
    with store.reading() as db:
        received: float | None = db.scalar(select(jobs.c.received).order_by(jobs.c.id.desc()).limit(1))
    return received


def arrivals_since(store: Store, study_uid: str, series_uid: str, since: float) -> int:
    series = jobs.c.study_uid == study_uid, jobs.c.series_uid == series_uid
    with store.reading() as db:
        return db.scalar(select(func.count()).where(*series, jobs.c.received >= since)) or 0


def has_study(store: Store, site: str, study_uid: str) -> bool:
    """Whether the record knows anything of a study."""
    with store.reading() as db:
        return any(
            db.scalar(select(table.c.id).where(table.c.study_uid == study_uid, table.c.site == site).limit(1))
            for table in (jobs, studies)
        )


def follow_sites(store: Store, site_of: Callable[[str, str], str | None]) -> None:
    """A source keeps its patients when its `send_to` changes. `site_of` gives None for one that is not configured."""
    for table in (jobs, films, studies):
        with store.reading() as db:
            senders = db.execute(select(table.c.source, table.c.address, table.c.site).distinct()).all()
        for source, address, old in senders:
            if source and (new := site_of(source, address)) not in (None, old):
                with store.writing() as db:
                    db.execute(update(table).where(table.c.source == source, table.c.address == address), {"site": new})


@lru_cache(maxsize=8)
def _queues(leases: Leases, background: bool) -> list[Select[Any]]:
    query = select(jobs).where(jobs.c.background == background, leases.free("measure", jobs.c.id))
    return [query.where(jobs.c.state == state).order_by(jobs.c.tries, jobs.c.id).limit(1) for state in UNFINISHED[::-1]]


def _bare(row: Row[Any]) -> Job:
    return Job(**values_for(Job, row, times=json.loads(row.times), revision=None, film=None))


def _job(db: Connection, row: Row[Any]) -> Job:
    if row.revision and (found := revisions_where(db, revisions.c.id == row.revision)):
        (revision,) = found
        film = dict(zip(revision.films, revision.report.films, strict=True)).get(row.film)
        results = tuple(each for each in revision.results if each.sop_instance_uid)
        shown = {"results": results, "deliveries": revision.deliveries, "report": revision.report}
        return replace(_bare(row), revision=revision.number, film=film, **shown)  # type: ignore[arg-type]
    measured = films_where(db, films.c.id == row.film) if row.film else []
    return replace(_bare(row), film=measured[0].facts.current if measured else None)


def _insert(db: Connection, values: dict[str, Any]) -> Row[Any]:
    return db.execute(insert(jobs).returning(jobs), values).one()


def _replace_unmeasured(db: Connection, new: Row[Any]) -> None:
    """An earlier copy that was skipped or failed has no film, through which the new one would replace it."""
    same = jobs.c.sop_instance_uid == new.sop_instance_uid, jobs.c.site == new.site, jobs.c.id != new.id
    unmeasured = jobs.c.series_uid.in_(("", new.series_uid)), jobs.c.film.is_(None), jobs.c.finished.is_not(None)
    db.execute(update(jobs).where(*same, *unmeasured, jobs.c.replaced_by.is_(None)), {"replaced_by": new.id})


def _add_other_class(db: Connection, values: dict[str, Any]) -> Row[Any]:
    """A CT or MR study is none of the node's business: its slices share one job, which names no patient."""
    same = (jobs.c[name] == values[name] for name in ("reason_code", "study_uid", "source", "reason"))
    counted = db.execute(update(jobs).where(*same).values(instances=jobs.c.instances + 1).returning(jobs)).all()
    nobody = dict.fromkeys(("patient_id", "patient_name", "description", "search"), "")
    return counted[0] if counted else _insert(db, values | nobody)
