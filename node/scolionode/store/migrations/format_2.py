"""From a spool of format 2, which kept reports, to the record, which keeps the facts behind them."""

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

from pydicom import Dataset, dcmread
from sqlalchemy import Connection, Row, insert, select, text, update

from scolio.errors import UnreadableError
from scolio.followup.facts import FilmFacts
from scolio.followup.identity import gather, merged
from scolio.image.header import read_header
from scolio.image.patient import Filing, filing_of
from scolio.image.values import text as header_text
from scolio.report.priority import priority
from scolio.report.stored import FILM_JSON, completed, film_facts
from scolio.report.study import StudyReport
from scolionode.dicom.short_header import parsed, short_header_for
from scolionode.store import schema
from scolionode.store.audit import FROM_FILES
from scolionode.store.drafts import OFFERED
from scolionode.store.filing import film_values, position_of, same_picture
from scolionode.store.folding import search_text
from scolionode.store.gathering import filed
from scolionode.store.publishing import revision_values
from scolionode.store.reading import FILING_JSON, snapshot_in
from scolionode.store.schedule import change

_TABLES = ("studies", "jobs", "revisions", "results", "deliveries", "destinations", "drafts", "review_outcomes")
_SAME_IN_JOBS = """id received finished source address sop_class_uid sop_instance_uid study_uid study_date patient_id
    patient_name accession description unit reason_code reason note times tries instances replaced_by"""


@dataclass(frozen=True)
class _OldStudy:
    row: Row[Any]
    jobs: Sequence[Row[Any]]
    revisions: Sequence[Row[Any]]
    filing: Filing


def set_aside(db: Connection) -> None:
    for kind, name in db.execute(
        text("SELECT type, name FROM sqlite_master WHERE type IN ('trigger', 'index') AND sql NOT NULL")
    ).all():
        db.exec_driver_sql(f"DROP {kind} {name}")
    for table in ("study_search", "expected"):
        db.exec_driver_sql(f"DROP TABLE IF EXISTS {table}")
    for table in _TABLES:
        db.exec_driver_sql(f"ALTER TABLE {table} RENAME TO old_{table}")
    for table, column in (("jobs", "study"), ("jobs", "sop_instance_uid"), ("results", "revision")):
        db.exec_driver_sql(f"CREATE INDEX old_{table}_{column} ON old_{table} ({column})")


def convert(db: Connection, spool: Path) -> None:
    db.exec_driver_sql(  # Numbers stand in audit lines and links, so none is ever used again.
        """INSERT INTO sqlite_sequence
           SELECT substr(name, 5), seq FROM sqlite_sequence WHERE name IN ('old_jobs', 'old_studies')"""
    )
    for job in db.execute(text("SELECT j.*, s.resend FROM old_jobs j LEFT JOIN old_studies s ON s.id = j.study")):
        db.execute(insert(schema.jobs), _job(job, spool))
    rows = db.execute(text("SELECT * FROM old_studies ORDER BY study_uid, coalesce(site, ''), patient_id, id")).all()
    for _, alike in groupby(rows, lambda row: (row.study_uid, row.site or "", row.patient_id)):
        # Films that were reported one by one, or that a changed name split, come together.
        for parts in gather([_old_study(db, row) for row in alike], lambda part: part.filing):
            _add_study(db, spool, sorted(parts, key=lambda part: part.row.id))
    for study in db.scalars(
        select(schema.revisions.c.study).where(schema.revisions.c.standing, schema.revisions.c.signed)
    ).all():
        _note_what_was_signed(db, study)
    db.exec_driver_sql(
        "INSERT INTO review_outcomes SELECT study, month, unit, verdict, correction FROM old_review_outcomes"
    )
    for row in db.execute(text("SELECT * FROM old_destinations")).all():
        db.execute(insert(schema.destinations), row._asdict())
    settings = {"storage-inherited": "yes", FROM_FILES: str(_add_audit(db, spool))}
    if (key := spool / "export-key").exists():
        settings["key-export"] = key.read_bytes().hex()
    db.execute(insert(schema.settings), [{"name": name, "value": value} for name, value in settings.items()])
    for table in reversed(_TABLES):
        db.exec_driver_sql(f"DROP TABLE old_{table}")


def _job(job: Row[Any], spool: Path) -> dict[str, Any]:
    values = {name: getattr(job, name) for name in _SAME_IN_JOBS.split()}
    file, header = f"films/{job.id}.dcm" if job.has_film else None, _header(job, spool)
    if job.film and not job.finished:  # It waited for its results.
        values |= {"state": json.loads(job.film)["status"], "finished": job.received}
    return {
        "state": job.state if job.finished else "queued",
        "site": job.site or "",
        "origin": _origin(job),
        "series_uid": header_text(header, "SeriesInstanceUID") if header else "",
        "file": file,
        "settled": job.settled,
        "forced": job.anyway,
        "rerun": bool(job.resend and not job.finished),
        "background": job.background,
        "accession_key": job.accession.casefold(),
        "search": search_text(job.patient_name, job.patient_id, job.accession),
    } | values


