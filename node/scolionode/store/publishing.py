"""A study's revisions. One is stored with its results and their deliveries in a single transaction."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Double, Select, bindparam, delete, exists, func, insert, or_, select, update

from scolio.followup.facts import FilmFacts
from scolio.image.patient import patient_of
from scolio.report.study import StudyReport
from scolionode.dicom.short_header import parsed, rename, short_header_of
from scolionode.store import audit, reconciling, schedule
from scolionode.store.drafts import ANYONE, OFFERED
from scolionode.store.errors import Conflict
from scolionode.store.filing import film_values
from scolionode.store.jobs import UNFINISHED
from scolionode.store.leases import Lease, Leases
from scolionode.store.reading import digest_of, snapshot_in
from scolionode.store.reconciling import Routes
from scolionode.store.records import Basis, Encoded, Revision, Snapshot, Study
from scolionode.store.schedule import Timing, change
from scolionode.store.schema import deliveries, drafts, films, jobs, results, review_outcomes, revisions, studies
from scolionode.store.store import Store
from scolionode.store.worklist import Ranking

_REPEAT = "This film came before with the same results, so no new ones were made. Re-run it to send them again."
_SIGNED = "The study's signed report stands, so no new results were made."


@dataclass(frozen=True, kw_only=True)
class Publication:
    """The outcome of one look at a study."""

    report: StudyReport | None = None
    """The next revision. None leaves the standing one."""
    rendered: Sequence[Encoded] = ()
    """The next revision's results, or those of the standing one made again."""
    routes: Routes = field(default_factory=dict)
    ranking: Ranking | None = None
    """The study's place on the worklist. None leaves it as it is."""
    outdated: bool | None = None
    """Whether the facts now give another report than the signed one. None when that was not looked at."""
    lost_support: bool = False
    """The signed report's numbers rested on a fact that has been withdrawn."""
    times: Mapping[str, float] = field(default_factory=dict)
    note: str | None = None
    """What an admin should know of the next revision."""


@dataclass(frozen=True, kw_only=True)
class Signing:
    """A person's verdict on a snapshot."""

    report: StudyReport
    films: Sequence[FilmFacts]
    """In the order of the snapshot's."""
    marks: Sequence[str | None]
    """For each film, the editor's own form of them."""
    risser: int | None
    comment: str
    correction: float | None
    """By how many degrees the largest angle differs from the model's."""
    outcome: str
    """What the quality figures count it as, where that is not its verdict."""
    user: str
    address: str | None = None


def take(store: Store, *, background: bool) -> Lease | None:
    """Of a study whose report is due, and whose films have all been measured."""
    query, values = _due(store.leases, background), {"now": time.time()}
    with store.reading() as db:
        if db.scalar(query, values) is None:
            return None
    with store.writing() as db:
        return None if (study := db.scalar(query, values)) is None else store.leases.take(db, "report", study)


def due_soon(store: Store, seconds: float) -> tuple[int, int] | None:
    """A study that will be due within so long unless more films come, and its count of changes."""
    with store.reading() as db:
        row = db.execute(_due(store.leases, False), {"now": time.time() + seconds}).first()
    return (row.id, row.changes) if row else None


def next_due(store: Store) -> float | None:
    with store.reading() as db:
        due: float | None = db.scalar(select(func.min(studies.c.due)).where(studies.c.due > time.time()))
    return due


def at_rest(store: Store, destinations: Sequence[str]) -> bool:
    """No film is unfinished, no report or search is due, and no result is pending for these destinations."""
    waiting = (
        select(jobs.c.id).where(jobs.c.state.in_(UNFINISHED)),
        select(studies.c.id).where(or_(studies.c.due > 0, studies.c.search_due <= time.time())),
        select(deliveries.c.id).where(deliveries.c.state == "pending", deliveries.c.destination.in_(destinations)),
    )
    with store.reading() as db:
        return all(db.scalar(query.limit(1)) is None for query in waiting)


def forgotten(store: Store, basis: Basis) -> set[str]:
    """Those of the facts whose films have expired from the record, which changes no report."""
    numbers = {int(key) for key in basis if key.isdigit()}
    with store.reading() as db:
        return set(map(str, numbers - set(db.scalars(select(films.c.id).where(films.c.id.in_(numbers))))))


def publish(store: Store, lease: Lease, seen: Snapshot, publication: Publication) -> None:
    """Raises `Conflict` when the study has changed since it was seen. It is then still due."""
    kept, study = [store.keep(each) for each in publication.rendered], seen.study
    with _storing(store, kept) as db:
        lease.finish(db)
        _require_unchanged(db, study)
        if publication.report:
            revision = _add_revision(db, seen, publication.report, publication.rendered, kept, seen.basis)
        else:
            revision = seen.standing[-1].id
            _renew_results(db, seen.standing[-1], publication.rendered, kept)
        reconciling.queue(db, study, revision, publication.routes, resend=study.resend)
        _list(db, seen, publication)
        signed = any(each.report.review for each in seen.standing)
        note = None if publication.report or study.resend else _SIGNED if signed else _REPEAT
        note = note if study.routed and not publication.rendered else None
        _close_jobs(db, seen, revision, note or publication.note, publication.times)
        _rest(db, study.id)


