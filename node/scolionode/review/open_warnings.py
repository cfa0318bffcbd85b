"""Which of a film's warnings a correction leaves open: each stays until the reviewer changes what it is about."""

import re
from dataclasses import replace

from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import BRACE_SUSPECTED, METAL, NEEDS_REVIEWER, SIDE_DOUBTFUL, FilmReport
from scolionode.review.marks import Marks


def open_warnings(film: FilmReport, marks: Marks) -> list[FilmWarning]:
    """`marks` have passed their checks."""
    was = Marks.of(film)
    named = dict(zip(marks.vertebrae[::-1], marks.levels[::-1], strict=False))
    then = zip(was.vertebrae, was.levels, strict=True)
    unmoved = {level: named[corners] for corners, level in then if corners in named}
    unmoved |= {"S1": "S1"} if marks.s1 == was.s1 else {}
    same_lines = (marks.vertebrae, marks.curves or None) == (was.vertebrae, was.curves or None)
    settled = {
        METAL: was.instrumented and not marks.instrumented,
        BRACE_SUSPECTED: marks.posture != was.posture,
        SIDE_DOUBTFUL: marks.right_side,
        "turned": marks.right_side,
        "view-disputed": marks.view != was.view,
        "few-training-films": marks.view != was.view,
        "levels-uncertain": marks.levels != was.levels or any(old != new for old, new in unmoved.items()),
        NEEDS_REVIEWER: not same_lines or marks.view != was.view,
    }
    return [
        _renamed(warning, unmoved)
        for warning in film.warnings
        if not settled.get(warning.code, warning.levels and not unmoved.keys() & set(warning.levels))
    ]


def _renamed(warning: FilmWarning, names: dict[str, str]) -> FilmWarning:
    """A warning about a vertebra follows it to its new name."""
    message = re.sub(r"\b[CTL]\d+\b", lambda level: names.get(level[0], level[0]), warning.message)
    return replace(warning, message=message, levels=tuple(names.get(level, level) for level in warning.levels))