def _origin(job: Row[Any]) -> str:
    return "earlier" if job.silent else "fetched" if job.background else "sent"


def _header(job: Row[Any], spool: Path) -> Dataset | None:
    with suppress(UnreadableError):
        return (
            parsed(job.heading) if job.heading else read_header(spool / f"films/{job.id}.dcm") if job.has_film else None
        )
    return None


def _old_study(db: Connection, row: Row[Any]) -> _OldStudy:
    jobs = db.execute(text("SELECT * FROM old_jobs WHERE study = :id ORDER BY id"), {"id": row.id}).all()
    revisions = db.execute(text("SELECT * FROM old_revisions WHERE study = :id ORDER BY number"), {"id": row.id}).all()
    headings = [each.heading for each in (*revisions, *jobs) if each.heading]
    header = parsed(headings[-1]) if headings else Dataset()
    if not headings:
        header.PatientID, header.PatientName, header.StudyDate = row.patient_id, row.patient_name, row.study_date
    return _OldStudy(row, jobs, revisions, replace(filing_of(header), study_uid=row.study_uid))


def _add_study(db: Connection, spool: Path, parts: list[_OldStudy]) -> None:
    live = [part for part in parts if not part.row.withdrawn]
    rows, jobs = (
        [part.row for part in live or parts],
        sorted((job for part in parts for job in part.jobs), key=lambda job: job.id),
    )
    number, filing = parts[0].row.id, merged([part.filing for part in live or parts])
    due = min((row.report_at for row in rows if row.report_at and (row.deadline or not row.searches)), default=None)
    alerted = next((part.row for part in parts if part.row.alert), None)
    verdicts = [row.review for row in rows if row.review]
    values = {
        "id": number,
        "site": rows[-1].site or "",
        "source": jobs[-1].source if jobs else "",
        "address": jobs[-1].address if jobs else "",
        "accession": rows[-1].accession,
        "accession_key": rows[-1].accession.casefold(),
        "unit": rows[-1].unit,
        "search": search_text(filing.patient.name, filing.patient.id, *dict.fromkeys(job.accession for job in jobs)),
        "received": rows[0].received,
        "updated": rows[-1].updated,
        "revision": max(part.row.revision for part in parts),
        "review": "open" if "open" in verdicts else next(reversed(verdicts), None),
        "withdrawn": not live,
        "alert": "misfiled" if alerted else None,
        "alert_job": alerted.moved if alerted else None,
        "routed": not all(job.silent for job in jobs),
        "background": all(job.background for job in jobs),
        "due": due,
        "deadline": max((row.deadline for row in rows if row.deadline), default=None) if due else None,
        "changed": due is not None,
        "resend": any(row.resend for row in rows),
        "search_due": min((row.report_at for row in rows if row.report_at and row.searches), default=None),
        "has_files": any(job.has_files for job in jobs),
        "settled": None
        if due or any(job.finished and not job.settled for job in jobs)
        else max((job.settled or 0 for job in jobs), default=0) or time.time(),
    }
    db.execute(insert(schema.studies), filed(filing) | values)
    reports = {each.id: StudyReport.from_dict(json.loads(each.report)) for part in parts for each in part.revisions}
    film_of = _add_films(db, spool, number, parts, reports)
    for part in parts:
        _add_revisions(db, spool, number, part, reports, film_of)
        _add_drafts(db, number, part.row.id)


