"""What reviewers made of the automated results, by the month in which a study came and its X-ray unit."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import case, func, select

from scolionode.store.schema import review_outcomes
from scolionode.store.store import Store

_VERDICTS = "approved", "corrected", "rejected", "unmeasured"


@dataclass(frozen=True)
class Tally:
    month: str
    """Such as `2026-03`."""
    months_ago: int
    unit: str
    approved: int
    corrected: int
    rejected: int
    unmeasured: int
    """Studies of which the model measured no film. They say nothing of its angles, and are not in `total`."""
    correction: float | None
    """The mean change of the largest Cobb angle in degrees, over the studies in which its marks were moved."""

    @property
    def total(self) -> int:
        return self.approved + self.corrected + self.rejected


def tallies(store: Store, months: int, most_units: int) -> list[Tally]:
    """The latest month first. Units beyond the busiest `most_units` count as `other`."""
    now = 12 * date.today().year + date.today().month - 1
    ago = {f"{(now - n) // 12}-{(now - n) % 12 + 1:02}": n for n in range(months)}
    outcome, recent = review_outcomes.c, review_outcomes.c.month.in_(ago)
    with store.reading() as db:
        by_size = select(outcome.unit).where(recent).group_by(outcome.unit).order_by(func.count().desc(), outcome.unit)
        name = case((outcome.unit.in_(db.scalars(by_size.limit(most_units)).all()), outcome.unit), else_="other")
        named = (
            select(outcome.month, name.label("unit"), outcome.verdict, outcome.correction).where(recent).subquery().c
        )
        counts = (func.count().filter(named.verdict == verdict) for verdict in _VERDICTS)
        query = select(named.month, named.unit, *counts, func.avg(named.correction)).group_by(named.month, named.unit)
        rows: Any = db.execute(query.order_by(named.month.desc(), named.unit))
        return [Tally(month, ago[month], *rest) for month, *rest in rows]
