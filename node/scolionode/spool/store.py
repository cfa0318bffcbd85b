"""Changes to the spool. Each is one transaction, so a crash leaves a job wholly before or after it."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict

from scolio.measurements.assessment import Assessment
from scolionode.dicom.identity import Kind
from scolionode.spool import wakeup
from scolionode.spool.catalogue import Catalogue
from scolionode.spool.files import Draft
from scolionode.spool.records import Arrival, Delivery, Encoded, Job, Verdict

_REPEAT = "This film came before with the same results, so they were not sent again. Re-run it to have them sent."
_DISCARDED = "An admin discarded what was not delivered."
_CHOSEN = """state != 'delivered' AND (:destination IS NULL OR destination = :destination)
             AND (:job IS NULL OR result IN (SELECT id FROM results WHERE job = :job))"""
_BATCH = 10


class Spool(Catalogue):
    """Any process may open it, and a missing one is made. Raises `OSError` with a one-line message."""

    def add(self, arrival: Arrival, film: Draft | None, verdict: Verdict, began: float) -> Job:
        """Records an instance, which is on disk when this returns. `began` is the `perf_counter` of its first byte."""
        syncing, now = time.perf_counter(), time.time()
        if film:
            film.sync()
        finished = None if verdict.state == "queued" else now
        times = {"receive": time.perf_counter() - began, "sync": time.perf_counter() - syncing}
        row = asdict(arrival) | asdict(verdict)
        row |= {"received": now, "finished": finished, "settled": finished}
        row |= {"has_film": film is not None, "times": json.dumps(times)}
        with self._database.writing() as db:
            added = db.execute(
                f"INSERT INTO jobs ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) RETURNING *",
                list(row.values()),
            ).fetchone()
            if film:
                self.files.keep({self.files.film(added["id"]): film})
            return self._job(db, added)

    def recover(self) -> None:
        """Queues again what the last node was measuring when it ended. That is not a try against the film."""
        with self._database.writing() as db:
            db.execute("UPDATE jobs SET state = 'queued' WHERE state = 'measuring'")

    def take(self) -> Job | None:
        """The next film to measure. Those that have crashed a worker come last, and one film's copies take turns."""
        with self._database.writing() as db:
            row = db.execute(
                """UPDATE jobs SET state = 'measuring' WHERE id = (
                       SELECT id FROM jobs INDEXED BY jobs_queued WHERE state = 'queued'
                       AND sop_instance_uid NOT IN (SELECT sop_instance_uid FROM jobs WHERE state = 'measuring')
                       ORDER BY tries, id LIMIT 1
                   ) RETURNING *"""
            ).fetchone()
            return row and self._job(db, row)

    def put_back(self, job: Job, failure: Verdict | None = None) -> None:
        """With `failure`, the try counts against the film."""
        with self._database.writing() as db:
            db.execute("UPDATE jobs SET state = 'queued' WHERE id = ?", [job.id])
            if failure:
                db.execute(
                    "UPDATE jobs SET tries = tries + 1, reason_code = ?, reason = ? WHERE id = ?",
                    [failure.reason_code, failure.reason, job.id],
                )

    def finish(
        self,
        job: Job,
        verdict: Verdict,
        *,
        assessment: Assessment | None = None,
        results: Sequence[Encoded] = (),
        routes: Mapping[str, Sequence[Kind]] | None = None,
        times: Mapping[str, float] | None = None,
        note: str | None = None,
    ) -> None:
        """Stores a job's results, and queues for each destination in `routes` those that it has not had."""
        with ExitStack() as stack:
            drafts = [stack.enter_context(self.files.draft()) for _ in results]
            for result, draft in zip(results, drafts, strict=True):
                draft.write(self._stored_bytes(result.sop_instance_uid) or result.content)
                draft.sync()
            with self._database.writing() as db:
                numbers = [_add_result(db, job, result) for result in results]
                queued = [
                    _queue(db, job, number, result, destination)
                    for number, result in zip(numbers, results, strict=True)
                    for destination, kinds in (routes or {}).items()
                    if result.kind in kinds
                ]
                db.execute(
                    """UPDATE jobs SET state = :state, reason_code = :reason_code, reason = :reason, note = :note,
                       finished = :now, resend = 0, times = :times, assessment = :assessment WHERE id = :id""",
                    asdict(verdict)
                    | {
                        "id": job.id,
                        "now": time.time(),
                        "note": _REPEAT if queued and not any(queued) else note,
                        "times": json.dumps({**job.times, **(times or {})}),
                        "assessment": assessment and json.dumps(assessment.to_dict()),
                    },
                )
                # A film that failed with no word to anybody waits for an admin, like a result that was rejected.
                if results or verdict.state != "failed":
                    _settle(db, job.id)
                self.files.keep(dict(zip(map(self.files.result, numbers), drafts, strict=True)))

    def delivered(self, delivery: Delivery, seconds: float) -> None:
        now = time.time()
        with self._database.writing() as db:
            db.execute(
                "UPDATE deliveries SET state = 'delivered', error = NULL, delivered = ?, seconds = ? WHERE id = ?",
                [now, seconds, delivery.id],
            )
            db.execute("INSERT OR IGNORE INTO destinations (name) VALUES (?)", [delivery.destination])
            db.execute("UPDATE destinations SET last_delivered_at = ? WHERE name = ?", [now, delivery.destination])
            _settle(db, delivery.job)

    def undelivered(self, delivery: Delivery, error: str, *, for_good: bool) -> None:
        with self._database.writing() as db:
            db.execute(
                "UPDATE deliveries SET state = ?, tries = tries + 1, error = ? WHERE id = ?",
                ["rejected" if for_good else "pending", error, delivery.id],
            )
            _note_error(db, delivery.destination, error)

    def unreachable(self, destination: str, error: str) -> None:
        with self._database.writing() as db:
            _note_error(db, destination, error)

    def retry(self, job_id: int | None = None, destination: str | None = None) -> int:
        """Sends undelivered results again now, rejected ones too, and returns how many."""
        if job_id is not None and not self.job(job_id):
            return 0
        with self._database.writing() as db:
            count = db.execute(
                f"UPDATE deliveries SET state = 'pending', tries = 0 WHERE {_CHOSEN}",
                {"job": job_id, "destination": destination},
            ).rowcount
        self.ring()
        return count

    def discard(self, job_id: int | None = None, destination: str | None = None) -> int:
        """Gives up undelivered results, so that their films' retention time starts, and returns how many."""
        with self._database.writing() as db:
            jobs = [
                job
                for (job,) in db.execute(
                    f"DELETE FROM deliveries WHERE {_CHOSEN} RETURNING (SELECT job FROM results WHERE id = result)",
                    {"job": job_id, "destination": destination},
                )
            ]
            for job in set(jobs):
                db.execute("UPDATE jobs SET note = ? WHERE id = ?", [_DISCARDED, job])
                _settle(db, job)
            if job_id and not destination:
                _settle(db, job_id)
        self.ring()
        return len(jobs)

    def rerun(self, job_id: int) -> bool:
        """Measures a finished film again and sends its results. False when it is not finished, or has been deleted."""
        if not self.job(job_id):
            return False
        with self._database.writing() as db:
            count = db.execute(
                """UPDATE jobs SET state = 'queued', tries = 0, resend = 1, finished = NULL, settled = NULL,
                   reason_code = NULL, reason = NULL, note = NULL WHERE id = ? AND has_film AND finished IS NOT NULL""",
                [job_id],
            ).rowcount
        self.ring()
        return bool(count)

    def ring(self) -> None:
        """Wakes the node that runs on this spool, from any process."""
        wakeup.ring(self.folder)

    def delete_files(self, settled_before: float) -> list[int]:
        """Deletes the films and results of some of the longest settled jobs, and returns those jobs' numbers."""
        with self._database.writing() as db:
            oldest = "SELECT id FROM jobs WHERE has_film = 1 AND settled <= ? ORDER BY settled LIMIT ?"
            jobs = [row["id"] for row in db.execute(oldest, [settled_before, _BATCH])]
            for job in jobs:
                db.execute("UPDATE jobs SET has_film = 0 WHERE id = ?", [job])
                self.files.film(job).unlink(missing_ok=True)
                for row in db.execute("UPDATE results SET has_file = 0 WHERE job = ? RETURNING id", [job]):
                    self.files.result(row["id"]).unlink(missing_ok=True)
        return jobs

    def forget(self, settled_before: float) -> int:
        """Deletes the records of some jobs whose files are gone, and returns how many."""
        with self._database.writing() as db:
            return db.execute(
                "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE has_film = 0 AND settled <= ? LIMIT ?)",
                [settled_before, _BATCH],
            ).rowcount

    def first_settled(self, *, has_film: bool) -> float | None:
        with self._database.reading() as db:
            row = db.execute("SELECT min(settled) FROM jobs WHERE has_film = ?", [has_film]).fetchone()
        return row[0]

    def _stored_bytes(self, uid: str) -> bytes | None:
        """A result that is made again differs in its time stamps, but one UID must stand for one object."""
        with self._database.reading() as db:
            row = db.execute("SELECT id FROM results WHERE sop_instance_uid = ? AND has_file", [uid]).fetchone()
        try:
            stored = self.files.result(row["id"]).read_bytes() if row else b""
        except FileNotFoundError:
            return None
        return stored if stored[128:132] == b"DICM" else None


