"""Finding studies: those that wait for review, a search, a link from the PACS, and one patient's visits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, exists, func, select

from scolio.followup.identity import Match, real_id, same_patient
from scolionode.store.matching import matching
from scolionode.store.reading import fits, studies_where, study_from
from scolionode.store.records import Study
from scolionode.store.schema import drafts, films, jobs, studies
from scolionode.store.store import Store

MOST_COUNTED = 1000
FIRST = 10**6
"""The rank of a study that a person has already worked on, and that needs them again."""

_MOST_UNDER_ID = 200
"""An anonymiser can give a thousand people one ID."""
_ORDER = studies.c.rank.desc(), studies.c.id
_OPEN = studies.c.review == "open"
_REPORTED = studies.c.revision > 0, ~studies.c.withdrawn


@dataclass(frozen=True)
class Ranking:
    rank: int
    reason: str = ""


def waiting(store: Store, limit: int, offset: int = 0) -> list[Study]:
    """The highest rank first, and then the oldest."""
    return _studies(store, select(studies).where(_OPEN).order_by(*_ORDER).limit(limit).offset(offset))


def count(store: Store) -> int:
    """Of those that wait, up to `MOST_COUNTED`."""
    with store.reading() as db:
        first = select(studies.c.id).where(_OPEN).limit(MOST_COUNTED).subquery()
        return db.scalar(select(func.count()).select_from(first)) or 0


def after(store: Store, study: Study, user: str, skipped: Sequence[int] = ()) -> int | None:
    """The first on the list, whether or not this study has been signed. Those that the user has skipped come last.

    One that another person is correcting is left to them.
    """
    taken = exists().where(drafts.c.study == studies.c.id, drafts.c.based_on > 0, drafts.c.user.not_in(("", user)))
    free = select(studies.c.id).where(_OPEN, ~taken, studies.c.id != study.id)
    skipped = list(filter(fits, skipped))
    with store.reading() as db:
        if fresh := db.scalar(free.where(studies.c.id.not_in(skipped)).order_by(*_ORDER).limit(1)):
            return int(fresh)
        return min(db.scalars(free.where(studies.c.id.in_(skipped))), key=skipped.index, default=None)


def search(store: Store, text: str, limit: int, offset: int = 0) -> list[Study]:
    """With no text, all that have a report."""
    with store.reading() as db:
        numbers = matching(db, studies, text, *_REPORTED, limit=limit, offset=offset)
        return sorted(studies_where(db, studies.c.id.in_(numbers)), key=lambda study: numbers.index(study.id))


def linked(store: Store, accession: str, study_uid: str, limit: int) -> list[Study]:
    """Those that match exactly. One of the two may be empty. Any accession number of a study's films will do."""
    query = select(studies).where(*_REPORTED).order_by(studies.c.id).limit(limit)
    if study_uid:
        query = query.where(studies.c.study_uid == study_uid)
    if key := accession.casefold():
        by_film = select(films.c.study).join(jobs, jobs.c.film == films.c.id).where(jobs.c.accession_key == key)
        query = query.where(studies.c.id.in_(by_film.union(select(studies.c.id).where(studies.c.accession_key == key))))
    return _studies(store, query)


def visits(store: Store, study: Study, limit: int) -> list[Study]:
    """The same patient's studies, newest first, by the rule that follow-up goes by."""
    return [each for each, match in under_id(store, study) if match][:limit]


def under_id(store: Store, study: Study) -> list[tuple[Study, Match]]:
    """Its site's reported studies with its Patient ID, newest first, each with whether it is the same patient's."""
    if not real_id(study.patient):
        return [(study, Match("same"))]
    query = select(studies).where(studies.c.patient_id == study.patient.id, studies.c.site == study.site, *_REPORTED)
    found = _studies(store, query.order_by(studies.c.day.desc(), studies.c.id.desc()).limit(_MOST_UNDER_ID))
    patients = {each.patient for each in found} | {study.patient}
    matches = {each: same_patient(study.patient, each, among=patients) for each in patients}
    return [(each, Match("same") if each.id == study.id else matches[each.patient]) for each in found]


def _studies(store: Store, query: Select[Any]) -> list[Study]:
    with store.reading() as db:
        return list(map(study_from, db.execute(query)))
