"""Questions about the spool. Each is answered from an index, however many jobs there have been."""

import json
import sqlite3
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from scolio.measurements.assessment import Assessment
from scolionode.spool.database import Database
from scolionode.spool.files import Files
from scolionode.spool.records import Arrival, Backlog, Delivery, Job, Result

_DELIVERIES = """
SELECT d.*, r.job, r.kind, r.sop_class_uid, r.sop_instance_uid, r.has_file
FROM deliveries d JOIN results r ON r.id = d.result
"""
_JOB_COLUMNS = (
    *(field.name for field in fields(Arrival)),
    *("id", "state", "received", "finished", "reason", "reason_code", "note", "tries"),
)
_MAX_ID = 2**63 - 1


class Catalogue:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = Files(folder)
        self._database = Database(folder / "spool.sqlite")

    def close(self) -> None:
        self._database.close()

    def job(self, job_id: int) -> Job | None:
        found = self._jobs("id = ?", [job_id]) if 0 < job_id <= _MAX_ID else []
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
            conditions.append(f"id IN (SELECT job FROM ({_DELIVERIES} WHERE d.state != 'delivered'))")
        chosen = f"SELECT id FROM jobs {index} WHERE {' AND '.join(conditions)} ORDER BY id DESC LIMIT ?"
        return self._jobs(f"id IN ({chosen})", [*values, min(limit, _MAX_ID)])

    def counts(self) -> dict[str, int]:
        """Jobs by state."""
        with self._database.reading() as db:
            return dict(db.execute("SELECT state, count(*) FROM jobs GROUP BY state").fetchall())

    def waiting(self) -> tuple[int, float | None]:
        """How many films are not finished, and when the oldest came."""
        with self._database.reading() as db:
            count, oldest = db.execute(
                "SELECT count(*), min(received) FROM jobs WHERE state IN ('queued', 'measuring')"
            ).fetchone()
        return count, oldest

    def backlogs(self) -> dict[str, Backlog]:
        """By the name of each destination that has been tried, or has results waiting."""
        with self._database.reading() as db:
            backlogs = {name: Backlog(0, 0, None, *rest) for name, *rest in db.execute("SELECT * FROM destinations")}
            for name, pending, rejected, oldest in db.execute(
                """SELECT destination, sum(state = 'pending'), sum(state = 'rejected'),
                          min(CASE state WHEN 'pending' THEN queued END)
                   FROM deliveries WHERE state != 'delivered' GROUP BY destination"""
            ):
                known = backlogs.get(name, Backlog())
                backlogs[name] = replace(known, pending=pending, rejected=rejected, oldest=oldest)
        return backlogs

    def next_delivery(self, destination: str) -> Delivery | None:
        """The oldest pending result. Those that have failed come after the others, so that they block none."""
        with self._database.reading() as db:
            row = db.execute(
                f"""{_DELIVERIES} WHERE destination = ? AND state != 'delivered' AND state = 'pending'
                    ORDER BY tries, d.id LIMIT 1""",
                [destination],
            ).fetchone()
        return row and self._delivery(row)

    def predecessor(self, job: Job) -> bytes | None:
        """The heading of the latest SR that was made for the same film of the same patient and study."""
        with self._database.reading() as db:
            row = db.execute(
                """SELECT heading FROM jobs j JOIN results r ON r.job = j.id
                   WHERE j.sop_instance_uid = ? AND study_uid = ? AND patient_id = ? AND kind = 'sr'
                   ORDER BY made DESC LIMIT 1""",
                [job.sop_instance_uid, job.study_uid, job.patient_id],
            ).fetchone()
        return row and row["heading"]

    def free_bytes(self) -> int:
        return self.files.free_bytes()

    def in_use(self) -> bool:
        """Whether a node is running on this spool."""
        return self.files.in_use()

    def _jobs(self, condition: str, values: list[Any]) -> list[Job]:
        with self._database.reading() as db:
            rows = db.execute(f"SELECT * FROM jobs WHERE {condition} ORDER BY id DESC", values).fetchall()
            return [self._job(db, row) for row in rows]

    def _job(self, db: sqlite3.Connection, row: sqlite3.Row) -> Job:
        results = db.execute("SELECT * FROM results WHERE job = ? ORDER BY made, id", [row["id"]])
        latest = {result["kind"]: self._result(result["id"], result) for result in results}
        deliveries = db.execute(f"{_DELIVERIES} WHERE r.job = ? ORDER BY d.id", [row["id"]])
        return Job(
            **{column: row[column] for column in _JOB_COLUMNS},
            assessment=row["assessment"] and Assessment.from_dict(json.loads(row["assessment"])),
            times=json.loads(row["times"]),
            has_film=bool(row["has_film"]),
            results=tuple(latest.values()),
            deliveries=tuple(map(self._delivery, deliveries)),
        )

    def _result(self, number: int, row: sqlite3.Row) -> Result:
        path = self.files.result(number) if row["has_file"] else None
        return Result(row["kind"], row["sop_class_uid"], row["sop_instance_uid"], path)

    def _delivery(self, row: sqlite3.Row) -> Delivery:
        columns = ("id", "job", "destination", "state", "tries", "error", "delivered", "seconds")
        return Delivery(**{column: row[column] for column in columns}, result=self._result(row["result"], row))