def rest(store: Store, lease: Lease) -> None:
    """For a study that has no film any more."""
    with store.writing() as db:
        lease.finish(db)
        if snapshot_in(db, lease.subject) is None:
            _rest(db, lease.subject)


def fail(store: Store, lease: Lease, seen: Snapshot, *, for_good: bool) -> None:
    """Its results could not be made. It goes behind the others, or waits for an admin with its films kept."""
    with store.writing() as db:
        lease.finish(db)
        change(db, seen.study.id, tries=seen.study.tries + 1, due=None if for_good else time.time(), deadline=None)
        if for_good:
            change(db, seen.study.id, alert="no-results", alert_job=max(film.job for film in seen.films))


def sign(
    store: Store, seen: Snapshot, signing: Signing, rendered: Sequence[Encoded], routes: Routes, timing: Timing
) -> None:
    """Stores a person's facts with the revision that follows from them. Raises `Conflict`."""
    kept, study, report = [store.keep(each) for each in rendered], seen.study, signing.report
    assert report.review
    with _storing(store, kept) as db:
        _require_unchanged(db, study)
        for film, facts, marks in zip(seen.films, signing.films, signing.marks, strict=True):
            model = db.scalar(select(films.c.model).where(films.c.id == film.id))
            values = film_values(model, facts.person, facts.rejection) | {"marks": marks}
            db.execute(update(films).where(films.c.id == film.id), values)
        notes = {"risser": signing.risser, "comment": signing.comment, "routed": True, "changes": study.changes + 1}
        change(db, study.id, review=report.review.verdict, outdated=False, rank=0, reason="", settled=None, **notes)
        _end_alert(db, study.id, "withdrawn-fact", "no-results")
        signed = snapshot_in(db, study.id)
        assert signed
        revision = _add_revision(db, seen, report, rendered, kept, signed.basis)
        reconciling.queue(db, study, revision, routes)
        reconciling.reconcile(db, study.id)
        _close_jobs(db, seen, revision, None, {})
        schedule.touch_later(db, study, timing=timing)
        db.execute(delete(drafts).where(drafts.c.study == study.id, drafts.c.user.in_((signing.user, ANYONE))))
        outcome = {"month": f"{date.fromtimestamp(study.received):%Y-%m}", "unit": study.unit, "study": study.id}
        db.execute(delete(review_outcomes).where(review_outcomes.c.study == study.id))
        db.execute(
            insert(review_outcomes),
            outcome | {"verdict": signing.outcome, "correction": signing.correction},
        )
        who = {"user": signing.user, "address": signing.address, "name": report.author.name}
        audit.record(db, "reviewed", study=study.id, revision=report.revision, verdict=report.review.verdict, **who)


def dismiss(store: Store, study: int, **who: object) -> None:
    """Ends a study's alert."""
    with store.writing() as db:
        audit.record(db, "dismiss", study=study, **who)
        change(db, study, alert=None)


def main_header(seen: Snapshot, report: StudyReport) -> bytes | None:
    """The short header that a report's results take their patient and their order from."""
    leading = [index for index in (report.main_film, report.lateral_film) if index is not None]
    headers = (seen.films[index].short_header for index in (*leading, *range(len(seen.films))))
    if (short := next(filter(None, headers), None)) and patient_of(header := parsed(short)) != seen.study.patient:
        rename(header, seen.study.patient)
        return short_header_of(header)
    return short


def revision_values(
    report: StudyReport, film_ids: Sequence[int], short_header: bytes | None, film_header: bytes | None
) -> dict[str, Any]:
    stored = report.to_dict()
    return {
        "number": report.revision,
        "signed": report.review is not None,
        "signature": digest_of(stored) if report.review else None,
        "films": json.dumps(list(film_ids)),
        "short_header": short_header,
        "film_header": film_header,
        "accession": str(parsed(film_header).get("AccessionNumber") or "") if film_header else "",
        "report": json.dumps(stored),
    }


@contextmanager
def _storing(store: Store, kept: Sequence[Mapping[str, str]]) -> Iterator[Connection]:
    """A transaction for results whose files are written. They are deleted if it surely did not commit."""
    try:
        with store.writing() as db:
            yield db
    except Conflict:
        for each in kept:
            store.storage.delete(each["file"])
        raise


@lru_cache(maxsize=8)
def _due(leases: Leases, background: bool) -> Select[Any]:
    """A report waits for the films that came before its deadline. Building this takes longer than running it."""
    now = bindparam("now", type_=Double)
    coming = jobs.c.study_uid == studies.c.study_uid, jobs.c.site == studies.c.site, jobs.c.finished.is_(None)
    unmeasured = exists().where(*coming, jobs.c.received <= studies.c.deadline)
    on_time = (studies.c.due <= now) & (studies.c.search_waited.is_(None) | (studies.c.search_waited <= now))
    clock_set_back = studies.c.updated > now + 60
    query = select(studies.c.id, studies.c.changes).where(studies.c.due > 0, studies.c.background == background)
    query = query.where(on_time | clock_set_back, ~unmeasured, leases.free("report", studies.c.id))
    return query.order_by(studies.c.due).limit(1)


