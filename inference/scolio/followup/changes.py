"""The change of each curve between two aligned films."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import copysign, hypot

from scolio.followup.comparison import CurveChange, Visit
from scolio.followup.eligibility import day
from scolio.followup.prior import Report
from scolio.landmarks.spine import Spine
from scolio.measurements.alignment import Alignment, align
from scolio.measurements.assessment import Curve
from scolio.measurements.curves import Span, between

PROGRESSION = 5.0
"""Degrees from which a rise can be progression."""


@dataclass(frozen=True)
class Aligned:
    """An earlier film, laid over today's."""

    report: Report
    alignments: Sequence[Alignment]
    """The best, then its rivals; none when the shapes do not match."""

    def angle(self, today: Span) -> float | None:
        """Its signed angle over a stretch of today's film, as today's shows it; None if it lacks an end vertebra."""
        return _carried(self.report, self.alignments[0], today)

    def is_sure(self, today: Span) -> bool:
        """Whether every likely alignment gives about the same angle over a stretch of today's film."""
        angles = [angle for each in self.alignments if (angle := _carried(self.report, each, today)) is not None]
        return all(abs(angle - angles[0]) <= PROGRESSION / 2 for angle in angles)


def lay_over(prior: Report, today: Report) -> Aligned:
    mirrored = None if None in (prior.right_side, today.right_side) else prior.right_side != today.right_side
    return Aligned(prior, align(spine_of(prior), spine_of(today), mirrored))


def spine_of(report: Report) -> Spine:
    assert report.spine is not None
    return report.spine


def curve_changes(today: Report, prior: Aligned, older: Sequence[Aligned]) -> tuple[CurveChange, ...]:
    """The prior's curves and today's new ones, head to foot. `older` films, oldest first, add to the trends."""
    best, spans = prior.alignments[0], [_span(today, curve) for curve in today.assessment.curves]
    found: list[tuple[int, CurveChange]] = []
    for curve in prior.report.assessment.curves:
        then = _span(prior.report, curve)
        span = Span(then.upper + best.offset, then.lower + best.offset, -then.angle if best.mirrored else then.angle)
        if span.upper < 0 or span.lower >= len(spine_of(today).levels):
            note = "An end vertebra was not measured on today's film."
            change = _not_compared(curve.upper_end, curve.lower_end, _covering(spans, span), note)
        else:
            change = _change(today, prior, older, span, _covering(spans, span), curve)
        found.append((span.upper, change))
    covered = {change.curve for _, change in found}
    for index, span in enumerate(spans):
        if index not in covered:
            found.append((span.upper, replace(_change(today, prior, older, span, index, None), new=True)))
    return tuple(change for _, change in sorted(found, key=lambda each: each[0]))


def _change(
    today: Report, prior: Aligned, older: Sequence[Aligned], span: Span, index: int | None, before: Curve | None
) -> CurveChange:
    """`span` is a stretch of today's film, and its angle's sign is the way that the curve bends."""
    upper_end, lower_end = (spine_of(today).levels[end] for end in (span.upper, span.lower))
    angle = prior.angle(span)
    if angle is None:
        return _not_compared(upper_end, lower_end, index, "An end vertebra was not measured on the prior.")
    if not prior.is_sure(span):
        return _not_compared(upper_end, lower_end, index, "The two spines could not be aligned surely enough here.")

    def visit(report: Report, signed: float) -> Visit:
        return Visit(day(report), round(signed * copysign(1, span.angle), 3), bool(report.assessment.warnings))

    trend = [
        visit(film.report, earlier)
        for film in older
        if film.is_sure(span) and (earlier := film.angle(span)) is not None
    ]
    then, now = visit(prior.report, angle), visit(today, between(spine_of(today), span.upper, span.lower).angle)
    change = round(now.cobb - then.cobb, 2)
    uncertainty = _uncertainty(before, None if index is None else today.assessment.curves[index])
    caveat = _caveat(then, now, change, uncertainty)
    notes = []
    if caveat and max(change, round(now.cobb) - round(then.cobb)) >= PROGRESSION:
        notes.append(f"Not called progression: {caveat}.")
    if round(min(then.cobb, now.cobb)) < 0:
        notes.append("A negative angle bends the other way.")
    return CurveChange(
        upper_end=upper_end,
        lower_end=lower_end,
        curve=index,
        prior_cobb=then.cobb,
        cobb=now.cobb,
        change=change,
        uncertainty=uncertainty,
        possible_progression=caveat is None,
        note=" ".join(notes) or None,
        history=(*trend, then, now),
    )


def _caveat(then: Visit, now: Visit, change: float, uncertainty: float | None) -> str | None:
    """Why a change is not possible progression."""
    if change < PROGRESSION:
        return f"the change is under {PROGRESSION:.0f}° before rounding"
    if then.doubted or now.doubted:
        return f"{'today' if now.doubted else 'the prior'}'s measurement carries a warning"
    if uncertainty is None:
        return "the model does not state its uncertainty"
    if change <= uncertainty:
        return f"the change is within the two angles' uncertainty of {uncertainty:.1f}°"
    return None


def _uncertainty(*curves: Curve | None) -> float | None:
    """Of the change. An angle under 10 degrees has none of its own, and is taken to be as uncertain as the other."""
    widths = [curve.uncertainty for curve in curves if curve is not None]
    first, last = widths[0], widths[-1]
    return None if first is None or last is None else round(hypot(first, last), 1)


def _not_compared(upper_end: str, lower_end: str, index: int | None, why: str) -> CurveChange:
    return CurveChange(
        upper_end=upper_end, lower_end=lower_end, curve=index, prior_cobb=None, cobb=None, change=None, note=why
    )


def _span(report: Report, curve: Curve) -> Span:
    spine = spine_of(report)
    return between(spine, spine.levels.index(curve.upper_end), spine.levels.index(curve.lower_end))


def _covering(spans: Sequence[Span], stretch: Span) -> int | None:
    """The index of the curve that bends the same way and shares most of a stretch."""
    shared = {
        index: min(span.lower, stretch.lower) - max(span.upper, stretch.upper)
        for index, span in enumerate(spans)
        if span.convex_right == stretch.convex_right
    }
    return max((index for index in shared if shared[index] > 1), key=shared.__getitem__, default=None)


def _carried(prior: Report, alignment: Alignment, today: Span) -> float | None:
    upper, lower = today.upper - alignment.offset, today.lower - alignment.offset
    if upper < 0 or lower >= len(spine_of(prior).levels):
        return None
    angle = between(spine_of(prior), upper, lower).angle
    return -angle if alignment.mirrored else angle
