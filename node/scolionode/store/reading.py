"""From rows to studies, films and revisions."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import groupby
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Row, select

from scolio.followup.comparison import Reference
from scolio.followup.eligibility import earlier_visits
from scolio.followup.facts import FilmFacts, StudyFacts
from scolio.followup.identity import real_id
from scolio.image.patient import Filing
from scolio.report.stored import FILM_JSON
from scolio.report.study import StudyReport
from scolionode.store.records import Alert, Basis, Delivery, Film, Result, Revision, Snapshot, Study
from scolionode.store.schema import LARGEST_ID, deliveries, films, results, revisions, studies
from scolionode.store.store import Store

FILING_JSON = TypeAdapter(Filing)
MOST_VISITS = 30
"""The latest that are compared, beside the first. An anonymiser can make a thousand people look like one."""
_DELIVERIES = select(deliveries, *(column.label(f"result_{column.name}") for column in results.c)).join(results)
_BATCH = 200


def study(store: Store, number: int) -> Study | None:
    with store.reading() as db:
        return next(iter(studies_where(db, studies.c.id == number)), None) if fits(number) else None


def snapshot(store: Store, number: int) -> Snapshot | None:
    """None for a study that has no film any more."""
    with store.reading() as db:
        return snapshot_in(db, number) if fits(number) else None


def revision(store: Store, study_id: int, number: int | None = None) -> Revision | None:
    """The one with that number; or else the one that stands, or failing that the newest."""
    if not fits(study_id) or not (number is None or 0 < number < 2**31):
        return None
    with store.reading() as db:
        query = select(revisions).where(revisions.c.study == study_id)
        query = query if number is None else query.where(revisions.c.number == number)
        row = db.execute(query.order_by(revisions.c.standing.desc(), revisions.c.id.desc()).limit(1)).first()
        return _revision(db, row) if row else None


def history(store: Store, study_id: int) -> list[Revision]:
    """Newest first."""
    with store.reading() as db:
        return revisions_where(db, revisions.c.study == study_id)[::-1]


def last_header(store: Store, study_id: int, before: int) -> bytes | None:
    """The short header of the newest SR under that revision number."""
    query = select(revisions.c.short_header).where(revisions.c.study == study_id, revisions.c.number < before)
    with store.reading() as db:
        header: bytes | None = db.scalar(query.order_by(revisions.c.number.desc(), revisions.c.id.desc()).limit(1))
    return header


def reports(store: Store, study_ids: Sequence[int]) -> dict[int, StudyReport]:
    """The standing report of each study that has one."""
    with store.reading() as db:
        query = select(revisions.c.study, revisions.c.report).where(
            revisions.c.study.in_(study_ids), revisions.c.standing
        )
        return {row.study: _report(row.report) for row in db.execute(query.order_by(revisions.c.id))}


def films_by_id(store: Store, film_ids: Sequence[int]) -> list[Film | None]:
    with store.reading() as db:
        found = {film.id: film for film in films_where(db, films.c.id.in_(film_ids))}
    return list(map(found.get, film_ids))


def standing_reports(store: Store) -> Iterator[tuple[Study, StudyReport]]:
    """Every report that stands, by Patient ID, site and day. Memory does not grow with their number."""
    order = studies.c.patient_id, studies.c.site, studies.c.day, studies.c.id
    with store.reading() as db:
        for numbers in db.scalars(
            select(studies.c.id).order_by(*order), execution_options={"yield_per": _BATCH}
        ).partitions():
            known = {each.id: each for each in studies_where(db, studies.c.id.in_(numbers))}
            rows = db.execute(select(revisions).where(revisions.c.study.in_(numbers), revisions.c.standing))
            for row in sorted(rows, key=lambda row: (numbers.index(row.study), row.id)):
                yield known[row.study], _report(row.report)


def reviewed_films(store: Store) -> Iterator[Film]:
    """Those that a person has signed or rejected."""
    judged = films.c.person.is_not(None) | films.c.rejection.is_not(None)
    with store.reading() as db:
        numbers = db.scalars(select(films.c.id).where(judged, ~films.c.replaced).order_by(films.c.id)).all()
    for start in range(0, len(numbers), _BATCH):
        yield from filter(None, films_by_id(store, numbers[start : start + _BATCH]))


def alerts(store: Store) -> list[Alert]:
    with store.reading() as db:
        query = select(studies.c.id, studies.c.alert_job, studies.c.alert).where(studies.c.alert > "")
        return sorted((Alert(*row) for row in db.execute(query)), key=lambda alert: alert.study)


def fits(number: int) -> bool:
    """Whether a number from outside can be a row's."""
    return 0 < number <= LARGEST_ID