def _require_unchanged(db: Connection, study: Study) -> None:
    row = db.execute(select(studies.c.changes, studies.c.revision).where(studies.c.id == study.id)).first()
    if row is None or tuple(row) != (study.changes, study.revision):
        raise Conflict("The study has changed meanwhile. Look at it again.")


def _add_revision(
    db: Connection,
    seen: Snapshot,
    report: StudyReport,
    rendered: Sequence[Encoded],
    kept: Sequence[Mapping[str, str]],
    basis: Basis,
) -> int:
    study, header = seen.study.id, next((each.short_header for each in rendered if each.short_header), None)
    reconciling.retire(db, study)
    values = revision_values(report, [film.id for film in seen.films], header, main_header(seen, report))
    values |= {"study": study, "made": time.time(), "standing": True, "basis": json.dumps(basis)}
    revision: int = db.scalar(insert(revisions).returning(revisions.c.id), values)
    if kept:
        db.execute(insert(results), [{**each, "revision": revision, "standing": True} for each in kept])
    change(db, study, revision=report.revision, withdrawn=False, has_files=True)
    numbers = [film.job for film in seen.films]
    audit.record(db, "reported", study=study, revision=report.revision, jobs=numbers, author=report.author.kind)
    return revision


def _renew_results(
    db: Connection, revision: Revision, rendered: Sequence[Encoded], kept: Sequence[Mapping[str, str]]
) -> None:
    """A result keeps its UID when it is made again, unless an upgrade or a corrected name has come between."""
    if not kept:
        return
    known = {each.sop_instance_uid: each for each in revision.results}
    fresh = [each["sop_instance_uid"] for each in kept]
    same_kinds = results.c.revision == revision.id, results.c.kind.in_({each["kind"] for each in kept})
    db.execute(update(results).where(*same_kinds, results.c.sop_instance_uid.not_in(fresh)), {"standing": False})
    for each in kept:
        if old := known.get(each["sop_instance_uid"]):
            db.execute(update(results).where(results.c.id == old.id), {**each, "standing": True})
        else:
            db.execute(insert(results), {**each, "revision": revision.id, "standing": True})
    if header := next((each.short_header for each in rendered if each.short_header), None):
        db.execute(update(revisions).where(revisions.c.id == revision.id), {"short_header": header})
    change(db, revision.study, has_files=True)


def _list(db: Connection, seen: Snapshot, publication: Publication) -> None:
    """Puts the study in its place on the worklist, or takes it off."""
    study, ranking = seen.study, publication.ranking
    review = (
        None if publication.report else next((each.report.review for each in seen.standing if each.report.review), None)
    )
    if db.scalar(select(drafts.c.based_on).where(drafts.c.study == study.id, drafts.c.user == ANYONE)):
        ranking = ranking if publication.outdated else OFFERED
    if ranking and study.routed:
        change(db, study.id, review="open", rank=ranking.rank, reason=ranking.reason)
    elif review and publication.outdated is False and study.outdated:
        change(db, study.id, review=review.verdict, rank=0, reason="")
    if publication.outdated is not None:
        change(db, study.id, outdated=publication.outdated)
    if publication.outdated is False:  # The signed report is true to these facts too.
        signed = revisions.c.study == study.id, revisions.c.standing, revisions.c.signed
        db.execute(update(revisions).where(*signed), {"basis": json.dumps(seen.basis)})
    if publication.lost_support and study.routed:
        job = max(film.job for film in seen.films)
        db.execute(
            update(studies).where(studies.c.id == study.id, studies.c.alert.is_(None)),
            {"alert": "withdrawn-fact", "alert_job": job},
        )
    _end_alert(db, study.id, "no-results", *(["withdrawn-fact"] if publication.outdated is False else []))


def _end_alert(db: Connection, study: int, *causes: str) -> None:
    db.execute(update(studies).where(studies.c.id == study, studies.c.alert.concat("").in_(causes)), {"alert": None})


def _close_jobs(db: Connection, seen: Snapshot, revision: int, note: str | None, times: Mapping[str, float]) -> None:
    """Each current copy points to the revision that reports its film."""
    reported = json.loads(db.scalar(select(revisions.c.films).where(revisions.c.id == revision)))
    current = jobs.c.study == seen.study.id, jobs.c.finished.is_not(None), jobs.c.film.in_(reported)
    for row in db.execute(select(jobs).where(*current, jobs.c.replaced_by.is_(None) | jobs.c.revision.is_(None))).all():
        values: dict[str, object] = {"revision": revision}
        if row.revision is None:
            values |= {"note": row.note or note, "times": json.dumps(json.loads(row.times) | dict(times))}
        db.execute(update(jobs).where(jobs.c.id == row.id), values)


def _rest(db: Connection, study: int) -> None:
    change(db, study, due=None, deadline=None, search_waited=None, changed=False, resend=False, tries=0)
    reconciling.reconcile(db, study)
