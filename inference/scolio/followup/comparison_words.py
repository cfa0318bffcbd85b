"""A comparison in words."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scolio.measurements.words import rounded, uncapital

if TYPE_CHECKING:
    from scolio.followup.comparison import Comparison, CurveChange

MILESTONES = (25, 45)
"""The angles from which a brace and surgery are usually considered."""

_DAYS_A_MONTH = 365.25 / 12
_TREATMENTS = {"brace": "In the brace, against", "metal": "With metal (after surgery, or in a brace), against"}


def interval(days: int) -> str:
    if days < 60:
        return _count(days, "day")
    years, months = divmod(round(days / _DAYS_A_MONTH), 12)
    return " ".join(_count(number, unit) for number, unit in ((years, "year"), (months, "month")) if number)


def change_text(change: CurveChange, before: float | None) -> str:
    """Whole degrees, with decimals only where those would seem to reach the threshold or a milestone."""
    levels, after = f"{change.upper_end} to {change.lower_end}", change.cobb
    if before is None or after is None:
        return f"{levels}: not compared"

    def classes(then: float, now: float) -> tuple[int, ...]:
        reached = abs(round(now - then, 2)) >= change.threshold
        return reached, *(bisect_right(MILESTONES, angle) for angle in (then, now) if change.crossed)

    digits = next((n for n in (0, 1) if classes(round(before, n), round(after, n)) == classes(before, after)), 2)
    then, now = round(before, digits) + 0.0, round(after, digits) + 0.0
    rise = f"{now - then:+.{digits}f}" if now != then else "0"
    return f"{levels}: {then:.{digits}f}° to {now:.{digits}f}° ({rise}°)"


def summary(comparison: Comparison) -> Iterator[str]:
    kind = "reviewed" if comparison.prior_reviewed else "automated"
    prior = f"the {kind} measurement of {comparison.prior_date.isoformat()} ({comparison.interval} earlier)"
    if comparison.reason:
        yield f"Not compared with {prior}: {uncapital(comparison.reason)}"
        if comparison.prior_angles:
            yield f"It measured {comparison.prior_angles}."
    elif not comparison.curves:
        yield f"No curve of 10° or more in {prior} either."
    else:
        yield from _changes(comparison, prior)
    if shift := comparison.level_shift:
        place = f"{'one level' if abs(shift) == 1 else 'two levels'} {'higher' if shift > 0 else 'lower'}"
        yield f"The earlier report named the same vertebrae {place}; today's names are used."
    yield from comparison.notes


def remarks(comparison: Comparison) -> Iterator[str]:
    """What the summary leaves out."""
    said = comparison.summary
    yield from (f"{_recent(change)}." for change in comparison.curves if change.text not in said)
    yield from (
        f"{change.upper_end} to {change.lower_end}: {change.note}" for change in comparison.curves if change.note
    )


def _changes(comparison: Comparison, prior: str) -> Iterator[str]:
    """Rises first. Beside a rise, the other curves are left to the remarks, unless they have reached a milestone."""
    risen = [change for change in comparison.curves if change.possible_progression or change.verdict == "doubtful"]
    for sure, opening in ((True, "Possible progression"), (False, "A rise that is in doubt")):
        chosen = [change for change in risen if change.possible_progression == sure]
        if recent := [change for change in chosen if not change.since_first]:
            yield f"{opening} against {prior}, {'; '.join(map(_recent, recent))}."
            prior = "the same film"
        for day in sorted({change.history[0].date for change in chosen if change.since_first}):
            slow = [_detailed(c, c.first_cobb) for c in chosen if c.since_first and c.history[0].date == day]
            yield f"{opening} against the first visit, {day.isoformat()}, {'; '.join(slow)}."
    if others := [
        c for c in comparison.curves if c not in risen and (not risen or c.crossed or c.verdict == "corrected")
    ]:
        opening = _TREATMENTS[comparison.treatment] if comparison.treatment else "Against"
        yield f"{opening} {prior}, {'; '.join(map(_recent, others))}."


def _recent(change: CurveChange) -> str:
    if change.since_first:
        return f"{change.text} since {change.history[-2].date.isoformat()}"
    text = _detailed(change, change.prior_cobb)
    if change.first_cobb is None or (change.total_change or 0) < change.threshold or change.verdict == "improved":
        return text
    first = f"{rounded(change.first_cobb)}° on {change.history[0].date.isoformat()}"
    if change.verdict == "stable":
        return f"{text}, stable since {change.history[-3].date.isoformat()} after growing from {first}"
    return f"{text}, up from {first} at the first visit"


def _detailed(change: CurveChange, before: float | None) -> str:
    parts = [change_text(change, before)]
    if change.correction is not None:
        parts.append(f"{rounded(change.correction)}% correction" if change.correction > 0 else "no correction")
    if change.verdict == "improved":
        parts.append("improved")
    if change.rate is not None and change.verdict in ("progression", "doubtful"):
        parts.append(f"{change.rate:.{int(change.rate < 3)}f}° a year")
    if change.crossed:
        ends = " between other end vertebrae" * ((change.cobb or 0) < change.crossed[-1])
        parts.append(f"the curve has crossed {' and '.join(f'{limit}°' for limit in change.crossed)}{ends}")
    if change.doubt:
        parts.append(f"but {change.doubt}")
    return ", ".join(parts)


def _count(number: int, unit: str) -> str:
    return f"{number} {unit}{'' if number == 1 else 's'}"
