"""From a measured copy to the facts of its film: which film it is, whose, and what the model made of it."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, insert, select, update

from scolio.followup.identity import under_one_id
from scolio.image.patient import Filing
from scolio.measurements.film import FilmReport
from scolio.report.stored import FILM_JSON
from scolionode.store import audit, gathering
from scolionode.store.leases import Lease
from scolionode.store.reading import FILING_JSON, digest_of
from scolionode.store.records import Arrival, Job
from scolionode.store.schedule import Timing, change
from scolionode.store.schema import films, jobs, studies
from scolionode.store.store import Store

_CORRECTABLE = ("name", "sex", "birth_date")


@dataclass(frozen=True, kw_only=True)
class Copy:
    """What a worker found in one job's file."""

    film: FilmReport
    filing: Filing
    short_header: bytes | None
    taken: str = ""
    """Sorts the films of a study by their headers alone."""
    pixels: str = ""
    """The digest of its stored values and geometry. Empty when it could not be decoded."""
    basis: str = ""
    """The digest of all that the model's marks follow from."""
    times: Mapping[str, float] = field(default_factory=dict)


def known_marks(store: Store, job: Job) -> dict[str, FilmReport]:
    """The model's marks that spare the networks a run, by the `basis` or the `pixels` that a copy must have."""
    if job.rerun:
        return {}
    with store.reading() as db:
        rows = _namesakes(db, job)
    marks = {row.pixels if _is_reviewed(row) else row.basis: (row, FILM_JSON.validate_json(row.model)) for row in rows}
    return {key: film for key, (row, film) in marks.items() if key and (film.status == "measured" or _is_reviewed(row))}


def file_copy(store: Store, lease: Lease, job: Job, copy: Copy, timing: Timing, *, routed: bool) -> None:
    """Finishes a job. `routed` has its study's results sent. Raises `Conflict`."""
    with store.writing() as db:
        lease.finish(db)
        slot = [
            row
            for row in _namesakes(db, job)
            if row.series_uid in ("", job.series_uid) or (row.pixels and row.pixels == copy.pixels)
        ]
        uids = {job.study_uid, *(row.study_uid for row in slot)}
        before = gathering.fingerprints(db, job.site, uids)
        film_id = _keep(db, job, copy, slot)
        outcome = {"state": copy.film.status, "reason_code": copy.film.reason_code, "reason": copy.film.reason}
        values = {
            "finished": time.time(),
            "film": film_id,
            "rerun": False,
            "times": json.dumps({**job.times, **copy.times}),
        }
        study = db.scalar(select(films.c.study).where(films.c.id == film_id))
        db.execute(update(jobs).where(jobs.c.id == job.id), outcome | values | {"study": study})
        for uid in sorted(uids, key=lambda uid: uid != job.study_uid):
            gathering.regroup(db, job.site, uid)
        study = db.scalar(select(films.c.study).where(films.c.id == film_id))
        flags = (
            {"has_files": True}
            | ({"routed": True} if routed else {})
            | ({"resend": True, "changed": True} if job.rerun else {})
        )
        change(db, study, **flags)
        wait = replace(timing, quiet_seconds=0) if job.rerun else timing
        received = time.time() if job.rerun else job.received
        gathering.follow_changes(db, before, gathering.fingerprints(db, job.site, uids), study, received, wait)
        audit.record(db, "finished", job=job.id, status=copy.film.status, reason_code=copy.film.reason_code)


def skipped_copy(db: Connection, job: int, arrival: Arrival, filing: Filing, timing: Timing) -> None:
    """A copy that is not to be measured replaces a film only if it names another patient or study."""
    for row in _namesakes(db, arrival):
        if not row.replaced and row.series_uid in ("", arrival.series_uid) and not _stays(row, filing):
            before = gathering.fingerprints(db, arrival.site, [row.study_uid])
            gathering.leave(db, row)
            _replace(db, row, job)
            gathering.regroup(db, arrival.site, row.study_uid)
            after = gathering.fingerprints(db, arrival.site, [row.study_uid])
            gathering.follow_changes(db, before, after, None, time.time(), timing)


def keep_file(db: Connection, arrival: Arrival, file: str) -> bool:
    """A copy that the node asked for again gives its film a file, and changes no fact. False if none is its."""
    for row in _namesakes(db, arrival):
        if not row.replaced and row.series_uid in ("", arrival.series_uid):
            db.execute(update(films).where(films.c.id == row.id), {"file": file})
            change(db, row.study, has_files=True)
            db.execute(
                update(studies).where(studies.c.id == row.study, studies.c.settled > 0), {"settled": time.time()}
            )
            return True
    return False


def film_values(model: FilmReport | str, person: FilmReport | str | None, rejection: str | None) -> dict[str, Any]:
    """The columns of a film's facts. Stored JSON stays as it is, so that no upgrade changes its digest."""
    stored = [FILM_JSON.dump_json(each).decode() if isinstance(each, FilmReport) else each for each in (model, person)]
    return {"model": stored[0], "person": stored[1], "rejection": rejection, "digest": digest_of(*stored, rejection)}


def position_of(film: FilmReport, taken: str) -> str:
    return f"{('frontal', 'lateral', None).index(film.view)} {taken} {film.uid}"


