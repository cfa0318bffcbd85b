"""Each destination's queue. Sending is leased for a destination and a study, so that the newest revision comes last."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, Select, delete, func, insert, select, update

from scolionode.store import audit, reconciling
from scolionode.store.leases import Lease, Leases
from scolionode.store.reading import deliveries_where, revisions_where, values_for
from scolionode.store.records import Backlog, Delivery, Encoded, Revision
from scolionode.store.schedule import settle, touch
from scolionode.store.schema import deliveries, destinations, films, jobs, results, revisions, studies
from scolionode.store.store import Store

FIRST_PAUSE, LONGEST_PAUSE = 1, 60
_DISCARDED = "Its undelivered results were discarded."


@dataclass(frozen=True)
class Failure:
    error: str
    peer_words: str | None = None
    for_good: bool = False
    answered: bool = True
    """False when the destination may have stored the result all the same."""


@dataclass(frozen=True)
class Contents:
    """What an HL7 message or a rejection note is made from."""

    revision: Revision
    withdrawn: list[Delivery]
    withdrawn_revisions: list[Revision]
    """Oldest first."""
    had_final: bool


def register(store: Store, withdraws: Mapping[str, bool]) -> None:
    """The node's destinations, and whether each gets rejection notes. All are tried at once."""
    with store.writing() as db:
        known = set(db.scalars(select(destinations.c.name)))
        for name, gets_notes in withdraws.items():
            if name not in known:
                db.execute(insert(destinations), {"name": name})
            _note(db, name, withdraws=gets_notes, reachable_at=None, failed_at=None, pause=None)


def seconds_until_due(store: Store, destination: str) -> float | None:
    """None when nothing waits that another node is not sending."""
    with store.reading() as db:
        row = db.execute(_next(store.leases, destination)).first()
    return None if row is None else _wait(row)


def take(store: Store, destination: str) -> tuple[Lease, Delivery] | None:
    """From now on the destination may hold the result, until the record is told otherwise."""
    with store.writing() as db:
        if (row := db.execute(_next(store.leases, destination)).first()) is None or _wait(row):
            return None
        (delivery,) = deliveries_where(db, deliveries.c.id == row.id)
        _change(db, delivery, unanswered=delivery.unanswered + 1)
        return store.leases.take(db, "send", delivery.study, destination), delivery


def contents(store: Store, delivery: Delivery) -> Contents:
    with store.reading() as db:
        withdrawn = reconciling.withdrawn_by(db, delivery)
        (revision,) = revisions_where(db, revisions.c.id == delivery.result.revision)
        earlier = revisions_where(db, revisions.c.id.in_({each.result.revision for each in withdrawn}))
        return Contents(
            revision, withdrawn, earlier, reconciling.had_final(db, delivery.study, delivery.destination, delivery.id)
        )


def made(store: Store, lease: Lease, delivery: Delivery, result: Encoded, covers: Iterable[Delivery]) -> Delivery:
    """Stores an HL7 message or a rejection note, so that a retry sends the same bytes. Raises `Conflict`."""
    values, numbers = store.keep(result), tuple(each.id for each in covers)
    with store.writing() as db:
        lease.check(db)
        db.execute(update(results).where(results.c.id == delivery.result.id), values)
        db.execute(update(studies).where(studies.c.id == delivery.study), {"has_files": True})
        _change(db, delivery, covers=json.dumps(numbers))
    return replace(delivery, covers=numbers, result=replace(delivery.result, **values))  # type: ignore[arg-type]


def delivered(store: Store, lease: Lease, delivery: Delivery, seconds: float) -> int | None:
    """A fact, even where the lease was lost: the result is then withdrawn or superseded again. Returns its job."""
    now = time.time()
    with store.writing() as db:
        in_turn = lease.end(db)
        _change(
            db, delivery, state="delivered", error=None, peer_words=None, delivered=now, seconds=seconds, unanswered=0
        )
        if in_turn:
            db.execute(update(deliveries).where(deliveries.c.id.in_(delivery.covers)), {"state": "withdrawn"})
        elif delivery.kind == "hl7":
            reconciling.repeat_message(db, delivery.study, delivery.destination)
        taken = {"notes_declined": None} if delivery.kind == "rejection-note" else {}
        _note(db, delivery.destination, last_delivered_at=now, reachable_at=None, pause=None, **taken)
        reconciling.reconcile(db, delivery.study)
        return _audit(db, "delivered", delivery)