def _add_films(
    db: Connection, spool: Path, study: int, parts: list[_OldStudy], reports: dict[int, StudyReport]
) -> dict[int, int]:
    """Returns the film of each job. The record has not seen their pixels, which the next copy of each will tell it."""
    film_of: dict[int, int] = {}
    home = {job.id: part for part in parts for job in part.jobs}
    reported = [
        (revision, job, digest, film, reports[revision.id])
        for revision in sorted((each for part in parts for each in part.revisions), key=lambda each: each.made)
        for job, digest, film in zip(
            json.loads(revision.jobs), json.loads(revision.image_digests), reports[revision.id].films, strict=True
        )
    ]
    jobs = sorted((job for part in parts for job in part.jobs), key=lambda job: (job.sop_instance_uid, job.id))
    for uid, group in groupby(jobs, lambda job: job.sop_instance_uid):
        copies, shown = list(group), [each for each in reported if each[3].uid == uid]
        measured = [job for job in copies if job.film or job.revision]
        if not measured or not (measured[-1].film or shown):
            continue
        job = measured[-1]
        model = FILM_JSON.validate_json(job.film) if job.film else completed(shown[-1][3])
        facts = FilmFacts(model)
        for _, _, digest, film, report in (each for each in shown if each[4].review):
            if digest == job.image_digest or same_picture(film, model):
                facts = film_facts(film, report)
        later = db.execute(text("SELECT * FROM old_jobs WHERE id = :id"), {"id": copies[-1].replaced_by}).first()
        header, part = _header(job, spool), home[job.id]
        series = header_text(header, "SeriesInstanceUID") if header else ""
        values = film_values(model, facts.person, facts.rejection) | {
            "study": study,
            "job": job.id,
            "origin": _origin(job),
        }
        values |= {
            name: getattr(job, name) for name in ("source", "address", "sop_class_uid", "sop_instance_uid", "study_uid")
        }
        sibling = next((each.heading for each in reversed(part.revisions) if each.heading), None)
        reference = replace(
            facts.reference,
            study_uid=job.study_uid,
            series_uid=series,
            sop_class_uid=job.sop_class_uid,
            sop_instance_uid=uid,
        )
        values |= {
            "site": job.site or "",
            "series_uid": series,
            "short_header": job.heading or (sibling and short_header_for(reference, sibling)),
            "filing": FILING_JSON.dump_json(part.filing).decode(),
            "position": position_of(model, f"{copies[0].id:021}"),
            "file": f"films/{job.id}.dcm" if job.has_film else None,
            "forced": job.anyway,
            # A copy that still waits takes the film, with its marks, to wherever it now belongs.
            "replaced": bool(later and (later.finished or later.film)) or (part.row.withdrawn and not later),
        }
        film = db.scalar(insert(schema.films).returning(schema.films.c.id), values)
        film_of |= {each.id: film for each in copies}
        finished = [each.id for each in copies if each.finished or each.film or each.revision]
        db.execute(update(schema.jobs).where(schema.jobs.c.id.in_(finished)), {"film": film, "study": study})
    signed = [report for *_, report in reported if report.review and not report.rejected]
    if signed:
        change(db, study, risser=signed[-1].risser, comment=signed[-1].comment)
    return film_of


def _add_revisions(
    db: Connection, spool: Path, study: int, part: _OldStudy, reports: dict[int, StudyReport], film_of: dict[int, int]
) -> None:
    """The newest stands. So does the last signed one, which no automated report may replace."""
    current = {film_of.get(job.id) for job in part.jobs if not job.replaced_by or job.replaced_by in film_of}
    signed = [each for each in part.revisions if each.author == "person"][-1:]
    kept = [each for each in signed if {film_of.get(job) for job in json.loads(each.jobs)} <= current]
    standing = [] if part.row.withdrawn else [*kept, *part.revisions[-1:]]
    headings = {job.id: job.heading for job in part.jobs}
    for old in part.revisions:
        report, jobs = reports[old.id], json.loads(old.jobs)
        film_header = headings.get(jobs[report.main_film or 0]) or old.heading
        values = revision_values(report, [film_of.get(job, 0) for job in jobs], old.heading, film_header)
        values |= {"study": study, "made": old.made, "standing": old in standing, "basis": "{}", "report": old.report}
        revision = db.scalar(insert(schema.revisions).returning(schema.revisions.c.id), values)
        theirs = [job.id for job in part.jobs if job.revision == old.number]
        db.execute(update(schema.jobs).where(schema.jobs.c.id.in_(theirs)), {"revision": revision})
        _add_results(
            db, spool, study, old, revision, standing=old in standing, newest=old is standing[-1] if standing else False
        )
    if standing and part.row.review == "open":
        found = priority(reports[standing[-1].id])
        change(db, study, rank=found.weight, reason=found.reason, outdated=bool(kept) and kept[0] is not standing[-1])


