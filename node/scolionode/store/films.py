"""The queue of films: from their arrival until they are measured."""

import json
import sqlite3
import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from scolio.measurements.film import FilmReport
from scolionode.config.schema import Gathering
from scolionode.dicom.verdict import Verdict
from scolionode.store.catalogue import FILM_JSON, Catalogue
from scolionode.store.files import Draft
from scolionode.store.gathering import admit, schedule, want_report
from scolionode.store.records import Arrival, Job

_EXPECTED_SECONDS = 3600
_REMEMBERED_SECONDS = 7 * 86400
_QUEUE_AGAIN = "state = 'queued', finished = NULL, settled = NULL, film = NULL"


class Films(Catalogue):
    def add(
        self, arrival: Arrival, film: Draft | None, verdict: Verdict, began: float, gathering: Gathering | None = None
    ) -> Job:
        """Records an instance, which is on disk when this returns. `began` is the `perf_counter` of its first byte."""
        syncing = time.perf_counter()
        if film:
            film.sync()
        times = {"receive": time.perf_counter() - began, "sync": time.perf_counter() - syncing}
        with self.database.writing() as db:
            now = time.time()
            finished = None if verdict.state == "queued" else now
            row = asdict(arrival) | asdict(verdict) | {"received": now, "finished": finished, "settled": finished}
            row |= {"has_film": film is not None, "has_files": film is not None, "times": json.dumps(times)}
            if fetched := db.execute(
                "SELECT send FROM expected WHERE study_uid = ? AND until > ?", [arrival.study_uid, now]
            ).fetchone():
                row |= {"background": True, "silent": not fetched["send"]}
            added = _add_other_class(db, row) if verdict.reason_code == "sop-class" else _insert(db, row)
            if film:
                admit(db, added, gathering)
                self.files.keep({self.files.film(added["id"]): film})
            return self._job(db, added["id"])

    def expect(self, study_uid: str, *, send: bool = True, then: int | None = None) -> None:
        """Call before fetching a study: for an hour, its films queue behind new ones.

        Without `send` its results go to no destination. `then` is a study to revise once this one is reported.
        """
        now = time.time()
        with self.database.writing() as db:
            db.execute("DELETE FROM expected WHERE until < ?", [now - _REMEMBERED_SECONDS])
            db.execute("REPLACE INTO expected VALUES (?, ?, ?, ?)", [study_uid, now + _EXPECTED_SECONDS, send, then])

    def recover(self) -> None:
        """Queues again what the last node was measuring when it ended. That is not a try against the film."""
        with self.database.writing() as db:
            db.execute("UPDATE jobs SET state = 'queued' WHERE state = 'measuring' AND film IS NULL")

    def take(self, gathering: Gathering | None = None, *, background: bool = True) -> Job | None:
        """The next film to measure. Those that have crashed a worker come later, and fetched ones last, if at all."""
        with self.database.writing() as db:
            row = db.execute(
                """UPDATE jobs SET state = 'measuring' WHERE id = (
                       SELECT id FROM jobs INDEXED BY jobs_queued WHERE state = 'queued' AND background <= ?
                       ORDER BY background, tries, id LIMIT 1
                   ) RETURNING *""",
                [background],
            ).fetchone()
            if row is None:
                return None
            if not row["replaced_by"] and not row["study"]:  # It was passed over at first, or comes from format 1.
                admit(db, row, gathering)
            return self._job(db, row["id"])

    def put_back(self, job: Job, failure: Verdict) -> None:
        """The try counts against the film."""
        with self.database.writing() as db:
            (study,) = db.execute(
                f"""UPDATE jobs SET {_QUEUE_AGAIN}, tries = tries + 1, reason_code = ?, reason = ? WHERE id = ?
                    RETURNING study""",
                [failure.reason_code, failure.reason, job.id],
            ).fetchone()
            if study:
                schedule(db, study)

    def measured(
        self,
        job: Job,
        film: FilmReport,
        heading: bytes | None = None,
        image_digest: str = "",
        times: Mapping[str, float] | None = None,
    ) -> None:
        """A film that is a study of its own stays `measuring` until its results are stored."""
        values = {"film": FILM_JSON.dump_json(film).decode(), "heading": heading, "image_digest": image_digest}
        values |= {"times": json.dumps({**job.times, **(times or {})})}
        self._end(job, Verdict(film.status, film.reason_code, film.reason), values)

    def fail(self, job: Job, verdict: Verdict) -> None:
        """Ends a job that can have no results."""
        self._end(job, verdict, {"film": None, "revision": None})

    def rerun(self, job_id: int) -> int | None:
        """Measures a film again, and sends its study's results. Returns the number of the job that is queued.

        That is the film's current copy, so that an older one never undoes a correction.
        None when it is not finished, or has been deleted.
        """
        job = self.job(job_id)
        while job and job.replaced_by:
            job = self.job(job.replaced_by)
        if job is None:
            return None
        with self.database.writing() as db:
            row = db.execute(
                f"""UPDATE jobs SET {_QUEUE_AGAIN}, anyway = anyway OR state = 'skipped', tries = 0, background = 0,
                    silent = 0, reason_code = NULL, reason = NULL, note = NULL
                    WHERE id = ? AND has_film AND finished IS NOT NULL AND replaced_by IS NULL RETURNING study""",
                [job.id],
            ).fetchone()
            if row and row["study"]:
                db.execute("UPDATE studies SET resend = 1 WHERE id = ?", [row["study"]])
                _report_soon(db, row["study"])
        self.ring()
        return row and job.id

    def _end(self, job: Job, verdict: Verdict, values: dict[str, Any]) -> None:
        with self.database.writing() as db:
            study, replaced, lone = db.execute(
                """SELECT study, replaced_by, instance_uid FROM jobs j LEFT JOIN studies s ON s.id = j.study
                   WHERE j.id = ?""",
                [job.id],
            ).fetchone()
            values |= {"reason_code": verdict.reason_code, "reason": verdict.reason, "assessment": None}
            if replaced or not (lone and values["film"]):
                now = time.time()
                values |= {"state": verdict.state, "finished": now, "settled": None if study else now}
            db.execute(
                f"UPDATE jobs SET {', '.join(f'{key} = ?' for key in values)} WHERE id = ?", [*values.values(), job.id]
            )
            if study and replaced:
                schedule(db, study)
            elif study:
                _report_soon(db, study)


def _report_soon(db: sqlite3.Connection, study: int) -> None:
    """At once, unless the study is still gathering."""
    if db.execute("UPDATE studies SET changes = changes + 1 WHERE id = ? AND deadline NOT NULL", [study]).rowcount:
        schedule(db, study)
    else:
        want_report(db, study)


def _insert(db: sqlite3.Connection, row: dict[str, Any]) -> sqlite3.Row:
    statement = f"INSERT INTO jobs ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) RETURNING *"
    added: sqlite3.Row = db.execute(statement, list(row.values())).fetchone()
    return added


def _add_other_class(db: sqlite3.Connection, row: dict[str, Any]) -> sqlite3.Row:
    """A CT or MR study is none of the node's business: its slices share one job, which names no patient."""
    same = "reason_code = 'sop-class' AND study_uid = :study_uid AND source = :source AND reason = :reason"
    counted = db.execute(f"UPDATE jobs SET instances = instances + 1 WHERE {same} RETURNING *", row).fetchall()
    nobody = dict.fromkeys(("patient_id", "issuer", "birth_date", "patient_name", "description"), "")
    return counted[0] if counted else _insert(db, row | nobody)
