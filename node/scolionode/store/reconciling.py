"""Each destination gets what it lacks, and a withdrawal of exactly what it holds and should not."""

import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from sqlalchemy import Connection, delete, func, insert, select, update

from scolionode.store.reading import deliveries_where
from scolionode.store.records import Delivery, ResultKind, Study
from scolionode.store.schedule import settle
from scolionode.store.schema import deliveries, destinations, results, revisions

Routes = Mapping[str, Sequence[ResultKind]]
"""The kinds of result that each destination gets."""
_HELD = ("delivered", "unsure")
_WAITING = ("pending", "rejected")


def retire(db: Connection, study: int) -> None:
    """No report of the study stands any more."""
    standing = select(revisions.c.id).where(revisions.c.study == study, revisions.c.standing)
    db.execute(update(results).where(results.c.revision.in_(standing), ~results.c.withdrawal).values(standing=False))
    db.execute(update(revisions).where(revisions.c.study == study, revisions.c.standing).values(standing=False))


def queue(db: Connection, study: Study, revision: int, routes: Routes, *, resend: bool = False) -> None:
    """A repeat sends nothing: a PACS that routes a study whenever it grows would otherwise never come to rest."""
    rendered = db.execute(
        select(results).where(results.c.revision == revision, results.c.standing).order_by(results.c.id)
    ).all()
    known = deliveries_where(db, results.c.revision == revision, ~results.c.withdrawal)
    for name, kinds in routes.items():
        mine = {each.result.id: each for each in known if each.destination == name}
        for result in (each for each in rendered if each.kind in kinds and each.kind != "hl7" and not each.withdrawal):
            if (delivery := mine.get(result.id)) is None:
                _add(db, study.id, name, result.id, study.background)
            elif resend or delivery.state not in ("pending", "delivered"):
                again(db, delivery)
        states = {each.state for each in mine.values()}
        if "hl7" in kinds and (resend or "delivered" not in states) and _may_follow(db, study.id, name, revision):
            for delivery in (each for each in mine.values() if each.state in _WAITING):
                again(db, delivery)
            if states.isdisjoint(_WAITING):
                _add_unmade(db, study.id, name, revision, "hl7", withdrawal=False)


def reconcile(db: Connection, study: int) -> None:
    """Drops what waits and no longer stands, and queues the withdrawals that are due."""
    for delivery in deliveries_where(db, deliveries.c.study == study, ~results.c.standing):
        if delivery.state in _WAITING:
            drop(db, delivery)
    if stale := _stale(db, study):
        everything = deliveries_where(db, deliveries.c.study == study)
        for name, held in groupby(sorted(stale, key=lambda each: each.destination), lambda each: each.destination):
            _withdraw(db, study, name, list(held), [each for each in everything if each.destination == name])
    settle(db, study)


def withdrawn_by(db: Connection, delivery: Delivery) -> list[Delivery]:
    """What a rejection note or an HL7 message is to withdraw, if it is made now."""
    mine = deliveries_where(db, deliveries.c.study == delivery.study, deliveries.c.destination == delivery.destination)
    others = [each for each in mine if each.id != delivery.id]
    stale = _uncovered(
        [each for each in _stale(db, delivery.study) if each.destination == delivery.destination], others
    )
    if delivery.kind != "hl7":
        # An archive may refuse a whole note for one object that it never got, so a doubtful one goes alone.
        objects = [each for each in stale if each.kind != "hl7"]
        return [each for each in objects if each.state == "delivered"] or objects[:1]
    orders = _orders(db, delivery.study)
    messages = [each for each in stale if each.kind == "hl7"]
    if delivery.result.withdrawal:
        current = {orders[each.result.revision] for each in _current_messages(mine)}
        messages = [each for each in messages if orders[each.result.revision] not in current]
    order = orders[(messages[0] if delivery.result.withdrawal and messages else delivery).result.revision]
    return [each for each in messages if orders[each.result.revision] == order]


def had_final(db: Connection, study: int, destination: str, but: int = 0) -> bool:
    """Whether an HL7 receiver may have had a signed report of the study, other than by that delivery."""
    sent = deliveries.c.state.in_((*_HELD, "withdrawn")) | (deliveries.c.unanswered > 0)
    query = (
        select(deliveries.c.id)
        .select_from(deliveries.join(results).join(revisions, revisions.c.id == results.c.revision))
        .where(deliveries.c.study == study, sent)
    )
    message = deliveries.c.destination == destination, results.c.kind == "hl7", ~results.c.withdrawal
    return db.scalar(query.where(*message, revisions.c.signed, deliveries.c.id != but).limit(1)) is not None