def snapshot_in(db: Connection, number: int) -> Snapshot | None:
    own = films_where(db, films.c.study == number, ~films.c.replaced)
    if not own:
        return None
    (this,) = studies_where(db, studies.c.id == number)
    others = {each.id: each for each in _earlier(db, this)}
    earlier_films = films_where(db, films.c.study.in_(others), ~films.c.replaced) if others else []
    by_study = {key: list(group) for key, group in groupby(earlier_films, lambda film: film.study)}
    earlier = {key: facts_of(others[key], group) for key, group in by_study.items()}
    facts = facts_of(this, own)
    visits = {id(each) for each in earlier_visits(facts, earlier.values())[0]}
    basis: Basis = {"notes": digest_of(this.risser, this.comment)}
    for film in (*own, *(film for film in earlier_films if id(earlier[film.study]) in visits)):
        basis[str(film.id)] = f"{film.digest} {others.get(film.study, this).filing.day}"
    return Snapshot(
        study=this,
        films=tuple(own),
        facts=facts,
        earlier=tuple(earlier.values()),
        earlier_films=tuple(earlier_films),
        basis=basis,
        standing=tuple(revisions_where(db, revisions.c.study == number, revisions.c.standing)),
    )


def facts_of(of: Study, its_films: Sequence[Film]) -> StudyFacts:
    return StudyFacts(of.filing, tuple(film.facts for film in its_films), of.risser, of.comment)


def studies_where(db: Connection, *conditions: ColumnElement[bool]) -> list[Study]:
    return list(map(study_from, db.execute(select(studies).where(*conditions).order_by(studies.c.id))))


def study_from(row: Row[Any]) -> Study:
    return Study(**values_for(Study, row, filing=FILING_JSON.validate_json(row.filing)))


def films_where(db: Connection, *conditions: ColumnElement[bool]) -> list[Film]:
    """By study, and within one in an order that does not depend on that of their arrival."""
    rows = sorted(db.execute(select(films).where(*conditions)), key=lambda row: (row.study, row.position, row.id))
    return [
        Film(**values_for(Film, row, filing=FILING_JSON.validate_json(row.filing), facts=_facts(row))) for row in rows
    ]


def revisions_where(db: Connection, *conditions: ColumnElement[bool]) -> list[Revision]:
    rows = db.execute(select(revisions).where(*conditions).order_by(revisions.c.number, revisions.c.id)).all()
    return [_revision(db, row) for row in rows]


def deliveries_where(db: Connection, *conditions: ColumnElement[bool]) -> list[Delivery]:
    found = []
    for row in db.execute(_DELIVERIES.where(*conditions).order_by(deliveries.c.id)):
        result = Result(**{field.name: getattr(row, f"result_{field.name}") for field in fields(Result)})
        found.append(Delivery(**values_for(Delivery, row, result=result, covers=tuple(json.loads(row.covers)))))
    return found


def values_for(record: Any, row: Row[Any], **parsed: Any) -> dict[str, Any]:
    """Those of a row that the dataclass has a field for."""
    return {name: value for name, value in row._asdict().items() if name in record.__dataclass_fields__} | parsed


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def _earlier(db: Connection, this: Study) -> list[Study]:
    if not (real_id(this.patient) and this.filing.day):
        return []
    under_id = studies.c.patient_id == this.patient.id, studies.c.site == this.site
    has_films = select(films.c.id).where(films.c.study == studies.c.id, ~films.c.replaced).exists()
    query = select(studies.c.id).where(*under_id, studies.c.day > "", studies.c.day < str(this.filing.day), has_films)
    numbers = db.scalars(query.order_by(studies.c.day, studies.c.study_uid)).all()
    return studies_where(db, studies.c.id.in_([*numbers[:1], *numbers[-MOST_VISITS:]])) if numbers else []


def _facts(row: Row[Any]) -> FilmFacts:
    reference = Reference(row.study_uid, row.series_uid, row.sop_class_uid, row.sop_instance_uid)
    person = FILM_JSON.validate_json(row.person) if row.person else None
    return FilmFacts(FILM_JSON.validate_json(row.model), reference, person, row.rejection)


def _report(stored: str) -> StudyReport:
    return StudyReport.from_dict(json.loads(stored))


def _revision(db: Connection, row: Row[Any]) -> Revision:
    rendered = select(results).where(results.c.revision == row.id, ~results.c.withdrawal).order_by(results.c.id)
    parsed = {"report": _report(row.report), "films": tuple(json.loads(row.films)), "basis": json.loads(row.basis)}
    return Revision(
        **values_for(Revision, row) | parsed,
        results=tuple(Result(**each._asdict()) for each in db.execute(rendered)),
        deliveries=tuple(deliveries_where(db, results.c.revision == row.id)),
    )
