"""Work is leased: it has an owner, an end by the database's clock, and a fence that is checked at commit."""

import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, update

from scolionode.store.database import Database
from scolionode.store.errors import Conflict, StoreError
from scolionode.store.schema import leases

SECONDS = 20.0
"""After so long without a sign of life, a node's work goes to the others."""

Work = Literal["measure", "report", "search", "send", "syslog"]
Expectation = Literal["fetched", "earlier", "film-again", "report-again"]
"""What is being retrieved from a PACS: the films of a study by its UID, or one instance by its own."""


@dataclass(frozen=True)
class Lease:
    """Use it as a context manager, which gives the work back unless it was finished."""

    holder: "Leases"
    subject: int
    fence: str

    def check(self, db: Connection) -> None:
        """Raises `Conflict` when another has taken the work over."""
        if not db.scalar(select(exists().where(leases.c.fence == self.fence))):
            raise Conflict("Another node has taken this work over.")

    def end(self, db: Connection) -> bool:
        """False when another had taken the work over."""
        return bool(db.execute(delete(leases).where(leases.c.fence == self.fence)).rowcount)

    def finish(self, db: Connection) -> None:
        """Raises `Conflict`, which undoes the transaction, when another has taken the work over."""
        if not self.end(db):
            raise Conflict("Another node has taken this work over.")

    def __enter__(self) -> Self:
        self.holder.keep_alive(self.fence)
        return self

    def __exit__(self, *_: object) -> None:
        self.holder.let_go(self)


class Leases:
    """Those of one process. A thread renews them while they are held."""

    def __init__(self, database: Database, owner: str) -> None:
        self._database, self._owner = database, owner
        self._held: set[str] = set()
        self._closed, self._starting = threading.Event(), threading.Lock()
        self._renewer = threading.Thread(target=self._renew, name="lease renewer", daemon=True)

    def free(self, kind: Work, subject: ColumnElement[int], name: str = "") -> ColumnElement[bool]:
        live = leases.c.until > self._database.now
        return ~exists().where(leases.c.kind == kind, leases.c.name == name, leases.c.subject == subject, live)

    def take(self, db: Connection, kind: Work | Expectation, subject: int, name: str = "") -> Lease:
        """Of work that is `free` in this transaction."""
        fence, until = secrets.token_hex(16), self._database.now + SECONDS
        db.execute(delete(leases).where(leases.c.kind == kind, leases.c.name == name, leases.c.subject == subject))
        db.execute(
            insert(leases).values(kind=kind, name=name, subject=subject, owner=self._owner, fence=fence, until=until)
        )
        return Lease(self, subject, fence)

    def expect(self, kind: Expectation, uid: str) -> Lease:
        """For as long as it is held, every node knows what arrives under this UID for what it is."""
        with self._database.writing() as db:
            return self.take(db, kind, secrets.randbits(62), uid)

    def expected(self, db: Connection, kinds: tuple[Expectation, ...], uid: str) -> Expectation | None:
        live = leases.c.until > self._database.now
        found = set(db.scalars(select(leases.c.kind).where(leases.c.kind.in_(kinds), leases.c.name == uid, live)))
        return next((kind for kind in kinds if kind in found), None)

    def take_back(self) -> None:
        """Frees at once what this owner held before it was restarted."""
        with self._database.writing() as db:
            db.execute(delete(leases).where((leases.c.owner == self._owner) | (leases.c.until < self._database.now)))

    def keep_alive(self, fence: str) -> None:
        self._held.add(fence)
        with self._starting:
            if self._renewer.ident is None:
                self._renewer.start()

    def let_go(self, lease: Lease) -> None:
        self._held.discard(lease.fence)
        with suppress(StoreError, Conflict):  # It then runs out by itself.
            with self._database.reading() as db:
                lease.check(db)
            with self._database.writing() as db:
                lease.end(db)

    def close(self) -> None:
        self._closed.set()

    def _renew(self) -> None:
        while not self._closed.wait(SECONDS / 4):
            if held := self._held.copy():
                with suppress(StoreError), self._database.writing() as db:
                    db.execute(
                        update(leases).where(leases.c.fence.in_(held)).values(until=self._database.now + SECONDS)
                    )