def failed(store: Store, lease: Lease, delivery: Delivery, failure: Failure) -> int | None:
    """Returns its job."""
    now = time.time()
    with store.writing() as db:
        _answered(db, delivery, lease.end(db), failure.answered)
        words = {"peer_words": failure.peer_words}
        waiting = deliveries.c.id == delivery.id, deliveries.c.state == "pending"
        values = {"state": "rejected" if failure.for_good else "pending", "tries": delivery.tries + 1}
        db.execute(update(deliveries).where(*waiting), values | words | {"error": failure.error})
        paused = {} if failure.for_good else {"failed_at": now}
        _note(db, delivery.destination, last_error=failure.error, last_error_at=now, **words, **paused)
        reconciling.reconcile(db, delivery.study)
        return _audit(db, "undeliverable", delivery) if failure.for_good else job_of(db, delivery)


def declined(store: Store, lease: Lease, delivery: Delivery, failure: Failure) -> bool:
    """A rejection note that an archive will not take raises no alarm. True the first time that it does so."""
    with store.writing() as db:
        lease.end(db)
        _change(db, delivery, state="declined", error=failure.error, peer_words=failure.peer_words, unanswered=0)
        doubtful = update(deliveries).where(deliveries.c.id.in_(delivery.covers), deliveries.c.state == "unsure")
        never_held = db.execute(doubtful, {"state": "withdrawn"}).rowcount
        known = db.scalar(select(destinations.c.notes_declined).where(destinations.c.name == delivery.destination))
        if never_held:
            _change(db, delivery, covers="[]")
        else:
            _note(db, delivery.destination, notes_declined=failure.error)
        reconciling.reconcile(db, delivery.study)
    return not (known or never_held)


def unsent(store: Store, lease: Lease, delivery: Delivery, *, needless: bool = False) -> None:
    """It was taken, and never left the node."""
    with store.writing() as db:
        _answered(db, delivery, lease.end(db), answered=True)
        if needless:
            db.execute(delete(results).where(results.c.id == delivery.result.id))
            settle(db, delivery.study)
        else:
            reconciling.reconcile(db, delivery.study)


def make_again(store: Store, delivery: Delivery) -> None:
    """Its file is missing or damaged."""
    with store.writing() as db:
        touch(db, studies.c.id == delivery.study)


def unreachable(store: Store, destination: str, error: str, peer_words: str | None = None) -> None:
    """The pause doubles when it has run out, and not for each new result that is tried during it."""
    now = time.time()
    with store.writing() as db:
        row = db.execute(select(destinations).where(destinations.c.name == destination)).one()
        ran_out = row.pause is None or row.reachable_at is not None
        pause = min(max(FIRST_PAUSE, 2 * (row.pause or 0)), LONGEST_PAUSE) if ran_out else row.pause
        _note(
            db,
            destination,
            last_error=error,
            peer_words=peer_words,
            last_error_at=now,
            pause=pause,
            reachable_at=now + pause,
        )


def retry(store: Store, job: int | None, destination: str | None, **who: object) -> int:
    """Sends undelivered results again now, rejected ones too, and returns how many."""
    with store.writing() as db:
        audit.record(db, "retry", job=job, destination=destination, **who)
        chosen = _undelivered(db, job, destination)
        for delivery in chosen:
            reconciling.again(db, delivery)
    return len(chosen)


def discard(store: Store, job: int | None, destination: str | None, **who: object) -> int:
    """Gives up undelivered results, so that their films' retention time starts, and returns how many."""
    with store.writing() as db:
        audit.record(db, "discard", job=job, destination=destination, **who)
        chosen = _undelivered(db, job, destination)
        for delivery in chosen:
            if delivery.result.withdrawal and delivery.covers:
                _change(db, delivery, state="declined")
            else:
                reconciling.drop(db, delivery)
        given_up = {each.study for each in chosen}
        db.execute(update(jobs).where(jobs.c.study.in_(given_up), jobs.c.replaced_by.is_(None)), {"note": _DISCARDED})
        if job and not destination:
            stuck = jobs.c.id == job, jobs.c.state == "failed", jobs.c.study.is_(None), jobs.c.settled.is_(None)
            db.execute(update(jobs).where(*stuck), {"settled": time.time()})
            for study in db.scalars(select(jobs.c.study).where(jobs.c.id == job, jobs.c.study.is_not(None))).all():
                db.execute(update(studies).where(studies.c.id == study, studies.c.due.is_(None)), {"tries": 0})
                given_up.add(study)
        for study in given_up:
            settle(db, study)
    return len(chosen)