def repeat_message(db: Connection, study: int, destination: str) -> None:
    """An older HL7 message has arrived after the current one, which must now follow it."""
    current = _current_messages(
        deliveries_where(db, deliveries.c.study == study, deliveries.c.destination == destination)
    )
    if current and current[-1].state == "delivered":
        _add_unmade(db, study, destination, current[-1].result.revision, "hl7", withdrawal=False)


def again(db: Connection, delivery: Delivery) -> None:
    """Queues it anew, and remembers that the destination may hold it already."""
    unanswered = max(delivery.unanswered, delivery.state in _HELD)
    values = {"state": "pending", "queued": time.time(), "tries": 0, "error": None, "peer_words": None}
    db.execute(update(deliveries).where(deliveries.c.id == delivery.id), values | {"unanswered": int(unanswered)})
    _try_at_once(db, delivery.destination)


def drop(db: Connection, delivery: Delivery) -> None:
    """It is not to be sent. If it may have arrived all the same, the record goes on knowing that."""
    this = deliveries.c.id == delivery.id
    unsure = delivery.unanswered and not delivery.result.withdrawal
    db.execute(update(deliveries).where(this).values(state="unsure") if unsure else delete(deliveries).where(this))


def _withdraw(db: Connection, study: int, name: str, held: list[Delivery], everything: list[Delivery]) -> None:
    held = _uncovered(held, everything)
    unmade = {
        each.kind for each in everything if each.result.withdrawal and each.state == "pending" and not each.covers
    }
    wanted: set[ResultKind] = set()
    takes_notes = db.scalar(select(destinations.c.withdraws).where(destinations.c.name == name))
    if takes_notes and any(each.kind != "hl7" for each in held):
        wanted.add("rejection-note")
    orders = _orders(db, study)
    current = {orders[each.result.revision] for each in _current_messages(everything)}
    replaced = {each.id for each in everything if each.kind == "hl7" and orders[each.result.revision] in current}
    for each in everything:  # The next message of the same order replaces them, and nothing may undo it afterwards.
        if each.result.withdrawal and each.state in _WAITING and replaced.intersection(each.covers):
            drop(db, each)
    for order in {orders[each.result.revision] for each in held if each.kind == "hl7"}:
        if order in current:
            repeat_message(db, study, name)
        else:
            wanted.add("hl7")
    newest = db.scalar(select(func.max(revisions.c.id)).where(revisions.c.study == study))
    for kind in sorted(wanted - unmade):
        _add_unmade(db, study, name, newest, kind, withdrawal=True)


def _stale(db: Connection, study: int) -> list[Delivery]:
    return [
        each for each in deliveries_where(db, deliveries.c.study == study, ~results.c.standing) if each.state in _HELD
    ]


def _uncovered(held: Iterable[Delivery], others: Iterable[Delivery]) -> list[Delivery]:
    on_its_way = (each for each in others if each.state in (*_WAITING, "declined") and each.result.standing)
    covered = {number for each in on_its_way for number in each.covers}
    return [each for each in held if each.id not in covered]


def _current_messages(of_destination: Iterable[Delivery]) -> list[Delivery]:
    return [
        each for each in of_destination if each.kind == "hl7" and each.result.standing and not each.result.withdrawal
    ]


def _orders(db: Connection, study: int) -> dict[int, str]:
    """The accession number under which each revision is filed in a reporting system."""
    return dict(db.execute(select(revisions.c.id, revisions.c.accession).where(revisions.c.study == study)).all())


def _may_follow(db: Connection, study: int, destination: str, revision: int) -> bool:
    """In HL7, a preliminary result never follows a final one."""
    signed = db.scalar(select(revisions.c.signed).where(revisions.c.id == revision))
    return signed or not had_final(db, study, destination)


def _add_unmade(db: Connection, study: int, name: str, revision: int, kind: ResultKind, *, withdrawal: bool) -> None:
    """Its content depends on what the destination holds, so it is made when it is about to be sent."""
    values = {"revision": revision, "kind": kind, "standing": True, "withdrawal": withdrawal}
    _add(db, study, name, db.scalar(insert(results).returning(results.c.id), values), background=False)


def _add(db: Connection, study: int, name: str, result: int, background: bool) -> None:
    values = {"study": study, "destination": name, "result": result, "background": background}
    db.execute(insert(deliveries), values | {"state": "pending", "queued": time.time()})
    _try_at_once(db, name)


def _try_at_once(db: Connection, name: str) -> None:
    db.execute(update(destinations).where(destinations.c.name == name), {"reachable_at": None})
