"""Each destination's queue of results."""

import sqlite3
import time

from scolionode.store.catalogue import DELIVERIES, Catalogue
from scolionode.store.gathering import settle
from scolionode.store.records import Delivery

_DISCARDED = "An admin discarded what was not delivered."
_CHOSEN = f"""SELECT id, study FROM ({DELIVERIES}) WHERE state != 'delivered'
              AND (:destination IS NULL OR destination = :destination)
              AND (:job IS NULL OR study = (SELECT study FROM jobs WHERE id = :job))"""


class Deliveries(Catalogue):
    def delivered(self, delivery: Delivery, seconds: float) -> None:
        now = time.time()
        with self.database.writing() as db:
            known = db.execute(
                "UPDATE deliveries SET state = 'delivered', error = NULL, delivered = ?, seconds = ? WHERE id = ?",
                [now, seconds, delivery.id],
            ).rowcount
            db.execute("INSERT OR IGNORE INTO destinations (name) VALUES (?)", [delivery.destination])
            db.execute("UPDATE destinations SET last_delivered_at = ? WHERE name = ?", [now, delivery.destination])
            if known:
                settle(db, delivery.study)
            else:  # It was dropped while it was on its way.
                db.execute("UPDATE studies SET alert = 1 WHERE id = ? AND moved", [delivery.study])

    def undelivered(self, delivery: Delivery, error: str, *, for_good: bool) -> None:
        with self.database.writing() as db:
            db.execute(
                "UPDATE deliveries SET state = ?, tries = tries + 1, error = ? WHERE id = ?",
                ["rejected" if for_good else "pending", error, delivery.id],
            )
            _note_error(db, delivery.destination, error)

    def unreachable(self, destination: str, error: str) -> None:
        with self.database.writing() as db:
            _note_error(db, destination, error)

    def retry(self, job_id: int | None = None, destination: str | None = None) -> int:
        """Sends undelivered results again now, rejected ones too, and returns how many."""
        if job_id is not None and not self.job(job_id):
            return 0
        with self.database.writing() as db:
            count = db.execute(
                f"UPDATE deliveries SET state = 'pending', tries = 0 WHERE id IN (SELECT id FROM ({_CHOSEN}))",
                {"job": job_id, "destination": destination},
            ).rowcount
        self.ring()
        return count

    def discard(self, job_id: int | None = None, destination: str | None = None) -> int:
        """Gives up undelivered results, so that their films' retention time starts, and returns how many."""
        with self.database.writing() as db:
            chosen = db.execute(_CHOSEN, {"job": job_id, "destination": destination}).fetchall()
            db.executemany("DELETE FROM deliveries WHERE id = ?", [(each["id"],) for each in chosen])
            for study in {each["study"] for each in chosen}:
                db.execute("UPDATE jobs SET note = ? WHERE study = ? AND replaced_by IS NULL", [_DISCARDED, study])
                settle(db, study)
            if job_id and not destination:
                db.execute(
                    """UPDATE jobs SET settled = coalesce(settled, ?)
                       WHERE id = ? AND state = 'failed' AND film IS NULL""",
                    [time.time(), job_id],
                )
        self.ring()
        return len(chosen)


def _note_error(db: sqlite3.Connection, destination: str, error: str) -> None:
    db.execute("INSERT OR IGNORE INTO destinations (name) VALUES (?)", [destination])
    db.execute(
        "UPDATE destinations SET last_error = ?, last_error_at = ? WHERE name = ?", [error, time.time(), destination]
    )
