"""Questions about the spool. Each is answered from an index, however many jobs there have been."""

import json
import sqlite3
import time
from collections.abc import Collection
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from scolio.measurements.film import FilmReport
from scolio.report.study import StudyReport
from scolionode.store import wakeup
from scolionode.store.database import Database
from scolionode.store.files import Files
from scolionode.store.records import Alert, Arrival, Backlog, Delivery, Job, Result, Revision, Study

FILM_JSON = TypeAdapter(FilmReport)
DELIVERIES = """
SELECT d.*, r.revision, r.kind, r.sop_class_uid, r.sop_instance_uid, r.series_uid, r.has_file, r.digest, v.study, v.jobs
FROM deliveries d JOIN results r ON r.id = d.result JOIN revisions v ON v.id = r.revision
"""
_JOB_COLUMNS = (
    *(field.name for field in fields(Arrival)),
    *("id", "state", "received", "finished", "reason", "reason_code", "note", "tries", "instances"),
    *("study", "replaced_by", "revision", "heading", "image_digest"),
)
_STUDY = TypeAdapter(Study)
_MAX_ID = 2**63 - 1


class Catalogue:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = Files(folder)
        self.database = Database(self.files)

    def close(self) -> None:
        self.database.close()

    def ring(self) -> None:
        """Wakes the node that runs on this spool, from any process."""
        wakeup.ring(self.folder)

    def job(self, job_id: int) -> Job | None:
        found = self._jobs("SELECT id FROM jobs WHERE id = ?", [job_id]) if 0 < job_id <= _MAX_ID else []
        return found[0] if found else None

    def jobs(
        self,
        *,
        state: str | None = None,
        accession: str | None = None,
        undelivered: bool = False,
        before: int | None = None,
        limit: int = 50,
    ) -> list[Job]:
        """Newest first. `accession` is a prefix in either case, and `before` a job's number."""
        index, conditions = "", ["id < ?"]
        values: list[Any] = [_MAX_ID if before is None else max(0, min(before, _MAX_ID))]
        if state:
            conditions.append("state = ?")
            values.append(state)
        if accession:
            index = "INDEXED BY jobs_by_accession"
            conditions.append("accession >= ? AND accession < ?")
            values += [accession, accession + "\U0010ffff"]
        if undelivered:
            waiting = f"SELECT study, revision FROM ({DELIVERIES} WHERE d.state != 'delivered')"
            conditions.append(
                f"""id IN (SELECT j.id FROM ({waiting}) w JOIN revisions v ON v.id = w.revision
                           JOIN jobs j ON j.study = v.study AND j.revision = v.number)"""
            )
        chosen = f"SELECT id FROM jobs {index} WHERE {' AND '.join(conditions)} ORDER BY id DESC LIMIT ?"
        return self._jobs(chosen, [*values, min(limit, _MAX_ID)])

    def counts(self) -> dict[str, int]:
        """Jobs by state."""
        with self.database.reading() as db:
            return dict(db.execute("SELECT state, count(*) FROM jobs GROUP BY state").fetchall())

    def waiting(self) -> tuple[int, float | None]:
        """How many films are not finished, and when the oldest came."""
        with self.database.reading() as db:
            count, oldest = db.execute(
                "SELECT count(*), min(received) FROM jobs WHERE state IN ('queued', 'measuring')"
            ).fetchone()
        return count, oldest

    def backlogs(self) -> dict[str, Backlog]:
        """By the name of each destination that has been tried, or has results waiting."""
        with self.database.reading() as db:
            backlogs = {name: Backlog(0, 0, None, *rest) for name, *rest in db.execute("SELECT * FROM destinations")}
            for name, pending, rejected, oldest in db.execute(
                """SELECT destination, sum(state = 'pending'), sum(state = 'rejected'),
                          min(CASE state WHEN 'pending' THEN queued END)
                   FROM deliveries WHERE state != 'delivered' GROUP BY destination"""
            ):
                known = backlogs.get(name, Backlog())
                backlogs[name] = replace(known, pending=pending, rejected=rejected, oldest=oldest)
        return backlogs

    def next_delivery(self, destination: str, skip: Collection[int] = ()) -> Delivery | None:
        """The oldest pending result. Fetched films' come later, and those that have failed last, so they block none."""
        with self.database.reading() as db:
            row = db.execute(
                f"""{DELIVERIES} WHERE destination = ? AND state != 'delivered' AND state = 'pending'
                    AND d.id NOT IN (SELECT value FROM json_each(?)) ORDER BY tries, background, d.id LIMIT 1""",
                [destination, json.dumps(list(skip))],
            ).fetchone()
        return row and self._delivery(row)

    def study(self, study_id: int) -> Study | None:
        found = self._studies("WHERE id = ?", [study_id]) if 0 < study_id <= _MAX_ID else []
        return found[0] if found else None

    def unreported(self) -> int:
        """How many studies are gathering films, or are due. Those that wait for another search do not count."""
        with self.database.reading() as db:
            count: int = db.execute(
                """SELECT count(*) FROM studies INDEXED BY studies_unreported
                   WHERE report_at IS NOT NULL AND (deadline IS NOT NULL OR NOT searches OR report_at <= ?)""",
                [time.time()],
            ).fetchone()[0]
        return count

    def films(self, study_id: int) -> list[Job]:
        """The current copy of each of a study's films, in the order in which the films first came."""
        return self._jobs(
            """SELECT id FROM jobs j WHERE study = ? AND replaced_by IS NULL
               ORDER BY (SELECT min(id) FROM jobs WHERE sop_instance_uid = j.sop_instance_uid AND +study = j.study)""",
            [study_id],
        )

    def revision(self, study_id: int, number: int | None = None) -> Revision | None:
        """The newest, or the one with that number."""
        if number is None:
            return self._one_revision("study = ?", [study_id]) if 0 < study_id <= _MAX_ID else None
        fits = 0 < study_id <= _MAX_ID and 0 < number <= _MAX_ID
        return self._one_revision("study = ? AND number = ?", [study_id, number]) if fits else None

    def report(self, study_id: int, number: int | None = None) -> StudyReport | None:
        revision = self.revision(study_id, number)
        return revision.report if revision else None

    def last_reviewed(self, study_id: int) -> Revision | None:
        """The newest revision that a person made."""
        return self._one_revision("study = ? AND author = 'person'", [study_id])

    def superseded(self, study_id: int, report: StudyReport, destinations: Collection[str]) -> list[Result]:
        """The earlier results that one of the destinations has, or may be getting. Only a person outranks a person."""
        with self.database.reading() as db:
            rows = db.execute(
                f"""{DELIVERIES} WHERE v.study = ? AND v.number < ? AND v.author IN ('model', ?)
                    AND +state != 'rejected' AND +destination IN (SELECT value FROM json_each(?))
                    GROUP BY r.id ORDER BY r.id""",
                [study_id, report.revision, report.author.kind, json.dumps(list(destinations))],
            )
            return [self._result(row["result"], row) for row in rows]

    def earlier(self, patient_id: str) -> list[Revision]:
        """The newest revision of each study that is still filed under this ID, whoever issued it."""
        with self.database.reading() as db:
            rows = db.execute(
                """SELECT v.* FROM studies s JOIN revisions v ON v.study = s.id AND v.number = s.revision
                   WHERE patient_id = ? AND NOT withdrawn ORDER BY s.id""",
                [patient_id],
            )
            return [self._revision(db, row) for row in rows]

    def moved(self, film_uid: str, patient_id: str) -> bool:
        """Whether a film has come again, and is no longer this patient's."""
        with self.database.reading() as db:
            rows = db.execute(
                "SELECT patient_id FROM jobs WHERE sop_instance_uid = ? AND replaced_by IS NULL AND study_uid != ''",
                [film_uid],
            )
            owners = {owner for (owner,) in rows}
        return bool(owners) and patient_id not in owners

    def alerts(self) -> list[Alert]:
        with self.database.reading() as db:
            return [Alert(*row) for row in db.execute("SELECT id, moved FROM studies WHERE alert ORDER BY id")]

    def free_bytes(self) -> int:
        return self.files.free_bytes()

    def in_use(self) -> bool:
        """Whether a node is running on this spool."""
        return self.files.in_use()

    def _studies(self, clauses: str, values: list[Any]) -> list[Study]:
        with self.database.reading() as db:
            return [_STUDY.validate_python(dict(row)) for row in db.execute(f"SELECT * FROM studies {clauses}", values)]

    def _jobs(self, query: str, values: list[Any]) -> list[Job]:
        with self.database.reading() as db:
            return [self._job(db, number) for (number,) in db.execute(query, values)]

    def _job(self, db: sqlite3.Connection, number: int) -> Job:
        row = db.execute("SELECT * FROM jobs WHERE id = ?", [number]).fetchone()
        found = db.execute("SELECT * FROM revisions WHERE study = ? AND number = ?", [row["study"], row["revision"]])
        revision = next((self._revision(db, each) for each in found), None)
        return Job(
            **{column: row[column] for column in _JOB_COLUMNS},
            **{column: bool(row[column]) for column in ("has_film", "anyway", "silent")},  # type: ignore[arg-type]
            times=json.loads(row["times"]),
            model_film=row["film"] and FILM_JSON.validate_json(row["film"]),
            report=revision.report if revision else None,
            results=revision.results if revision else (),
            deliveries=revision.deliveries if revision else (),
        )

    def _one_revision(self, condition: str, values: list[Any]) -> Revision | None:
        with self.database.reading() as db:
            row = db.execute(f"SELECT * FROM revisions WHERE {condition} ORDER BY number DESC", values).fetchone()
            return row and self._revision(db, row)

    def _revision(self, db: sqlite3.Connection, row: sqlite3.Row) -> Revision:
        results = db.execute("SELECT * FROM results WHERE revision = ? ORDER BY id", [row["id"]]).fetchall()
        if not row["fingerprint"]:  # Format 1 kept a set of results for each re-run and repeat.
            results = list({each["kind"]: each for each in results}.values())
        deliveries = db.execute(f"{DELIVERIES} WHERE r.revision = ? ORDER BY d.id", [row["id"]])
        return Revision(
            **{column: row[column] for column in ("study", "number", "made", "fingerprint")},
            report=StudyReport.from_dict(json.loads(row["report"])),
            jobs=tuple(json.loads(row["jobs"])),
            image_digests=tuple(json.loads(row["image_digests"])),
            stored_heading=row["heading"],
            results=tuple(self._result(each["id"], each) for each in results),
            deliveries=tuple(map(self._delivery, deliveries)),
        )

    def _result(self, number: int, row: sqlite3.Row) -> Result:
        path = self.files.result(number, row["kind"]) if row["has_file"] else None
        return Result(
            row["kind"], row["sop_class_uid"], row["sop_instance_uid"], path, row["series_uid"], row["digest"]
        )

    def _delivery(self, row: sqlite3.Row) -> Delivery:
        columns = ("id", "study", "destination", "state", "tries", "error", "delivered", "seconds")
        job, result = max(json.loads(row["jobs"])), self._result(row["result"], row)
        return Delivery(**{column: row[column] for column in columns}, job=job, result=result)