def _add_results(
    db: Connection, spool: Path, study: int, old: Row[Any], revision: int, *, standing: bool, newest: bool
) -> None:
    rows = db.execute(text("SELECT * FROM old_results WHERE revision = :id ORDER BY id"), {"id": old.id}).all()
    # Format 1 kept a set of results for each repeat.
    for uid in dict.fromkeys(row.sop_instance_uid for row in rows):
        same = [row for row in rows if row.sop_instance_uid == uid]
        row = max(same, key=lambda each: (each.has_file, each.id))
        numbers = ", ".join(str(each.id) for each in same)
        sent = db.execute(text(f"SELECT * FROM old_deliveries WHERE result IN ({numbers}) ORDER BY id")).all()
        file = f"results/{row.id}.{'hl7' if row.kind == 'hl7' else 'dcm'}" if row.has_file else None
        values = {name: getattr(row, name) for name in ("kind", "sop_class_uid", "sop_instance_uid", "series_uid")}
        values |= {
            "revision": revision,
            "file": file,
            "digest": row.digest or (file and _digest_if_whole(spool / file)),
        }
        note = row.kind == "rejection-note"
        values |= {"withdrawal": note, "standing": note or (newest if row.kind == "hl7" else standing)}
        add = insert(schema.results).returning(schema.results.c.id)
        shared = None if note or row.kind == "hl7" else db.scalar(add, values)
        for destination in dict.fromkeys(each.destination for each in sent):
            tried = [each for each in sent if each.destination == destination]
            last = tried[-1]
            # What waits of these two is made anew, from what its destination holds.
            result = shared or db.scalar(add, values if last.state == "delivered" else values | {"digest": None})
            delivery = {
                name: getattr(last, name)
                for name in ("destination", "state", "queued", "background", "tries", "error", "delivered", "seconds")
            }
            delivery["unanswered"] = int(last.state != "delivered" and any(each.state == "delivered" for each in tried))
            if note and last.state == "rejected":
                delivery["state"] = "declined"
            db.execute(insert(schema.deliveries), delivery | {"study": study, "result": result})
            if note and last.state == "delivered":
                _mark_withdrawn(db, study, destination, old)


def _mark_withdrawn(db: Connection, study: int, destination: str, by: Row[Any]) -> None:
    """A note listed the earlier revisions' objects, but an automated one never a person's."""
    revisions, results, deliveries = schema.revisions.c, schema.results.c, schema.deliveries.c
    listed = select(revisions.id).where(
        revisions.study == study, revisions.made < by.made, ~revisions.signed | (by.author == "person")
    )
    objects = select(results.id).where(results.revision.in_(listed), ~results.withdrawal, ~results.standing)
    held = deliveries.study == study, deliveries.destination == destination, deliveries.state == "delivered"
    db.execute(update(schema.deliveries).where(*held, deliveries.result.in_(objects)), {"state": "withdrawn"})


def _add_drafts(db: Connection, study: int, old_study: int) -> None:
    drafts = schema.drafts.c
    for row in db.execute(text("SELECT * FROM old_drafts WHERE study = :id"), {"id": old_study}).all():
        theirs = drafts.study == study, drafts.user == row.user
        if (known := db.scalar(select(drafts.content).where(*theirs))) is None:
            db.execute(insert(schema.drafts), row._asdict() | {"study": study})
        elif known:
            first, second = json.loads(known), json.loads(row.content)
            comment = " ".join(dict.fromkeys(filter(None, (first["comment"], second["comment"]))))[:1000]
            risser = first["risser"] if second["risser"] is None else second["risser"]
            both = second | {"films": first["films"] | second["films"], "comment": comment, "risser": risser}
            db.execute(update(schema.drafts).where(*theirs), {"content": json.dumps(both)})
        if row.user == "":
            change(db, study, **vars(OFFERED))


def _note_what_was_signed(db: Connection, study: int) -> None:
    """The facts as they are now count as what was signed, so that the upgrade itself reopens nothing."""
    if (seen := snapshot_in(db, study)) is None:
        return
    for revision in (each for each in seen.standing if each.report.review):
        unseen = {str(film.id) for film in seen.films if film.facts.person is None and film.id not in revision.films}
        basis = {key: value for key, value in seen.basis.items() if key not in unseen}
        db.execute(update(schema.revisions).where(schema.revisions.c.id == revision.id), {"basis": json.dumps(basis)})


def _add_audit(db: Connection, spool: Path) -> int:
    count = 0
    for line, entry in _audit_lines(spool):
        values = {"time": datetime.fromisoformat(entry["time"]).timestamp(), "event": entry["event"], "line": line}
        count += db.execute(insert(schema.audit), values).rowcount
    return count


def _audit_lines(spool: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for path in sorted((spool / "audit").glob("????-??.jsonl")):
        with path.open(errors="replace") as file:
            for line in file:
                with suppress(ValueError):  # A power cut can leave half a line.
                    yield line.rstrip("\n"), json.loads(line)


def _digest_if_whole(path: Path) -> str | None:
    """Format 1 kept no digest, but a file that is cut short is not written back the same."""
    try:
        content, again = path.read_bytes(), BytesIO()
        (dataset := dcmread(BytesIO(content))).save_as(again)
        whole = again.getvalue() == content and max(dataset.keys()).group > 0x0040
    except Exception:  # pydicom raises errors of every type on a damaged file.
        return None
    return hashlib.sha256(content).hexdigest() if whole else None
