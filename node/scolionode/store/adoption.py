"""Takes the node's own reports from a PACS into the record, for a node that is new, rebuilt or restored."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from scolio.followup.comparison import Reference
from scolio.followup.facts import FilmFacts, StudyFacts
from scolio.followup.identity import under_one_id
from scolio.report.stored import FILM_JSON
from scolio.report.study import StudyReport
from scolionode.dicom.short_header import short_header_for
from scolionode.store import gathering, reconciling, schedule
from scolionode.store.filing import film_values, position_of, same_picture
from scolionode.store.publishing import revision_values
from scolionode.store.reading import FILING_JSON, revisions_where, snapshot_in, studies_where
from scolionode.store.records import ResultKind, Study
from scolionode.store.schedule import change
from scolionode.store.schema import deliveries, films, jobs, results, revisions, studies
from scolionode.store.store import Store


@dataclass(frozen=True, kw_only=True)
class HeldReport:
    """One revision as a PACS holds it."""

    report: StudyReport
    facts: StudyFacts
    short_header: bytes
    made: float
    standing: bool
    """No other report in the PACS has replaced it."""
    objects: Mapping[Reference, ResultKind]
    """Its SR and its other results."""


def adopt(store: Store, seeker: Study, pacs: str, held: Sequence[HeldReport]) -> None:
    """`held` are reports of one Study Instance UID. `seeker` is the study that they were looked for."""
    uid = held[0].facts.filing.study_uid
    with store.writing() as db:
        before = gathering.fingerprints(db, seeker.site, [uid])
        for each in sorted(held, key=lambda each: (not each.standing, each.made)):
            uids = [reference.sop_instance_uid for reference, kind in each.objects.items() if kind == "sr"]
            if db.scalar(select(results.c.id).where(results.c.sop_instance_uid.in_(uids)).limit(1)) is None:
                _adopt(db, seeker, pacs, each)
        # A report that is known from the PACS alone is left as it is until something else changes.
        has_jobs = select(jobs.c.id).where(jobs.c.study == studies.c.id).exists()
        for number, now in gathering.fingerprints(db, seeker.site, [uid]).items():
            schedule.touch(db, studies.c.id == number, has_jobs)
            if number not in before or before[number].facts != now.facts:
                schedule.touch_later(db, now.study, has_jobs)


def _adopt(db: Connection, seeker: Study, pacs: str, held: HeldReport) -> None:
    filing = held.facts.filing
    if held.standing:
        for facts in held.facts.films:
            if facts.reference.sop_instance_uid and not _film(db, seeker, facts):
                _add_film(db, seeker, held, facts)
        gathering.regroup(db, seeker.site, filing.study_uid)
    rows = [_film(db, seeker, facts) for facts in held.facts.films]
    candidates = studies_where(db, studies.c.study_uid == filing.study_uid, studies.c.site == seeker.site)
    theirs = [each for each in candidates if under_one_id(each.patient, filing.patient)]
    study = next((each for each in theirs if any(row and row.study == each.id for row in rows)), None)
    misfiled = study is None or any(row and row.study != study.id for row in rows)
    if misfiled and not _sent_since(db, rows, held.made):
        return  # The PACS may know better than the record whose these films are.
    number = study.id if study else theirs[0].id if theirs else gathering.add_study(db, seeker.site, filing)
    standing = revisions_where(db, revisions.c.study == number, revisions.c.standing)
    signed_here = max((each.report.review.at for each in standing if each.report.review), default=None)
    review, highest = held.report.review, max((each.number for each in standing), default=0)
    newer = (
        review.at > signed_here
        if review and signed_here
        else not signed_here and bool(review or held.report.revision >= highest)
    )
    if held.standing and newer:
        for row, facts in zip(rows, held.facts.films, strict=True):
            _take_review(db, row, facts)
    stands = held.standing and newer and not misfiled
    film_ids = [row.id if row else 0 for row in rows]
    if stands:
        for each in standing:  # Where each film was reported alone, several reports stand side by side.
            if set(each.films) & set(film_ids):
                reconciling.retire(db, number)
        verdict = {"review": review.verdict, "rank": 0, "reason": "", "outdated": False} if review else {}
        notes = (
            {"risser": held.facts.risser, "comment": held.facts.comment} if review and not held.report.rejected else {}
        )
        change(db, number, withdrawn=False, routed=True, **verdict, **notes)
    seen = snapshot_in(db, number) if stands else None
    # What it was compared with is not known, so with any earlier visit the report itself is checked.
    basis = {key: value for key, value in seen.basis.items() if key == "notes" or int(key) in film_ids} if seen else {}
    values = revision_values(held.report, film_ids, held.short_header, held.short_header)
    values |= {"study": number, "made": held.made, "standing": stands, "basis": json.dumps(basis)}
    revision = db.scalar(insert(revisions).returning(revisions.c.id), values)
    for reference, kind in held.objects.items():
        uids = {name: getattr(reference, name) for name in ("sop_class_uid", "sop_instance_uid", "series_uid")}
        result = db.scalar(
            insert(results).returning(results.c.id), uids | {"revision": revision, "kind": kind, "standing": stands}
        )
        holding = {"study": number, "destination": pacs, "state": "delivered", "delivered": held.made}
        db.execute(insert(deliveries), holding | {"result": result, "queued": time.time()})
    top = db.scalar(select(func.max(revisions.c.number)).where(revisions.c.study == number))
    db.execute(update(studies).where(studies.c.id == number, studies.c.revision < top), {"revision": top})
    if misfiled:
        change(db, number, withdrawn=not standing)
        reconciling.reconcile(db, number)


def _film(db: Connection, seeker: Study, facts: FilmFacts) -> Row[Any] | None:
    same = films.c.sop_instance_uid == facts.reference.sop_instance_uid, films.c.site == seeker.site
    order = films.c.replaced, films.c.series_uid != facts.reference.series_uid
    return db.execute(select(films).where(*same).order_by(*order)).first()


def _add_film(db: Connection, seeker: Study, held: HeldReport, facts: FilmFacts) -> None:
    values = vars(facts.reference) | film_values(facts.model, facts.person, facts.rejection)
    values |= {"site": seeker.site, "source": seeker.source, "address": seeker.address, "origin": "earlier"}
    values |= {"filing": FILING_JSON.dump_json(held.facts.filing).decode(), "position": position_of(facts.model, "")}
    db.execute(insert(films), values | {"short_header": short_header_for(facts.reference, held.short_header)})


def _take_review(db: Connection, row: Row[Any] | None, facts: FilmFacts) -> None:
    if row and (
        facts.rejection is not None or (facts.person and same_picture(facts.person, FILM_JSON.validate_json(row.model)))
    ):
        values = film_values(row.model, facts.person, facts.rejection) | {"marks": None}
        db.execute(update(films).where(films.c.id == row.id), values)


def _sent_since(db: Connection, rows: Sequence[Row[Any] | None], made: float) -> bool:
    numbers = [row.job for row in rows if row]
    return (
        db.scalar(
            select(jobs.c.id).where(jobs.c.id.in_(numbers), jobs.c.origin == "sent", jobs.c.received > made).limit(1)
        )
        is not None
    )