def backlogs(store: Store) -> dict[str, Backlog]:
    """By the name of each destination that the node has had."""
    with store.reading() as db:
        found = {row.name: Backlog(**values_for(Backlog, row)) for row in db.execute(select(destinations))}
        keys = deliveries.c.state, deliveries.c.destination
        counts = select(*keys, func.count(), func.min(deliveries.c.queued)).group_by(*keys)
        for state, name, count, oldest in db.execute(counts.where(deliveries.c.state.in_(("pending", "rejected")))):
            values = {"pending": count, "oldest": oldest} if state == "pending" else {"rejected": count}
            found[name] = replace(found.get(name, Backlog()), **values)
    return found


def job_of(db: Connection, delivery: Delivery) -> int | None:
    """The newest job that a result's revision reports."""
    reported = json.loads(
        db.scalar(select(revisions.c.films).where(revisions.c.id == delivery.result.revision)) or "[]"
    )
    own = select(func.max(jobs.c.id)).where(jobs.c.study == delivery.study, jobs.c.film.in_(reported))
    job: int | None = db.scalar(own) or db.scalar(select(func.max(films.c.job)).where(films.c.id.in_(reported)))
    return job


@lru_cache(maxsize=64)
def _next(leases: Leases, destination: str) -> Select[Any]:
    """The oldest pending result. Fetched films' come later, and those that have failed last, so they block none."""
    pauses = destinations.c.reachable_at, destinations.c.failed_at
    query = select(deliveries.c.id, deliveries.c.tries, *pauses).outerjoin(
        destinations, destinations.c.name == destination
    )
    pending = deliveries.c.state == "pending", deliveries.c.destination == destination
    query = query.where(*pending, leases.free("send", deliveries.c.study, destination))
    return query.order_by(deliveries.c.tries, deliveries.c.background, deliveries.c.id).limit(1)


def _wait(row: Row[Any]) -> float:
    """The pause counts from any result's failure, so that a long queue is no burden to a PACS in trouble."""
    pause = min(FIRST_PAUSE * 2 ** min(row.tries - 1, 10), LONGEST_PAUSE)
    due = max(row.reachable_at or 0, (row.failed_at or 0) + pause if row.tries else 0)
    seconds: float = due - time.time()
    return seconds if 0 < seconds <= LONGEST_PAUSE + 1 else 0  # A longer one shows that the clock was set back.


def _answered(db: Connection, delivery: Delivery, in_turn: bool, answered: bool) -> None:
    this = deliveries.c.id == delivery.id
    if answered:
        db.execute(
            update(deliveries).where(this, deliveries.c.unanswered > 0).values(unanswered=deliveries.c.unanswered - 1)
        )
        db.execute(delete(deliveries).where(this, deliveries.c.state == "unsure", deliveries.c.unanswered == 0))
    elif not in_turn:
        db.execute(update(deliveries).where(this, deliveries.c.state == "withdrawn"), {"state": "unsure"})


def _undelivered(db: Connection, job: int | None, destination: str | None) -> list[Delivery]:
    conditions: list[Any] = [deliveries.c.state.in_(("pending", "rejected"))]
    if job is not None:
        conditions.append(deliveries.c.study.in_(select(jobs.c.study).where(jobs.c.id == job)))
    if destination is not None:
        conditions.append(deliveries.c.destination == destination)
    return deliveries_where(db, *conditions)


def _audit(db: Connection, event: str, delivery: Delivery) -> int | None:
    job, what = job_of(db, delivery), {"kind": delivery.kind, "instance_uid": delivery.result.sop_instance_uid}
    audit.record(db, event, job=job, destination=delivery.destination, **what)
    return job


def _change(db: Connection, delivery: Delivery, **values: object) -> None:
    db.execute(update(deliveries).where(deliveries.c.id == delivery.id), values)


def _note(db: Connection, destination: str, **values: object) -> None:
    db.execute(update(destinations).where(destinations.c.name == destination), values)
