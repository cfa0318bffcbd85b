"""Marks that no spine can have."""

from itertools import pairwise

import numpy as np

from scolio.arrays import Floats
from scolio.measurements.film import Frame
from scolionode.review.marks import Marks, Ruler
from scolionode.review.points import left_and_right

_FEWEST_VERTEBRAE = 3
_SHORTEST_LINE = 3
"""Pixels."""
_MARGIN = 0.1
"""The share of a film's length by which a landmark may lie off it, as on a vertebra that its edge cuts."""
_FILM_MM = (50, 3000)
RULER_FACTOR = 1.5
"""By more than this, a ruler that differs from the header's spacing is questioned. Magnification is well under it."""


class ImpossibleError(ValueError):
    """The message is a sentence that names the landmark and the cure."""


def check(marks: Marks, frame: Frame) -> None:
    """`frame` has the header's spacing. Raises `ImpossibleError`."""
    if not marks.view:
        raise ImpossibleError("Set the view: the node cannot tell whether this film is frontal or lateral.")
    if marks.ruler:
        _check_ruler(marks.ruler, frame)
    if marks.lines:
        if marks.view != "frontal":
            raise ImpossibleError("Two lines measure a Cobb angle, which needs a frontal film.")
        for line in np.array(marks.lines):
            _check_line("A line", line[np.argsort(line[:, 0])], frame)
        return
    if marks.lowest not in marks.names:
        raise ImpossibleError(f"A spine with {marks.ribs} ribs and {marks.lumbar} lumbar vertebrae has no such level.")
    if len(marks.levels) < _FEWEST_VERTEBRAE:
        raise ImpossibleError(f"Mark {_FEWEST_VERTEBRAE} vertebrae or more, or measure with two lines.")
    if marks.view == "lateral" and not marks.front:
        raise ImpossibleError("Say which way the patient faces: the signs of a lateral film depend on it.")
    _check_spine(marks, frame)
    _check_points(marks, frame)
    if marks.instrumented:
        upper, lower = marks.instrumented
        if not len(marks.vertebrae) - len(marks.levels) <= upper <= lower <= len(marks.vertebrae):
            raise ImpossibleError("The upper instrumented level must have a name, and not lie below the lowest one.")
    if marks.view == "frontal":
        _check_curves(marks)


def _check_spine(marks: Marks, frame: Frame) -> None:
    levels = marks.levels
    plates = np.array(marks.vertebrae[-len(levels) :]).reshape(-1, 2, 2, 2)
    for level, (upper, lower) in zip(levels, plates, strict=True):
        _check_line(f"The upper endplate of {level}", upper, frame)
        _check_line(f"The lower endplate of {level}", lower, frame)
        if not all(_is_below(corner, upper) for corner in lower):
            raise ImpossibleError(f"The lower endplate of {level} crosses its upper one, or lies above it.")
    for (above, first), (level, second) in pairwise(zip(levels, plates, strict=True)):
        if not _is_below(second.mean(axis=(0, 1)), first[1]):
            raise ImpossibleError(f"{level} does not lie below {above}. Move it, or remove one of them.")
    if marks.s1:
        _check_line("The endplate of S1", np.array(marks.s1), frame)
        if not _is_below(np.mean(marks.s1, axis=0), plates[-1].mean(axis=0)):
            raise ImpossibleError(f"S1 does not lie below {levels[-1]}. Move it, or remove it.")


def _check_points(marks: Marks, frame: Frame) -> None:
    for name, point in marks.points.items():
        _check_inside(f"The point {name}", np.array(point), frame)
    for pair, left, right in left_and_right():
        placed = pair.view == marks.view and {left, right} <= set(marks.points)
        if placed and marks.points[left][0] >= marks.points[right][0]:
            raise ImpossibleError(f"The {pair.title.lower()} have changed sides. Drag them back, or place them anew.")


def _check_curves(marks: Marks) -> None:
    curves, levels = sorted(marks.curves or ()), marks.levels
    unnamed = len(marks.vertebrae) - len(levels)
    for upper, lower in curves:
        if not 0 <= upper < lower < len(marks.vertebrae):
            raise ImpossibleError("A curve's upper end vertebra must lie above its lower one.")
        if upper < unnamed + (levels[0] == "C7"):
            raise ImpossibleError("A curve cannot begin above T1. Choose another upper end vertebra.")
    for (_, end), (start, _) in pairwise(curves):
        if start < end:
            raise ImpossibleError(f"Two curves overlap at {levels[start - unnamed]}. They may share one end vertebra.")


def _check_ruler(ruler: Ruler, frame: Frame) -> None:
    _check_inside("The ruler", np.array(ruler.line), frame)
    if (pixels := ruler.pixels) < _SHORTEST_LINE:
        raise ImpossibleError("The ruler is too short. Drag its ends onto two marks that lie far apart.")
    if ruler.millimetres <= 0:
        raise ImpossibleError("Enter the ruler's length in millimetres.")
    if not _FILM_MM[0] <= (film := max(frame.shape) * ruler.millimetres / pixels) <= _FILM_MM[1]:
        raise ImpossibleError(f"By this ruler the film is {film:.3g} mm long. Enter the ruler's length in millimetres.")
    stated = pixels * (frame.patient_spacing or frame.spacing or 0)
    if stated and not ruler.confirmed and not 1 / RULER_FACTOR <= ruler.millimetres / stated <= RULER_FACTOR:
        raise ImpossibleError(
            f"Is the ruler really {ruler.millimetres:g} mm long? By the header it is {stated:.0f} mm. "
            "Correct its length, or tick that the header is wrong."
        )


def _check_line(name: str, line: Floats, frame: Frame) -> None:
    _check_inside(name, line, frame)
    if np.linalg.norm(line[1] - line[0]) < _SHORTEST_LINE:
        raise ImpossibleError(f"{name} has no length. Drag its ends apart.")
    if line[1, 0] <= line[0, 0]:
        raise ImpossibleError(f"{name} has its left end on the right. Drag it back.")


def _check_inside(name: str, points: Floats, frame: Frame) -> None:
    margin = _MARGIN * max(frame.shape)
    if (points < -margin).any() or (points > np.array(frame.shape[::-1]) + margin).any():
        raise ImpossibleError(f"{name} lies outside the film.")


def _is_below(point: Floats, plate: Floats) -> bool:
    (along_x, along_y), (x, y) = plate[1] - plate[0], point - plate[0]
    return bool(along_x * y > along_y * x)
