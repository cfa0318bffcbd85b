"""The audit lines that syslog has not had yet. One node at a time sends them, so they arrive in order."""

from collections.abc import Callable, Sequence

from sqlalchemy import Connection, delete, func, insert, literal, select

from scolionode.store.schema import audit, settings
from scolionode.store.store import Store

_SENT = "syslog-sent"
_BATCH = 200


def waiting(store: Store) -> int:
    with store.reading() as db:
        return db.scalar(select(func.count()).where(audit.c.id > _last_sent(db))) or 0


def feed(store: Store, send: Callable[[Sequence[str]], None]) -> bool:
    """Sends the next few, if there are any and no other node is at it. A kill can repeat them, and never skips one."""
    free = select(store.leases.free("syslog", literal(0)))
    with store.reading() as db:
        if not ((db.scalar(select(func.max(audit.c.id))) or 0) > _last_sent(db) and db.scalar(free)):
            return False
    with store.writing() as db:
        rows = db.execute(select(audit).where(audit.c.id > _last_sent(db)).order_by(audit.c.id).limit(_BATCH)).all()
        if not (rows and db.scalar(free)):
            return False
        lease = store.leases.take(db, "syslog", 0)
    with lease:
        send([row.line for row in rows])
        with store.writing() as db:
            if lease.end(db):
                db.execute(delete(settings).where(settings.c.name == _SENT))
                db.execute(insert(settings), {"name": _SENT, "value": str(rows[-1].id)})
    return True


def _last_sent(db: Connection) -> int:
    return int(db.scalar(select(settings.c.value).where(settings.c.name == _SENT)) or 0)
