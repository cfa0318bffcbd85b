"""Which study a film belongs to, which copy of a film is current, and when a study is to be reported.

Each function works inside its caller's transaction.
"""

import sqlite3
import time
from typing import Any

from scolio.image.patient import Patient
from scolionode.config.schema import Gathering
from scolionode.store.folding import fold

Row = sqlite3.Row | dict[str, Any]

_FROM_FILM = ("site", "issuer", "birth_date", "patient_name", "accession", "study_date", "unit")
RESULTS_OF_STUDY = "SELECT r.id FROM revisions v JOIN results r ON r.revision = v.id WHERE v.study = :study"


def issuer_of(patient: Patient) -> str:
    return "\\".join((patient.issuer, patient.universal_issuer)).rstrip("\\")


def search_text(job: Row) -> str:
    return fold(" ".join(job[key] for key in ("patient_name", "patient_id", "accession")))


def admit(db: sqlite3.Connection, job: Row, gathering: Gathering | None) -> None:
    """Makes a job its film's current copy. A queued one joins its study; with no `gathering`, a study of its own.

    A copy that is passed over replaces a reported one only if it names another patient or study.
    """
    others = db.execute("SELECT * FROM jobs WHERE sop_instance_uid = :sop_instance_uid AND id < :id", dict(job))
    copies = [each for each in others if _agree(each, job, "site")]
    skipped = job["state"] == "skipped"
    if skipped:
        copies = [each for each in copies if each["state"] == "skipped" or not _same_filing(each, job)]
    db.executemany("UPDATE jobs SET replaced_by = ? WHERE id = ?", [(job["id"], each["id"]) for each in copies])
    db.executemany(
        """UPDATE jobs SET state = json_extract(film, '$.status'), finished = ?
           WHERE id = ? AND state = 'measuring' AND film IS NOT NULL""",
        [(time.time(), each["id"]) for each in copies],
    )
    # The last copy in a study is not always the current one: a spool of format 1 has replaced films that still wait.
    last = max((each for each in copies if each["study"]), key=lambda each: each["id"], default=None)
    study = None if skipped else _join(db, job, last, gathering)
    if last and last["study"] != study:
        _leave(db, last, gathering, misfiled=not _same_filing(last, job))


def want_report(db: sqlite3.Connection, study: int, gathering: Gathering | None = None) -> None:
    """Starts or lengthens the study's wait for its report."""
    now = time.time()
    quiet = gathering.quiet_seconds if gathering else 0
    longest = max(gathering.longest_seconds, quiet) if gathering else 0
    db.execute(
        """UPDATE studies SET report_at = min(:quiet, coalesce(deadline, :longest)), changes = changes + 1,
           deadline = coalesce(deadline, :longest), updated = :now, searches = 0 WHERE id = :study""",
        {"study": study, "now": now, "quiet": now + quiet, "longest": now + longest},
    )
    schedule(db, study)


def want_report_later(db: sqlite3.Connection, study: int, seconds: float) -> None:
    """A study that is gathering films keeps its own time."""
    db.execute(
        "UPDATE studies SET report_at = iif(deadline IS NULL, ?, report_at), changes = changes + 1 WHERE id = ?",
        [time.time() + seconds, study],
    )
    schedule(db, study)


def schedule(db: sqlite3.Connection, study: int) -> None:
    """A report waits for the films that came before its deadline, and for any new copy of one of them."""
    db.execute(
        """UPDATE studies SET ready = report_at IS NOT NULL AND NOT EXISTS (
               SELECT 1 FROM jobs j WHERE study = :study AND replaced_by IS NULL AND finished IS NULL AND film IS NULL
               AND (received <= coalesce(deadline, received)
                    OR EXISTS (SELECT 1 FROM jobs WHERE study = :study AND replaced_by = j.id))
           ), background = coalesce((SELECT min(background) FROM jobs WHERE study = :study AND replaced_by IS NULL), 0)
           WHERE id = :study""",
        {"study": study},
    )
    settle(db, study)


def settle(db: sqlite3.Connection, study: int) -> None:
    """Starts the retention time of a study's films when nothing is left to do for it, and else stops it.

    A film that failed with no word to anybody waits for an admin, like a result that was rejected.
    """
    values = {"study": study, "now": time.time()}
    busy, held = db.execute(
        f"""SELECT report_at IS NOT NULL OR EXISTS (
                SELECT 1 FROM deliveries WHERE result IN ({RESULTS_OF_STUDY}) AND +state != 'delivered'
            ), review IS 'open' FROM studies WHERE id = :study""",
        values,
    ).fetchone()
    if busy:
        db.execute("UPDATE jobs SET settled = NULL WHERE study = :study AND replaced_by IS NULL AND settled", values)
        return
    db.execute(
        """UPDATE jobs SET held = :held AND replaced_by IS NULL, settled = coalesce(settled, :now)
           WHERE study = :study AND finished IS NOT NULL AND (replaced_by OR revision OR film NOT NULL OR settled)""",
        values | {"held": held},
    )


