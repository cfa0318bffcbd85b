"""The change of each curve over a patient's aligned films."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from scolio.followup.aligned import Aligned
from scolio.followup.baselines import is_corrected
from scolio.followup.comparison import MILESTONES, CurveChange, DatedAngle, Treatment, Verdict
from scolio.followup.facts import DatedFilm, FilmFacts
from scolio.followup.lineage import Lineage
from scolio.measurements.correction import correction
from scolio.measurements.curves import THRESHOLD, Span
from scolio.measurements.film import METAL
from scolio.measurements.film_roles import POSTURE_UNKNOWN

REPEATABILITY = 2.0
"""Degrees within which 90% of the changes lie when one film is measured twice (`tools/followup_trial.py`)."""
METAL_REPEATABILITY = 10.0
"""The same for an angle with an end under rods. A smaller change there is no change."""

_STABLE = 3.0
"""Degrees under which the growth over the last two intervals lies in a curve that has stopped."""
_WARNINGS = {
    "endplate-unclear": ("a poorly seen endplate there", REPEATABILITY),
    "angle-unstable": ("unstable angles there", REPEATABILITY),
    METAL: ("metal over the spine", METAL_REPEATABILITY),
    POSTURE_UNKNOWN: ("a lean that may be bending", REPEATABILITY),
}
"""Each warning's words, and the degrees that it adds to the threshold."""
_SMALL_MOVE = 5.0
"""Degrees under which a person's correction is the usual difference from the model, and not a fault put right."""
_MIN_DAYS_FOR_RATE = 60
_URGENCY: tuple[Verdict, ...] = ("progression", "doubtful", "stable")


@dataclass(frozen=True)
class _Point:
    """One stretch on one film."""

    angle: DatedAngle
    highest: float
    """Its angle by the least favourable of the likely alignments."""
    warning: str | None
    """Its code."""
    under_metal: bool