def _add_result(db: sqlite3.Connection, job: Job, result: Encoded) -> int:
    number: int = db.execute(
        """INSERT INTO results (job, kind, sop_class_uid, sop_instance_uid, made, heading) VALUES (?, ?, ?, ?, ?, ?)
           ON CONFLICT (job, sop_instance_uid) DO UPDATE SET made = excluded.made RETURNING id""",
        [job.id, result.kind, result.sop_class_uid, result.sop_instance_uid, time.time(), result.heading],
    ).fetchone()[0]
    return number


def _queue(db: sqlite3.Connection, job: Job, number: int, result: Encoded, destination: str) -> bool:
    """A repeat sends nothing: a PACS that routes a study whenever it grows would otherwise never come to rest."""
    repeat = db.execute(
        """SELECT 1 FROM results r JOIN deliveries d ON d.result = r.id
           WHERE sop_instance_uid = ? AND destination = ? AND +state != 'rejected'
           AND NOT (SELECT resend FROM jobs WHERE id = ?)""",
        [result.sop_instance_uid, destination, job.id],
    ).fetchone()
    if not repeat:
        db.execute(
            """INSERT INTO deliveries (result, destination, queued) VALUES (?, ?, ?)
               ON CONFLICT (result, destination) DO UPDATE
               SET state = 'pending', queued = excluded.queued, tries = 0, error = NULL, delivered = NULL""",
            [number, destination, time.time()],
        )
    return not repeat


def _settle(db: sqlite3.Connection, job: int) -> None:
    db.execute(
        """UPDATE jobs SET settled = :now WHERE id = :job AND finished IS NOT NULL AND settled IS NULL AND NOT EXISTS (
               SELECT 1 FROM results r JOIN deliveries d ON d.result = r.id WHERE job = :job AND +d.state != 'delivered'
           )""",
        {"now": time.time(), "job": job},
    )


def _note_error(db: sqlite3.Connection, destination: str, error: str) -> None:
    db.execute("INSERT OR IGNORE INTO destinations (name) VALUES (?)", [destination])
    db.execute(
        "UPDATE destinations SET last_error = ?, last_error_at = ? WHERE name = ?", [error, time.time(), destination]
    )
