"""The page's sessions and its counts of wrong passwords, so that every node knows them. Times are the database's."""

import hashlib

from sqlalchemy import delete, insert, select, update

from scolionode.store.schema import sessions, throttles
from scolionode.store.store import Store


def start_session(store: Store, cookie: str, content: bytes, seconds: float) -> None:
    now = store.database.now
    with store.writing() as db:
        db.execute(delete(sessions).where(sessions.c.until <= now))
        db.execute(insert(sessions).values(key=_key(cookie), content=content, until=now + seconds))


def find_session(store: Store, cookie: str) -> tuple[bytes, float] | None:
    """Its content, and the seconds that it has left."""
    seconds = (sessions.c.until - store.database.now).label("seconds")
    query = select(sessions.c.content, seconds).where(sessions.c.key == _key(cookie), seconds > 0)
    with store.reading() as db:
        row = db.execute(query).first()
    return (row.content, row.seconds) if row else None


def change_session(store: Store, cookie: str, content: bytes) -> None:
    """A session that has ended meanwhile stays ended."""
    with store.writing() as db:
        db.execute(update(sessions).where(sessions.c.key == _key(cookie)).values(content=content))


def renew_session(store: Store, cookie: str, seconds: float) -> None:
    with store.writing() as db:
        db.execute(update(sessions).where(sessions.c.key == _key(cookie)).values(until=store.database.now + seconds))


def end_session(store: Store, cookie: str) -> None:
    with store.writing() as db:
        db.execute(delete(sessions).where(sessions.c.key == _key(cookie)))


def count(store: Store, key: str, amount: int, seconds: float) -> int:
    """Adds to a count, which lasts for so long after its start. Returns the sum."""
    now, this = store.database.now, throttles.c.key == key
    with store.writing() as db:
        db.execute(delete(throttles).where(throttles.c.until <= now))
        if not db.execute(update(throttles).where(this).values(failures=throttles.c.failures + amount)).rowcount:
            db.execute(insert(throttles).values(key=key, failures=amount, until=now + seconds))
        return int(db.scalar(select(throttles.c.failures).where(this)))


def counted(store: Store, key: str) -> tuple[int, float]:
    """A count, and when it ends."""
    query = select(throttles.c.failures, throttles.c.until)
    with store.reading() as db:
        row = db.execute(query.where(throttles.c.key == key, throttles.c.until > store.database.now)).first()
    return (row.failures, row.until) if row else (0, 0)


def clear_counts(store: Store, key: str | None = None) -> int:
    with store.writing() as db:
        return db.execute(delete(throttles).where(throttles.c.key == key) if key else delete(throttles)).rowcount


def _key(cookie: str) -> str:
    """So that reading the database signs nobody in."""
    return hashlib.sha256(cookie.encode()).hexdigest()