def _join(db: sqlite3.Connection, job: Row, last: Row | None, gathering: Gathering | None) -> int:
    instance = "" if gathering else job["sop_instance_uid"]
    candidates = db.execute(
        "SELECT * FROM studies WHERE study_uid = ? AND instance_uid = ?", [job["study_uid"], instance]
    )
    found = next((each for each in candidates if _belongs(job, each)), None)
    if last and _same_filing(last, job) and (found is None or found["id"] != last["study"]):
        found = _follow(db, job, last, found, instance)
    now = time.time()
    if found is None:
        found = db.execute(
            """INSERT INTO studies (study_uid, instance_uid, patient_id, received, updated)
               VALUES (?, ?, ?, ?, ?) RETURNING *""",
            [job["study_uid"], instance, job["patient_id"], now, now],
        ).fetchone()
    study: int = found["id"]
    values = {key: job[key] for key in _FROM_FILM} | {"search": search_text(job)}
    db.execute(
        f"UPDATE studies SET {', '.join(f'{key} = ?' for key in values)} WHERE id = ?", [*values.values(), study]
    )
    db.execute(
        """UPDATE studies SET moved = NULL, alert = 0 WHERE id = :study
           AND moved IN (SELECT id FROM jobs WHERE sop_instance_uid = :uid)""",
        {"study": study, "uid": job["sop_instance_uid"]},
    )
    anyway = bool(last and last["study"] == study and last["anyway"])
    db.execute("UPDATE jobs SET study = ?, anyway = anyway OR ? WHERE id = ?", [study, anyway, job["id"]])
    # A study that has been sent must go on being sent, or the PACS would keep an outdated revision.
    db.execute(
        "UPDATE jobs SET silent = (SELECT min(silent) FROM jobs WHERE study = ?) WHERE id = ?", [study, job["id"]]
    )
    want_report(db, study, gathering)
    return study


def _follow(db: sqlite3.Connection, job: Row, last: Row, found: Row | None, instance: str) -> Row | None:
    """The study for a film that comes again with the same Patient ID, but does not match its last copy's study.

    That study takes a corrected name once all its films have it, so that its revisions and its review go on.
    """
    old: Row = db.execute("SELECT * FROM studies WHERE id = ?", [last["study"]]).fetchone()
    if old["instance_uid"] != instance:  # Whole studies have been turned on or off.
        return old if old["review"] not in (None, "open") and _belongs(job, old) else found
    if _has_films(db, old["id"]) or (found and found["revision"]):
        return found
    if found:
        db.execute("UPDATE jobs SET study = ? WHERE study = ?", [old["id"], found["id"]])
        db.execute("DELETE FROM studies WHERE id = ?", [found["id"]])
    return old


def _leave(db: sqlite3.Connection, last: Row, gathering: Gathering | None, *, misfiled: bool) -> None:
    """Takes a film out of its study. Results that report it there and still wait are dropped."""
    study = last["study"]
    values = {"study": study, "job": last["id"], "uid": last["sop_instance_uid"]}
    if db.execute(
        "SELECT 1 FROM jobs WHERE study = :study AND sop_instance_uid = :uid AND revision", values
    ).fetchone():
        db.execute(f"DELETE FROM deliveries WHERE result IN ({RESULTS_OF_STUDY}) AND +state != 'delivered'", values)
        if misfiled:
            gone = f"EXISTS (SELECT 1 FROM deliveries WHERE result IN ({RESULTS_OF_STUDY}))"
            db.execute(
                f"UPDATE studies SET moved = :job, alert = {gone} WHERE id = :study AND moved IS NOT :job", values
            )
    if _has_films(db, study):
        return want_report(db, study, gathering)
    db.execute(
        """UPDATE studies SET withdrawn = 1, review = NULL, report_at = NULL, deadline = NULL, changes = changes + 1
           WHERE id = :study""",
        values,
    )
    schedule(db, study)


def _has_films(db: sqlite3.Connection, study: int) -> bool:
    return bool(db.execute("SELECT 1 FROM jobs WHERE study = ? AND replaced_by IS NULL", [study]).fetchone())


def _belongs(job: Row, study: Row) -> bool:
    """Many patients share an ID such as ANON, so the films of a whole study must also agree in name and birth date."""
    names = [(fold(each["patient_name"]), each["birth_date"]) for each in (job, study)]
    return (
        _same_filing(job, study) and _agree(job, study, "site") and bool(study["instance_uid"] or len(set(names)) == 1)
    )


def _same_filing(one: Row, other: Row) -> bool:
    return all(_agree(one, other, key) for key in ("patient_id", "issuer", "study_uid"))


def _agree(one: Row, other: Row, key: str) -> bool:
    return one[key] is None or other[key] is None or one[key] == other[key]
