"""Deleting files and records whose time is over, a few at a time, so that no arriving film waits long."""

from scolionode.store.catalogue import Catalogue
from scolionode.store.gathering import RESULTS_OF_STUDY

_OLDEST = "SELECT id FROM jobs WHERE has_files = ? AND held = ? AND settled <= ? ORDER BY settled LIMIT 10"


class Expiry(Catalogue):
    """A job is `held` while its study waits for review."""

    def first_settled(self, *, has_files: bool, held: bool) -> float | None:
        with self.database.reading() as db:
            row = db.execute("SELECT min(settled) FROM jobs WHERE has_files = ? AND held = ?", [has_files, held])
            return row.fetchone()[0]

    def delete_files(self, settled_before: float, *, held: bool) -> list[int]:
        """Returns the numbers of the jobs whose films went. A study's results go with its last film."""
        with self.database.writing() as db:
            jobs = db.execute(
                f"UPDATE jobs SET has_film = 0, has_files = 0 WHERE id IN ({_OLDEST}) RETURNING id, study",
                [True, held, settled_before],
            ).fetchall()
            for job, study in jobs:
                self.files.film(job).unlink(missing_ok=True)
                for result in db.execute(
                    f"""UPDATE results SET has_file = 0 WHERE id IN ({RESULTS_OF_STUDY}) AND has_file
                        AND NOT EXISTS (SELECT 1 FROM jobs WHERE study = :study AND (+has_files OR settled IS NULL))
                        RETURNING id, kind""",
                    {"study": study},
                ):
                    self.files.result(*result).unlink(missing_ok=True)
        return [job for job, _ in jobs]

    def forget(self, settled_before: float, *, held: bool) -> None:
        """Deletes the records of jobs whose files are gone. A study goes with its last job."""
        with self.database.writing() as db:
            studies = db.execute(
                f"DELETE FROM jobs WHERE id IN ({_OLDEST}) RETURNING study", [False, held, settled_before]
            )
            for (study,) in studies.fetchall():
                if not db.execute("SELECT 1 FROM jobs WHERE study = ?", [study]).fetchone():
                    for result in db.execute(
                        f"SELECT id, kind FROM results WHERE id IN ({RESULTS_OF_STUDY})", {"study": study}
                    ):
                        self.files.result(*result).unlink(missing_ok=True)
                    db.execute("DELETE FROM studies WHERE id = ?", [study])

    def compact_search(self) -> None:
        """Until this, the search index keeps the letters of forgotten names, in threes."""
        with self.database.writing() as db:
            db.execute("INSERT INTO study_search (study_search) VALUES ('optimize')")

    def correct_times(self, now: float) -> None:
        """A job that settled while the clock was far ahead would be kept until that day."""
        with self.database.writing() as db:
            db.execute(
                """UPDATE jobs SET settled = :now
                   WHERE has_files IN (0, 1) AND held IN (0, 1) AND settled > :now + 86400""",
                {"now": now},
            )

    def last_arrival(self) -> float | None:
        with self.database.reading() as db:
            row = db.execute("SELECT received FROM jobs ORDER BY id DESC LIMIT 1").fetchone()
        return row and row["received"]