def curve_changes(
    today: Aligned, priors: Sequence[Aligned], threshold: float, treatment: Treatment | None, lineage: Lineage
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
        index, earlier = key if isinstance(key, int) else None, last.covering(stretches[0])
        seen = [each for each in stretches if each.upper >= 0 and each.lower < count]
        if changes := [_change(today, priors, each, threshold, treatment) for each in seen if last.angles(each)]:
            change = min(changes, key=lambda each: _rank(each, threshold))
            if change.verdict in ("unchanged", "stable") and not treatment:
                change = _with_models_rise(change, today, last, seen)
        else:
            named = last.curve(stretches[0]) or today.curve(stretches[0])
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
        was = None if earlier is None else lineage.of(last.dated).names[earlier]
        name = was if index is None else lineage.of(today.dated).names[index]
        renamed = None if was == name else was
        found.append(replace(change, name=name or "", earlier_name=renamed, curve=index, new=earlier is None))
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
    noise = METAL_REPEATABILITY if then.under_metal or now.under_metal else REPEATABILITY
    least, fall = max(threshold, noise), -max(recent, now.angle.quoted - then.angle.quoted)
    stopped = recent < -REPEATABILITY or (len(points) > 3 and _rise(points[-3], now) < _STABLE)
    risen = [then] * (recent >= least) + [first] * (total >= least and first is not then and not stopped)
    verdict: Verdict = "unchanged"
    doubt, since = None, then
    if risen:
        since = next((point for point in risen if _is_sure(point, now, threshold)), risen[0])
        verdict, doubt = "progression" if _is_sure(since, now, threshold) else "doubtful", _doubt(since, now, threshold)
    elif treatment and then.angle.cobb >= THRESHOLD and (treatment == "brace" or fall >= least):
        verdict = "corrected"
    elif fall >= least and (then.under_metal or fall < threshold + _margin(then, now) or _may_bend(then, now)):
        # Rods do not let a curve straighten, so such a fall is a fault of one of the two measurements.
        doubt = _doubt(then, now, threshold)
    elif fall >= least:
        verdict = "improved"
    elif total >= least:
        verdict = "stable"
    days = (now.angle.date - since.angle.date).days
    timed = days >= _MIN_DAYS_FOR_RATE and verdict != "corrected" and treatment != "brace"
    return CurveChange(
        upper_end=today.spine.levels[stretch.upper],
        lower_end=today.spine.levels[stretch.lower],
        curve=None,
        prior_cobb=then.angle.cobb,
        cobb=now.angle.cobb,
        change=recent,
        uncertainty=noise,
        possible_progression=verdict == "progression",
        note="A negative angle bends the other way." if round(min(p.angle.cobb for p in points)) < 0 else None,
        history=tuple(point.angle for point in points),
        verdict=verdict,
        doubt=doubt,
        threshold=threshold,
        first_cobb=None if first is then else first.angle.cobb,
        total_change=None if first is then else total,
        since_first=since is not then,
        rate=round(_rise(since, now) * 365.25 / days, 1) if timed else None,
        crossed=tuple(limit for limit in MILESTONES if since.angle.quoted < limit <= now.angle.quoted),
        correction=correction(then.angle.quoted, max(now.angle.quoted, 0)) if verdict == "corrected" else None,
    )


def _with_models_rise(change: CurveChange, today: Aligned, prior: Aligned, stretches: Sequence[Span]) -> CurveChange:
    """The model reads lower than people do, which must not hide growth since a visit that a person corrected."""
    facts = prior.dated.study.films[prior.dated.index]
    levels = tuple(vertebra.level for vertebra in facts.model.vertebrae)
    if not is_corrected(prior.dated) or is_corrected(today.dated) or levels != prior.spine.levels:
        return change
    model = Aligned(DatedFilm(replace(prior.dated.study, films=(FilmFacts(facts.model),)), 0), prior.alignments)
    near = [
        each
        for each in stretches
        if model.angles(each) and abs(model.angles(each)[0] - prior.angles(each)[0]) < _SMALL_MOVE
    ]
    found = [_change(today, [model], each, change.threshold, None) for each in near]
    rises = [each.change or 0.0 for each in found if each.verdict == "progression"]
    if not rises:
        return change
    doubt = "a person corrected the earlier film, and the model reads lower than people do"
    return replace(change, verdict="doubtful", doubt=doubt, model_change=max(rises))


def _point(film: Aligned, stretch: Span) -> _Point:
    angles, curve, warning = film.angles(stretch), film.curve(stretch), film.warning(stretch)
    angle = DatedAngle(film.dated.day, angles[0], warning is not None, curve.cobb if curve else None)
    return _Point(angle, max(angles), warning, film.under_metal(stretch))


def _rise(then: _Point, now: _Point) -> float:
    return round(now.angle.cobb - then.angle.cobb, 2)


def _doubt(then: _Point, now: _Point, threshold: float) -> str | None:
    if now.warning and now.warning == then.warning:
        found = [f"both films have {_WARNINGS[now.warning][0]}"]
    else:
        films = (("today's film", now.warning), ("the earlier film", then.warning))
        found = [f"{name} has {_WARNINGS[code][0]}" for name, code in films if code]
    found += ["the levels could not be matched surely"] * (_least_rise(then, now) < threshold <= _rise(then, now))
    return " and ".join(found) or None


def _is_sure(then: _Point, now: _Point, threshold: float) -> bool:
    return not _may_bend(then, now) and _least_rise(then, now) >= threshold + _margin(then, now)


def _may_bend(then: _Point, now: _Point) -> bool:
    """A lean on one film alone may be a bend."""
    return (then.warning, now.warning).count(POSTURE_UNKNOWN) == 1


def _margin(then: _Point, now: _Point) -> float:
    codes = (METAL if point.under_metal else point.warning for point in (then, now))
    return max((_WARNINGS[code][1] for code in codes if code), default=0.0)


def _least_rise(then: _Point, now: _Point) -> float:
    return round(now.angle.cobb - then.highest, 2)
