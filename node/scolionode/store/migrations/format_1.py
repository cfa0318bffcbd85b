"""Brings a spool of format 1, which knew only films, to format 2."""

import json
import sqlite3
from io import BytesIO
from typing import Any, cast

from pydicom import dcmread
from sqlalchemy import Connection

from scolio.image.patient import patient_of
from scolionode.dicom.identity import derived_uid
from scolionode.store.migrations.format_2_tables import TABLES

_REBUILT = ("jobs", "results", "deliveries")
_JOB_COLUMNS = """id, state, received, finished, settled, tries, has_film, source, address, sop_class_uid,
    sop_instance_uid, study_uid, study_date, patient_id, patient_name, accession, description, unit, reason_code,
    reason, note, times, assessment"""
_DELIVERY_COLUMNS = "id, result, destination, state, queued, tries, error, delivered, seconds"


def to_format_2(connection: Connection) -> None:
    db = cast(sqlite3.Connection, connection.connection.driver_connection)
    db.row_factory = sqlite3.Row
    try:
        _convert(db)
    finally:
        db.row_factory = None


def _convert(db: sqlite3.Connection) -> None:
    for (index,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL").fetchall():
        db.execute(f"DROP INDEX {index}")
    for table in _REBUILT:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in TABLES.split(";"):  # `executescript` would end the transaction.
        db.execute(statement)
    for table in _REBUILT:  # Numbers name files and audit entries, so none is ever used again.
        db.execute(
            "INSERT INTO sqlite_sequence SELECT ?, seq FROM sqlite_sequence WHERE name = ?", [table, f"old_{table}"]
        )
    db.execute(f"INSERT INTO jobs ({_JOB_COLUMNS}, has_files) SELECT {_JOB_COLUMNS}, has_film FROM old_jobs")
    db.execute(f"INSERT INTO deliveries ({_DELIVERY_COLUMNS}) SELECT {_DELIVERY_COLUMNS} FROM old_deliveries")
    db.execute(
        """UPDATE jobs SET replaced_by = (
               SELECT max(id) FROM jobs later WHERE later.sop_instance_uid = jobs.sop_instance_uid
               AND later.id > jobs.id AND later.source = jobs.source
               AND (later.assessment IS NOT NULL OR later.finished IS NULL)
           )"""
    )
    for job in db.execute("SELECT * FROM old_jobs WHERE id IN (SELECT job FROM old_results) ORDER BY id"):
        _add_revision(db, job)
    db.execute(
        """UPDATE jobs SET anyway = 1 WHERE finished IS NULL AND study IS NULL
           AND id IN (SELECT id FROM old_jobs WHERE resend)"""
    )
    db.execute(
        "UPDATE studies SET resend = 1 WHERE id IN (SELECT study FROM jobs JOIN old_jobs USING (id) WHERE resend)"
    )
    _drop_superseded(db)
    for table in reversed(_REBUILT):
        db.execute(f"DROP TABLE old_{table}")


def _add_revision(db: sqlite3.Connection, job: sqlite3.Row) -> None:
    """A job that repeats the results of the film's last one joins that revision."""
    results = db.execute("SELECT * FROM old_results WHERE job = ? ORDER BY made, id", [job["id"]]).fetchall()
    heading = next((each["heading"] for each in reversed(results) if each["heading"]), None)
    study, number = _study(db, job, heading and patient_of(dcmread(BytesIO(heading))).issuer)
    newest = db.execute("SELECT id FROM revisions WHERE study = ? AND number = ?", [study, number]).fetchone()
    had = {uid for (uid,) in db.execute("SELECT sop_instance_uid FROM results WHERE revision = ?", newest or [0])}
    if not had >= {each["sop_instance_uid"] for each in results}:
        number += 1
        newest = db.execute(
            """INSERT INTO revisions (study, number, made, author, jobs, image_digests, fingerprint, heading, report)
               VALUES (?, ?, ?, 'model', ?, '[""]', '', ?, ?) RETURNING id""",
            [study, number, results[-1]["made"], json.dumps([job["id"]]), heading, json.dumps(_report(job, number))],
        ).fetchone()
    db.execute("UPDATE studies SET revision = ? WHERE id = ?", [number, study])
    db.execute("UPDATE jobs SET study = ?, revision = ? WHERE id = ?", [study, number, job["id"]])
    latest = {each["kind"]: each["id"] for each in results}
    for each in results:
        uid = each["sop_instance_uid"]
        db.execute(
            "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
            [
                each["id"],
                newest[0],
                each["kind"],
                each["sop_class_uid"],
                uid,
                derived_uid(uid, "series"),
                each["has_file"],
            ],
        )
        if each["id"] != latest[each["kind"]]:
            db.execute("DELETE FROM deliveries WHERE result = ? AND state != 'delivered'", [each["id"]])


def _study(db: sqlite3.Connection, job: sqlite3.Row, issuer: str | None) -> tuple[int, int]:
    """The film's study, and its newest revision's number."""
    row = dict(job) | {"issuer": issuer}
    same = (
        "study_uid = :study_uid AND instance_uid = :sop_instance_uid AND patient_id = :patient_id AND issuer IS :issuer"
    )
    if found := db.execute(f"SELECT id, revision FROM studies WHERE {same}", row).fetchone():
        return found["id"], found["revision"]
    (study,) = db.execute(
        """INSERT INTO studies (study_uid, instance_uid, patient_id, issuer, patient_name, accession, study_date, unit,
                                received, updated)
           VALUES (:study_uid, :sop_instance_uid, :patient_id, :issuer, :patient_name, :accession, :study_date, :unit,
                   :received, :received) RETURNING id""",
        row,
    ).fetchone()
    return study, 0


def _report(job: sqlite3.Row, number: int) -> dict[str, Any]:
    film = json.loads(job["assessment"] or '{"model_version": "", "status": "failed"}')
    measured, version = film["status"] == "measured", film["model_version"]
    return {
        "model_version": version,
        "revision": number,
        "author": {"kind": "model", "name": version},
        "films": [film | {"uid": job["sop_instance_uid"], "view": "frontal" if measured else None}],
        "main_film": 0 if measured else None,
        "impression": f"Largest angle {film['max_cobb']:.0f}°." if measured else f"Not measured. {job['reason'] or ''}",
    }


def _drop_superseded(db: sqlite3.Connection) -> None:
    """Results that wait must not follow newer ones, nor go out under a patient that the film has left."""
    db.execute(
        """UPDATE studies SET withdrawn = 1 WHERE NOT EXISTS (
               SELECT 1 FROM jobs j LEFT JOIN jobs later ON later.id = j.replaced_by WHERE j.study = studies.id
               AND (later.id IS NULL OR (later.patient_id = j.patient_id AND later.study_uid = j.study_uid))
           )"""
    )
    db.execute(
        """DELETE FROM deliveries WHERE state != 'delivered' AND NOT EXISTS (
               SELECT 1 FROM results r JOIN revisions v ON v.id = r.revision JOIN studies s ON s.id = v.study
               JOIN revisions newest ON newest.study = s.id AND newest.number = s.revision
               JOIN results same ON same.revision = newest.id AND same.sop_instance_uid = r.sop_instance_uid
               WHERE r.id = deliveries.result AND NOT s.withdrawn
           )"""
    )
    waiting = """SELECT v.study FROM deliveries d JOIN results r ON r.id = d.result
                 JOIN revisions v ON v.id = r.revision WHERE d.state != 'delivered'"""
    db.execute("UPDATE jobs SET settled = finished WHERE study IS NOT NULL AND settled IS NULL")
    db.execute(f"UPDATE jobs SET settled = NULL WHERE study IN ({waiting})")
