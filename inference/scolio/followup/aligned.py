"""An earlier film laid over today's, so that any stretch of today's spine can be measured on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import copysign

from scolio.followup.baselines import posture
from scolio.followup.facts import DatedFilm
from scolio.landmarks.spine import Spine
from scolio.measurements.alignment import Alignment, align
from scolio.measurements.anatomy import Curve, FilmWarning
from scolio.measurements.curves import THRESHOLD, Span, between, between_levels
from scolio.measurements.film import METAL
from scolio.measurements.film_roles import POSTURE_UNKNOWN

SAME = Alignment(offset=0, slip=0, mirrored=False, misfit=0.0)
"""Today's film over itself."""

_WRONG_SIDE_MISFIT = 2
"""Films whose mirror image fits this many times better than their headers' sides do are taken to disagree."""
_TREATED_MISFIT = 1.5
"""A brace or surgery excuses so much that the usual limit would pass most strangers' spines."""
_BEARING = (POSTURE_UNKNOWN, METAL, "angle-unstable", "endplate-unclear")
"""The warnings that bear on a change, the gravest first. The alignment settles level names and sides."""


@dataclass(frozen=True)
class Aligned:
    """A stretch is a `Span` of today's film, whose angle's sign is the way that its curve bends."""

    dated: DatedFilm
    alignments: Sequence[Alignment]
    """The best, then its rivals."""

    @cached_property
    def spine(self) -> Spine:
        return self.dated.film.landmarks().spine

    @cached_property
    def stretches(self) -> list[Span]:
        """This film's curves. Their ends may lie off today's film."""
        best = self.alignments[0]
        spans = [between_levels(self.spine, curve.upper_end, curve.lower_end) for curve in self.dated.film.curves]
        return [
            Span(s.upper + best.offset, s.lower + best.offset, -s.angle if best.mirrored else s.angle) for s in spans
        ]

    def angles(self, stretch: Span) -> list[float]:
        """Its angle by each likely alignment, negative if it bends the other way. Empty if it lacks an end vertebra."""
        found = []
        for each in self.alignments:
            upper, lower = stretch.upper - each.offset, stretch.lower - each.offset
            if upper >= 0 and lower < len(self.spine.levels):
                sign = copysign(1, stretch.angle) * (-1 if each.mirrored else 1)
                found.append(round(between(self.spine, upper, lower).angle * sign, 2))
            elif not found:
                break
        return found

    def covering(self, stretch: Span) -> int | None:
        """The index of its curve that bends the same way and shares most of a stretch."""
        shared = {
            index: min(span.lower, stretch.lower) - max(span.upper, stretch.upper)
            for index, span in enumerate(self.stretches)
            if span.convex_right == stretch.convex_right
        }
        return max((index for index in shared if shared[index] > 1), key=shared.__getitem__, default=None)

    def curve(self, stretch: Span) -> Curve | None:
        index = self.covering(stretch)
        return None if index is None else self.dated.film.curves[index]

    def warning(self, stretch: Span) -> str | None:
        """The code of the gravest warning about this stretch. A person's own marks carry none but that of metal."""
        film, curve = self.dated.film, self.curve(stretch)
        upper, lower = (end - self.alignments[0].offset for end in (stretch.upper, stretch.lower))
        levels = self.spine.levels[upper : lower + 1]
        codes = {each.code for each in film.warnings if each.code != METAL and _is_about(each, levels, curve)}
        codes |= {METAL} if self.under_metal(stretch) else set()
        return next((code for code in _BEARING if code in codes), None)

    def under_metal(self, stretch: Span) -> bool:
        """Whether either end is."""
        ends = (end - self.alignments[0].offset for end in (stretch.upper, stretch.lower))
        return any(self.dated.film.under_metal(self.spine.levels[end]) for end in ends)


def _is_about(warning: FilmWarning, levels: Sequence[str], curve: Curve | None) -> bool:
    # The oldest reports name a warning's levels in its message alone.
    named = set(warning.levels or re.findall(r"\b[CTL]\d+\b", warning.message))
    if not named:
        return True
    if warning.code == "angle-unstable":
        return curve is not None and {curve.upper_end, curve.lower_end} <= named
    return not named.isdisjoint((levels[0], levels[-1]) if warning.code == "endplate-unclear" else levels)


def lay_over(prior: DatedFilm, today: DatedFilm) -> Aligned | str:
    """The aligned film, or the code of the reason why there is none."""
    films = prior.film, today.film
    if not (prior.film.vertebrae and today.film.vertebrae):
        return "by-hand"
    if prior.film.has_metal and not today.film.has_metal:
        return "metal-gone"
    assert prior.film.frame and today.film.frame
    sides = prior.film.frame.right_side, today.film.frame.right_side
    spines = prior.film.landmarks().spine, today.film.landmarks().spine
    # Surgery leaves too little of the old shape to tell that the level names have slipped.
    operated = today.film.has_metal and not prior.film.has_metal
    treated = operated or len({posture(film) for film in films}) > 1
    mirrored = None if None in sides else sides[0] != sides[1]
    fits = align(*spines, mirrored, treated, by_name=operated)
    if mirrored is not None and prior.film.curves and today.film.curves:
        flipped = align(*spines, not mirrored, treated, by_name=operated)
        if flipped and flipped[0].misfit * _WRONG_SIDE_MISFIT < (fits[0].misfit if fits else float("inf")):
            return "sides-disagree"
    if not fits or (treated and fits[0].misfit > _TREATED_MISFIT):
        return "not-aligned"
    laid, now = Aligned(prior, fits), Aligned(today, [SAME])
    return "not-aligned" if _reverses(laid, now) or _reverses(now, laid) else laid


def _reverses(film: Aligned, other: Aligned) -> bool:
    """Whether a film's major curve is a curve to the other side on the other film, as in no one patient."""
    major = max(film.stretches, key=lambda stretch: stretch.cobb, default=None)
    angles = other.angles(major) if major and major.cobb >= 2 * THRESHOLD else []
    return bool(angles) and angles[0] <= -THRESHOLD
