"""What reviewers made of the automated results, by the month in which a study came and its X-ray unit."""

from dataclasses import dataclass
from datetime import date

from scolionode.store.database import Database
from scolionode.store.records import Study


@dataclass(frozen=True)
class Tally:
    month: str
    """Such as `2026-03`."""
    months_ago: int
    unit: str
    approved: int
    corrected: int
    rejected: int
    correction: float | None
    """The mean change of the largest Cobb angle in degrees, over the corrected studies with one before and after."""

    @property
    def total(self) -> int:
        return self.approved + self.corrected + self.rejected


def record_outcome(database: Database, study: Study, verdict: str, correction: float | None) -> None:
    """A study counts once, with its last verdict."""
    month = f"{date.fromtimestamp(study.received):%Y-%m}"
    with database.writing() as db:
        db.execute(
            "REPLACE INTO review_outcomes VALUES (?, ?, ?, ?, ?)", [study.id, month, study.unit, verdict, correction]
        )


def tallies(database: Database, months: int, most_units: int) -> list[Tally]:
    """The latest month first. Units beyond the busiest `most_units` count as `other`."""
    today = date.today()
    with database.reading() as db:
        rows = db.execute(
            """WITH recent AS (
                   SELECT *, :now - 12 * substr(month, 1, 4) - substr(month, 6) AS ago
                   FROM review_outcomes WHERE ago < :months
               ), busiest AS (SELECT unit FROM recent GROUP BY unit ORDER BY count(*) DESC LIMIT :units)
               SELECT month, ago, iif(unit IN busiest, unit, 'other') AS name, sum(verdict = 'approved'),
                      sum(verdict = 'corrected'), sum(verdict = 'rejected'), avg(correction)
               FROM recent GROUP BY month, name ORDER BY month DESC, name""",
            {"now": 12 * today.year + today.month, "months": months, "units": most_units},
        )
        return [Tally(*row) for row in rows]
