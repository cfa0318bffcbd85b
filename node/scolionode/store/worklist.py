"""Finding studies: those that wait for review, a search, a link from the PACS, and one patient's visits."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, exists, func, select

from scolio.followup.identity import real_id, same_patient
from scolionode.store.folding import fold
from scolionode.store.reading import study_from
from scolionode.store.records import Study
from scolionode.store.schema import drafts, films, jobs, studies
from scolionode.store.store import Store

MOST_COUNTED = 1000
FIRST = 10**6
"""The rank of a study that a person has already worked on, and that needs them again."""

_OPEN = studies.c.review == "open"
_REPORTED = studies.c.revision > 0, ~studies.c.withdrawn


@dataclass(frozen=True)
class Ranking:
    rank: int
    reason: str = ""


def waiting(store: Store, limit: int, offset: int = 0) -> list[Study]:
    """The highest rank first, and then the oldest."""
    return _studies(
        store, select(studies).where(_OPEN).order_by(studies.c.rank.desc(), studies.c.id).limit(limit).offset(offset)
    )


def count(store: Store) -> int:
    """Of those that wait, up to `MOST_COUNTED`."""
    with store.reading() as db:
        return int(
            db.scalar(
                select(func.count()).select_from(select(studies.c.id).where(_OPEN).limit(MOST_COUNTED).subquery())
            )
            or 0
        )


def after(store: Store, study: Study, user: str) -> int | None:
    """The next on the list, going round at its end. One that another person is correcting is left to them."""
    taken = exists().where(drafts.c.study == studies.c.id, drafts.c.based_on > 0, drafts.c.user.not_in(("", user)))
    free = (
        select(studies.c.id)
        .where(_OPEN, ~taken, studies.c.id != study.id)
        .order_by(studies.c.rank.desc(), studies.c.id)
    )
    behind = [(studies.c.rank == study.rank) & (studies.c.id > study.id), studies.c.rank < study.rank]
    with store.reading() as db:
        queries = [*(free.where(each) for each in behind if study.review == "open"), free]
        return next(filter(None, (db.scalar(query.limit(1)) for query in queries)), None)


def search(store: Store, text: str, limit: int, offset: int = 0) -> list[Study]:
    """Newest first, those whose name, ID and accession numbers hold every word. With no word, all."""
    words = (studies.c.search.contains(word, autoescape=True) for word in fold(text).split())
    return _studies(
        store, select(studies).where(*words, *_REPORTED).order_by(studies.c.id.desc()).limit(limit).offset(offset)
    )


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
    if not real_id(study.patient):
        return [study]
    under_id = studies.c.patient_id == study.patient.id, studies.c.site == study.site
    found = _studies(
        store, select(studies).where(*under_id, *_REPORTED).order_by(studies.c.day.desc(), studies.c.id.desc())
    )
    patients = {each.patient for each in found} | {study.patient}
    return [each for each in found if each.id == study.id or same_patient(study.patient, each.patient, among=patients)][
        :limit
    ]


def _studies(store: Store, query: Select[Any]) -> list[Study]:
    with store.reading() as db:
        return list(map(study_from, db.execute(query)))
