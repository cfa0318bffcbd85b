"""Unsigned work on a study, one draft for each person."""

import json
import time

from sqlalchemy import Connection, delete, insert, select, update

from scolionode.store import audit
from scolionode.store.errors import Conflict
from scolionode.store.schema import drafts, revisions, studies
from scolionode.store.store import Store
from scolionode.store.worklist import FIRST, Ranking

ANYONE = ""
"""The owner of a draft that came from a viewer, which names no user of the node."""
OFFERED = Ranking(FIRST, "Lines were moved in a viewer.")
_SEEN = "viewer:"
"""With an SR's UID, the owner of an empty draft that says that this SR has been offered."""


def of(store: Store, study: int) -> dict[str, str]:
    """Their content by user."""
    with store.reading() as db:
        query = select(drafts.c.user, drafts.c.content).where(drafts.c.study == study, drafts.c.based_on > 0)
        return dict(db.execute(query).all())


def save(
    store: Store, study: int, based_on: int, content: str | None, *, replacing: str | None, user: str, **who: object
) -> None:
    """No content deletes the user's draft. Raises `Conflict` unless `replacing` is the content that is stored."""
    with store.writing() as db:
        if db.scalar(select(drafts.c.content).where(drafts.c.study == study, drafts.c.user == user)) != replacing:
            raise Conflict("Another window has just saved your draft of this study.")
        if content != replacing:
            _put(db, study, user, based_on, content)
            audit.record(db, "drafted" if content else "draft-discarded", study=study, user=user, **who)


def decline(store: Store, study: int, *, user: str, **who: object) -> None:
    """Deletes a viewer's draft. A signed study that was on the worklist for that alone leaves it."""
    with store.writing() as db:
        _put(db, study, ANYONE, 0, None)
        signed = select(revisions.c.report).where(revisions.c.study == study, revisions.c.standing, revisions.c.signed)
        if report := db.scalar(signed.limit(1)):
            offered = studies.c.id == study, studies.c.reason == OFFERED.reason, ~studies.c.outdated
            db.execute(
                update(studies).where(*offered),
                {"review": json.loads(report)["review"]["verdict"], "rank": 0, "reason": ""},
            )
        audit.record(db, "draft-discarded", study=study, user=user, **who)


def offer(store: Store, study: int, origin: str, based_on: int, content: str) -> None:
    """Saves a viewer's draft for anyone, and puts the study on the worklist.

    Each SR counts once, since a PACS may route it again whenever its study grows.
    """
    with store.writing() as db:
        if db.scalar(select(drafts.c.study).where(drafts.c.study == study, drafts.c.user == _SEEN + origin)) is None:
            _put(db, study, _SEEN + origin, 0, "")
            _put(db, study, ANYONE, based_on, content)
            db.execute(update(studies).where(studies.c.id == study), {"review": "open", **vars(OFFERED)})


def _put(db: Connection, study: int, user: str, based_on: int, content: str | None) -> None:
    db.execute(delete(drafts).where(drafts.c.study == study, drafts.c.user == user))
    if content is not None:
        db.execute(
            insert(drafts),
            {"study": study, "user": user, "based_on": based_on, "content": content, "saved": time.time()},
        )
