"""Unsigned work on a study, one draft for each person."""

import time

from scolionode.store.database import Database

ANYONE = ""
"""The owner of a draft that came from a viewer, which names no user of the node."""
_SEEN = "viewer:"
"""With an SR's UID, the owner of an empty draft that says that this SR has been offered."""


class Drafts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, study: int) -> dict[str, str]:
        """Their content by user."""
        with self._database.reading() as db:
            return dict(db.execute("SELECT user, content FROM drafts WHERE study = ? AND based_on", [study]).fetchall())

    def save(self, study: int, user: str, based_on: int, content: str) -> None:
        with self._database.writing() as db:
            db.execute("REPLACE INTO drafts VALUES (?, ?, ?, ?, ?)", [study, user, based_on, content, time.time()])

    def offer(self, study: int, origin: str, based_on: int, content: str) -> None:
        """Saves a viewer's draft for anyone, and puts the study on the worklist.

        Each SR counts once, since a PACS may route it again whenever its study grows.
        """
        with self._database.writing() as db:
            if db.execute("INSERT OR IGNORE INTO drafts VALUES (?, ?, 0, '', 0)", [study, _SEEN + origin]).rowcount:
                db.execute(
                    "REPLACE INTO drafts VALUES (?, ?, ?, ?, ?)", [study, ANYONE, based_on, content, time.time()]
                )
                db.execute("UPDATE studies SET review = 'open', urgent = 1 WHERE id = ?", [study])

    def delete(self, study: int, user: str) -> None:
        with self._database.writing() as db:
            db.execute("DELETE FROM drafts WHERE study = ? AND user = ?", [study, user])
