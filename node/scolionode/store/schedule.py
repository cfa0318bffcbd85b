"""When a study's report is to be brought up to date, and when its retention time starts."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, case, func, select, update

from scolio.followup.identity import real_id
from scolionode.config.schema import Config
from scolionode.store.records import Study
from scolionode.store.schema import deliveries, films, studies


@dataclass(frozen=True)
class Timing:
    quiet_seconds: float = 0
    """How long a study waits after its last film."""
    longest_seconds: float = 0
    """How long at most after its first film that is not yet reported."""
    search_seconds: float | None = None
    """How long it waits for a search of the PACS. None where the node does not search."""

    @classmethod
    def of(cls, config: Config) -> "Timing":
        search = config.follow_up.timeout_seconds if config.follow_up.enabled else None
        return cls(config.studies.quiet_seconds, config.studies.longest_seconds, search)


def change(db: Connection, study: int, **values: Any) -> None:
    db.execute(update(studies).where(studies.c.id == study), values)


def gather(db: Connection, study: int, received: float, timing: Timing, *, changed: bool) -> float:
    """A film has come or gone. Starts or lengthens the study's wait, and returns when that ends."""
    row = db.execute(select(studies).where(studies.c.id == study)).one()
    deadline = row.deadline or received + max(timing.longest_seconds, timing.quiet_seconds)
    due = min(max(received + timing.quiet_seconds, row.due or 0), deadline)
    search = {} if row.deadline or not row.routed else _search(timing)
    values = {"changed": changed or row.changed, "changes": row.changes + 1, "tries": 0, "settled": None}
    change(db, study, due=due, deadline=deadline, updated=time.time(), **values, **search)
    return due


def touch(db: Connection, *which: Any, due: float | None = None, timing: Timing | None = None) -> None:
    """A fact has changed under these studies. One that is gathering films keeps its own time."""
    now = time.time()
    has_films = select(films.c.id).where(films.c.study == studies.c.id, ~films.c.replaced).exists()
    values = {"changed": True, "changes": studies.c.changes + 1, "updated": now, "settled": None}
    when = case((studies.c.deadline.is_(None), due or now), else_=studies.c.due)
    db.execute(update(studies).where(*which, has_films).values(due=when, **values, **_search(timing or Timing())))


def touch_later(
    db: Connection, study: Study, *which: Any, due: float | None = None, timing: Timing | None = None
) -> None:
    """The reports of later studies under the same ID follow from this one's facts too."""
    if real_id(study.patient) and study.filing.day:
        under_id = studies.c.patient_id == study.patient.id, studies.c.site == study.site
        touch(db, *under_id, studies.c.day > str(study.filing.day), *which, due=due, timing=timing)


def settle(db: Connection, study: int) -> None:
    """Starts the retention time when nothing is left to do for the study, and else stops it."""
    waiting = select(deliveries.c.id).where(
        deliveries.c.study == study, deliveries.c.state.concat("").in_(("pending", "rejected"))
    )
    busy = studies.c.due.is_not(None) | (studies.c.tries > 0) | waiting.exists()
    settled = case((busy, None), else_=func.coalesce(studies.c.settled, time.time()))
    db.execute(update(studies).where(studies.c.id == study).values(settled=settled))


def _search(timing: Timing) -> dict[str, float]:
    now, seconds = time.time(), timing.search_seconds
    return {} if seconds is None else {"search_due": now, "search_waited": now + seconds, "searches": 0}
