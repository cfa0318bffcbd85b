"""The change of each curve over a patient's aligned films."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from scolio.followup.aligned import Aligned
from scolio.followup.comparison import CurveChange, Treatment, Verdict, Visit
from scolio.followup.comparison_words import MILESTONES
from scolio.measurements.correction import correction
from scolio.measurements.curves import THRESHOLD, Span
from scolio.measurements.film_roles import POSTURE_UNKNOWN

REPEATABILITY = 2.0
"""Degrees within which 90% of the changes lie when one film is measured twice (`tools/followup_trial.py`)."""

_STABLE = 3.0
"""Degrees under which the growth over the last two intervals lies in a curve that has stopped."""
_DOUBTS = {
    "endplate-unclear": ("a poorly seen endplate there", REPEATABILITY),
    "angle-unstable": ("unstable angles there", REPEATABILITY),
    "metal": ("metal over the spine", 5.0),
    POSTURE_UNKNOWN: ("a lean that may be bending", REPEATABILITY),
}
"""Each warning's words, and the degrees that it adds to the threshold."""
_MIN_DAYS_FOR_RATE = 60
_URGENCY: tuple[Verdict, ...] = ("progression", "doubtful", "stable")


@dataclass(frozen=True)
class _Point:
    """One stretch on one film."""

    visit: Visit
    highest: float
    """Its angle by the least favourable of the likely alignments."""
    own: float
    """The angle of that film's own curve there, whose ends may differ."""
    doubt: str | None
    """A warning's code."""


def curve_changes(
    today: Aligned, priors: Sequence[Aligned], threshold: float, treatment: Treatment | None
) -> tuple[CurveChange, ...]:
    """Today's curves and those that the last prior had, head to foot. `priors` are oldest first.

    A curve is measured between the ends that it had on the last film, on today's, and on the first. The pair of ends
    that shows the most growth is reported, and the last film's when none shows any.
    """
    last, first, count = priors[-1], priors[0], len(today.spine.levels)
    groups: dict[int | Span, list[Span]] = {}
    for stretch in last.stretches:
        index = today.covering(stretch)
        groups.setdefault(stretch if index is None else index, []).append(stretch)
    for stretch in (*today.stretches, *first.stretches):
        if (index := today.covering(stretch)) is not None:
            groups.setdefault(index, []).append(stretch)
    found = []
    for key, stretches in sorted(groups.items(), key=lambda group: group[1][0].upper):
        index, curve = key if isinstance(key, int) else None, last.curve(stretches[0])
        seen = [each for each in stretches if each.upper >= 0 and each.lower < count]
        if changes := [_change(today, priors, each, threshold, treatment) for each in seen if last.angles(each)]:
            change = min(changes, key=lambda each: _rank(each, threshold))
        else:
            named = curve or today.curve(stretches[0])
            assert named
            note = "An end vertebra was not measured on " + ("the prior." if seen else "today's film.")
            change = CurveChange(
                upper_end=named.upper_end,
                lower_end=named.lower_end,
                curve=None,
                prior_cobb=None,
                cobb=None,
                change=None,
                note=note,
            )
        found.append(replace(change, curve=index, new=curve is None))
    return tuple(found)


def _rank(change: CurveChange, threshold: float) -> tuple[float, ...]:
    if change.verdict not in _URGENCY:
        return (len(_URGENCY),)
    recent = change.change or 0.0
    return _URGENCY.index(change.verdict), -recent if recent >= threshold else 0, -(change.total_change or 0)


def _change(
    today: Aligned, priors: Sequence[Aligned], stretch: Span, threshold: float, treatment: Treatment | None
) -> CurveChange:
    points = [_point(film, stretch) for film in (*priors, today) if film.angles(stretch)]
    first, then, now = points[0], points[-2], points[-1]
    recent, total = _rise(then, now), _rise(first, now)
    stopped = len(points) > 3 and _rise(points[-3], now) < _STABLE
    risen = [then] * (recent >= threshold) + [first] * (total >= threshold and first is not then and not stopped)
    verdict: Verdict = "unchanged"
    doubt, since = None, then
    if risen:
        since = next((point for point in risen if _is_sure(point, now, threshold)), risen[0])
        verdict, doubt = "progression" if _is_sure(since, now, threshold) else "doubtful", _doubt(since, now, threshold)
    elif treatment and then.visit.cobb >= THRESHOLD and (treatment == "brace" or recent <= -threshold):
        verdict = "corrected"
    elif max(recent, now.own - then.own) <= -threshold:
        verdict = "improved"
    elif total >= threshold:
        verdict = "stable"
    days = (now.visit.date - since.visit.date).days
    timed = days >= _MIN_DAYS_FOR_RATE and verdict != "corrected" and treatment != "brace"
    return CurveChange(
        upper_end=today.spine.levels[stretch.upper],
        lower_end=today.spine.levels[stretch.lower],
        curve=None,
        prior_cobb=then.visit.cobb,
        cobb=now.visit.cobb,
        change=recent,
        uncertainty=REPEATABILITY,
        possible_progression=verdict == "progression",
        note="A negative angle bends the other way." if round(min(p.visit.cobb for p in points)) < 0 else None,
        history=tuple(point.visit for point in points),
        verdict=verdict,
        doubt=doubt,
        threshold=threshold,
        first_cobb=None if first is then else first.visit.cobb,
        total_change=None if first is then else total,
        since_first=since is not then,
        rate=round(_rise(since, now) * 365.25 / days, 1) if timed else None,
        crossed=tuple(limit for limit in MILESTONES if since.own < limit <= now.own),
        correction=correction(then.visit.cobb, now.visit.cobb) if verdict == "corrected" else None,
    )


def _point(film: Aligned, stretch: Span) -> _Point:
    angles, curve, doubt = film.angles(stretch), film.curve(stretch), film.doubt(stretch)
    own = max(angles[0], curve.cobb if curve else 0.0)
    return _Point(Visit(film.dated.day, angles[0], doubt is not None), max(angles), own, doubt)


def _rise(then: _Point, now: _Point) -> float:
    return round(now.visit.cobb - then.visit.cobb, 2)


def _doubt(then: _Point, now: _Point, threshold: float) -> str | None:
    if now.doubt and now.doubt == then.doubt:
        found = [f"both films have {_DOUBTS[now.doubt][0]}"]
    else:
        films = (("today's film", now.doubt), ("the earlier film", then.doubt))
        found = [f"{name} has {_DOUBTS[code][0]}" for name, code in films if code]
    found += ["the levels could not be matched surely"] * (_least_rise(then, now) < threshold)
    return " and ".join(found) or None


def _is_sure(then: _Point, now: _Point, threshold: float) -> bool:
    # Metal that has gone may have been a brace's, and a lean on one film alone may be a bend.
    if then.doubt != now.doubt and (then.doubt == "metal" or POSTURE_UNKNOWN in (then.doubt, now.doubt)):
        return False
    margin = max((_DOUBTS[point.doubt][1] for point in (then, now) if point.doubt), default=0.0)
    return _least_rise(then, now) >= threshold + margin


def _least_rise(then: _Point, now: _Point) -> float:
    return round(now.visit.cobb - then.highest, 2)
