"""Which study each film belongs to. The films of a Study Instance UID are sorted anew whenever one of them changes."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from scolio.followup.identity import gather, merged, one_study, under_one_id
from scolio.image.patient import Filing
from scolionode.dicom.short_header import parsed
from scolionode.store import audit, reconciling, schedule
from scolionode.store.folding import search_text
from scolionode.store.reading import FILING_JSON, digest_of, studies_where
from scolionode.store.records import Study
from scolionode.store.schedule import Timing, change
from scolionode.store.schema import deliveries, drafts, films, jobs, revisions, studies

_FILM = tuple(column for column in films.c if column.name not in ("model", "person", "marks"))


@dataclass(frozen=True)
class Fingerprint:
    """A study before a change, to tell afterwards whether anything has changed."""

    study: Study
    facts: str
    """A digest of all that its own report and later ones follow from."""
    headers: str


def fingerprints(db: Connection, site: str, study_uids: Iterable[str]) -> dict[int, Fingerprint]:
    found = studies_where(db, studies.c.study_uid.in_(set(study_uids)), studies.c.site == site)
    rows = _films(db, films.c.study.in_([study.id for study in found])) if found else []

    def fingerprint(study: Study) -> Fingerprint:
        own = [row for row in rows if row.study == study.id]
        facts = digest_of(study.filing, study.risser, study.comment, [(row.id, row.digest) for row in own])
        return Fingerprint(study, facts, digest_of([row.short_header for row in own]))

    return {study.id: fingerprint(study) for study in found}


def regroup(db: Connection, site: str, study_uid: str) -> None:
    """A study keeps its number, its revisions and its signature for as long as it is under one Patient ID."""
    rows = _films(db, films.c.study_uid == study_uid, films.c.site == site)
    filings = {row.id: FILING_JSON.validate_json(row.filing) for row in rows}
    groups = [sorted(group, key=lambda row: (row.job, row.id)) for group in gather(rows, lambda row: filings[row.id])]
    merged_filings = [merged([filings[row.id] for row in group]) for group in groups]
    known = studies_where(db, studies.c.study_uid == study_uid, studies.c.site == site)
    homes = _homes(groups, merged_filings, known)
    for index, (group, filing) in enumerate(zip(groups, merged_filings, strict=True)):
        study = homes.get(index) or add_study(db, site, filing)
        for row in (row for row in group if row.study != study):
            _move(db, row, study, alone=all(each.study != study for each in group))
        _describe(db, study, group, filing)


def add_study(db: Connection, site: str, filing: Filing) -> int:
    values = filed(filing) | {"site": site, "received": time.time(), "updated": time.time(), "settled": time.time()}
    number: int = db.scalar(insert(studies).returning(studies.c.id), values)
    return number


def leave(db: Connection, film: Row[Any]) -> None:
    """A film is no longer its study's patient's. Any report of it there is withdrawn at once, signed or not."""
    reported = db.scalars(select(revisions.c.films).where(revisions.c.study == film.study, revisions.c.standing))
    same = films.c.study == film.study, films.c.sop_instance_uid == film.sop_instance_uid
    versions = set(db.scalars(select(films.c.id).where(*same, films.c.replaced | (films.c.id == film.id))))
    if not any(versions.intersection(json.loads(each)) for each in reported):
        return
    reconciling.retire(db, film.study)
    reconciling.reconcile(db, film.study)
    change(db, film.study, withdrawn=True, outdated=False, review=None, rank=0, reason="", alert=None)
    gone = deliveries.c.study == film.study, deliveries.c.state.concat("").in_(("delivered", "unsure"))
    if db.scalar(select(deliveries.c.id).where(*gone).limit(1)):
        job = db.scalar(
            select(func.max(jobs.c.id)).where(
                jobs.c.study == film.study, jobs.c.film.in_(versions), jobs.c.revision > 0
            )
        )
        change(db, film.study, alert="misfiled", alert_job=job or film.job)
        audit.record(db, "misfiled", study=film.study, job=job or film.job)


def follow_changes(
    db: Connection,
    before: dict[int, Fingerprint],
    after: dict[int, Fingerprint],
    arrived: int | None,
    received: float,
    timing: Timing,
) -> None:
    """Has each study reported whose facts have changed, and the later ones of its patient. `arrived` got a film."""
    for number, now in after.items():
        then = before.get(number)
        facts_changed = then is None or then.facts != now.facts
        changed = facts_changed or (then is not None and then.headers != now.headers)
        if not (changed or number == arrived):
            continue
        due = schedule.gather(db, number, received, timing, changed=changed)
        for state in {each.study.filing: each.study for each in (then, now) if each and facts_changed}.values():
            schedule.touch_later(db, state, due=due, timing=timing)


def _films(db: Connection, *conditions: Any) -> Sequence[Row[Any]]:
    return db.execute(select(*_FILM).where(*conditions, ~films.c.replaced).order_by(films.c.id)).all()


def _homes(groups: list[list[Row[Any]]], filings: list[Filing], known: list[Study]) -> dict[int, int]:
    """Each group takes the study that holds most of its films, or else an empty one of the same patient."""
    occupied = {row.study for group in groups for row in group}
    offers = [
        (-shared, study.filing != filing, study.id, index)
        for index, (group, filing) in enumerate(zip(groups, filings, strict=True))
        for study in known
        if under_one_id(study.patient, filing.patient)
        and (
            (shared := sum(row.study == study.id for row in group))
            or (study.id not in occupied and one_study(study.filing, filing))
        )
    ]
    homes: dict[int, int] = {}
    for *_, study_id, index in sorted(offers):
        if index not in homes and study_id not in homes.values():
            homes[index] = study_id
    return homes


def _move(db: Connection, film: Row[Any], study: int, *, alone: bool) -> None:
    """The person's marks are the film's own. The Risser grade, the comment and any drafts follow it too."""
    if film.study is not None:
        leave(db, film)
        old, new = (db.execute(select(studies).where(studies.c.id == each)).one() for each in (film.study, study))
        values = {"routed": old.routed or new.routed}
        if alone:
            values["revision"] = max(old.revision, new.revision)
        if (old.risser is not None or old.comment) and (alone or (new.risser is None and not new.comment)):
            values |= {"risser": old.risser, "comment": old.comment}
        if new.alert == "misfiled" and db.scalar(select(jobs.c.film).where(jobs.c.id == new.alert_job)) == film.id:
            values["alert"] = None
        change(db, study, **values)
        if not _films(db, films.c.study == film.study, films.c.id != film.id):
            taken = select(drafts.c.user).where(drafts.c.study == study)
            theirs = drafts.c.study == film.study, drafts.c.user.not_in(db.scalars(taken).all())
            db.execute(update(drafts).where(*theirs).values(study=study))
    db.execute(update(films).where(films.c.id == film.id), {"study": study})
    unreported = jobs.c.id == film.job, jobs.c.replaced_by.is_(None)
    db.execute(update(jobs).where(*unreported), {"study": study, "revision": None})


def _describe(db: Connection, study: int, group: list[Row[Any]], filing: Filing) -> None:
    headers = [parsed(row.short_header) for row in sorted(group, key=lambda row: row.position) if row.short_header]
    stated = [str(header.get("AccessionNumber") or "") for header in headers]
    theirs = jobs.c.study == study, jobs.c.film.in_([row.id for row in group])
    arrivals = db.execute(select(jobs.c.accession, jobs.c.unit).where(*theirs).order_by(jobs.c.id)).all()
    accessions = list(dict.fromkeys(filter(None, [*stated, *(row.accession for row in arrivals)])))
    values = {
        "source": group[-1].source,
        "address": group[-1].address,
        "accession": next(iter(accessions), ""),
        "accession_key": next(iter(accessions), "").casefold(),
        "unit": arrivals[0].unit if arrivals else "",
        "search": search_text(filing.patient.name[:256], filing.patient.id[:256], *accessions),
        "background": all(row.origin != "sent" for row in group),
    }
    change(db, study, **filed(filing), **values)


def filed(filing: Filing) -> dict[str, str]:
    return {
        "study_uid": filing.study_uid[:256],
        "patient_id": filing.patient.id[:256],
        "day": str(filing.day or ""),
        "filing": FILING_JSON.dump_json(filing).decode(),
    }