def same_picture(first: FilmReport, second: FilmReport) -> bool:
    """For a film whose pixels the record has never seen: whether marks on the one fit the other."""
    if not (first.frame and second.frame):
        return False
    frames = [
        (np.round(each.to_stored, 4).tolist(), each.stored_shape, each.spacing) for each in (first.frame, second.frame)
    ]
    sides = first.reviewed or second.reviewed or first.frame.right_side == second.frame.right_side
    if frames[0] != frames[1] or not sides:
        return False
    if min(len(first.vertebrae), len(second.vertebrae)) < 2:
        return True
    one, other = first.landmarks().spine, second.landmarks().spine
    apart = np.linalg.norm(one.centres[:, None] - other.centres, axis=2).min(axis=1)
    return bool(np.median(apart) < 0.15 * one.pitch)


def _keep(db: Connection, job: Job, copy: Copy, slot: Sequence[Row[Any]]) -> int:
    """`slot` are the films that have stood for this instance. Returns the one that the copy is of."""
    current = next((row for row in reversed(slot) if not row.replaced), None)
    same = next((row for row in slot if row.pixels and row.pixels == copy.pixels), None)
    if not same and current and _may_be(current, copy):
        same = current
    if (
        current
        and current.origin == "sent"
        and job.id != current.job
        and (job.origin != "sent" or job.id < current.job)
    ):
        # The header that was last sent says whose the film is, and which pixels stand.
        if same and same.id == current.id:
            db.execute(update(films).where(films.c.id == current.id), _measured(current, job, copy))
        if job.id < current.job:
            db.execute(update(jobs).where(jobs.c.id == job.id), {"replaced_by": current.job})
        return int(current.id)
    for row in (row for row in slot if not row.replaced):
        if _stays(row, copy.filing):
            _correct_study(db, row, copy.filing)
        elif row is not same:
            gathering.leave(db, row)
        _replace(db, row, job.id)
    arrival = ("site", "source", "address", "origin", "sop_class_uid", "sop_instance_uid", "series_uid", "study_uid")
    values = {name: getattr(job, name) for name in arrival} | _measured(same, job, copy)
    values |= {"job": job.id, "replaced": False, "short_header": copy.short_header}
    values |= {"filing": FILING_JSON.dump_json(copy.filing).decode()}
    if same is not None:
        db.execute(update(films).where(films.c.id == same.id), values)
        return int(same.id)
    study = current.study if current and _stays(current, copy.filing) else None
    return int(db.scalar(insert(films).returning(films.c.id), values | {"study": study}))


def _measured(row: Row[Any] | None, job: Job, copy: Copy) -> dict[str, Any]:
    """A damaged copy takes nothing from a film, and only an admin's re-run replaces the marks that a person judged."""
    if row and not copy.pixels and FILM_JSON.validate_json(row.model).status != "failed":
        return {"file": row.file}
    values = {"file": job.file, "pixels": copy.pixels, "forced": job.forced}
    if row and not job.rerun and (_is_reviewed(row) or FILM_JSON.validate_json(row.model) == copy.film):
        return values | ({} if _is_reviewed(row) else {"basis": copy.basis})
    facts = film_values(copy.film, row.person if row else None, row.rejection if row else None)
    return values | facts | {"basis": copy.basis, "position": position_of(copy.film, copy.taken)}


def _may_be(row: Row[Any], copy: Copy) -> bool:
    """Whether a copy is of a film, where the pixels of one of the two are unknown."""
    if not copy.pixels:
        return True
    return not row.pixels and (not _is_reviewed(row) or same_picture(FILM_JSON.validate_json(row.model), copy.film))


def _stays(row: Row[Any], filing: Filing) -> bool:
    old = FILING_JSON.validate_json(row.filing)
    return old.study_uid == filing.study_uid and under_one_id(old.patient, filing.patient)


def _correct_study(db: Connection, film: Row[Any], new: Filing) -> None:
    """What a copy corrects under the same ID and study is corrected for the study's other films too."""
    old = FILING_JSON.validate_json(film.filing)
    patient = {
        name: value
        for name in _CORRECTABLE
        if (value := getattr(new.patient, name)) and value != getattr(old.patient, name)
    }
    moved = new.day and new.day != old.day
    if not (patient or moved):
        return
    for row in db.execute(select(films.c.id, films.c.filing).where(films.c.study == film.study)).all():
        filing = FILING_JSON.validate_json(row.filing)
        filing = replace(
            filing, patient=replace(filing.patient, **patient), day=new.day if moved else filing.day, age=new.age
        )
        db.execute(update(films).where(films.c.id == row.id), {"filing": FILING_JSON.dump_json(filing).decode()})


def _replace(db: Connection, film: Row[Any], job: int) -> None:
    db.execute(update(films).where(films.c.id == film.id), {"replaced": True})
    copies = jobs.c.sop_instance_uid == film.sop_instance_uid, jobs.c.film == film.id, jobs.c.id != job
    db.execute(update(jobs).where(*copies, jobs.c.replaced_by.is_(None)), {"replaced_by": job})


def _namesakes(db: Connection, arrival: Arrival) -> Sequence[Row[Any]]:
    query = select(films).where(films.c.sop_instance_uid == arrival.sop_instance_uid, films.c.site == arrival.site)
    return db.execute(query.order_by(films.c.job)).all()


def _is_reviewed(row: Row[Any]) -> bool:
    return row.person is not None or row.rejection is not None
