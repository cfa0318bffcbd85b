"""What is drawn on one film, in its upright frame. The picture and the presentation state both show this."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from scolio.arrays import Floats
from scolio.image.radiograph import Side
from scolio.landmarks.spine import Spine
from scolio.measurements.anatomy import Curve
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.lines import segment
from scolio.measurements.measurement import Measurement
from scolio.measurements.words import film_title, uncapital
from scolio.report.study import StudyReport
from scolionode.outputs.summary import has_warning, short_list, title

Colour = tuple[int, int, int]

AMBER: Colour = (255, 204, 64)
BLUE: Colour = (125, 205, 255)
"""Amber and blue stay apart in the common kinds of colour blindness. Nothing is told by colour alone."""
OTHERS: tuple[Colour, ...] = ((150, 235, 160), (255, 165, 205), (255, 180, 130), (200, 185, 255))

_SIDE_TEXTS: dict[Side | None, tuple[str, ...]] = {"right": ("L", "R"), "left": ("R", "L"), None: ("side unknown",)}
_FRONT_TEXTS: dict[Side | None, tuple[str, ...]] = {
    "right": ("Back", "Front"),
    "left": ("Front", "Back"),
    None: ("front unknown",),
}
_NOT_FRONTAL = ("lateral", "not-upright")
"""Refusals of a picture whose left and right are not, or may not be, those of its header."""


@dataclass(frozen=True)
class Pen:
    colour: Colour
    dashed: bool = False
    thin: bool = False
    """For a plumb line, which runs over the whole spine."""


MAJOR, MINOR = Pen(AMBER), Pen(BLUE, dashed=True)


@dataclass(frozen=True, eq=False)
class Mark:
    measurement: Measurement
    lines: Floats
    """(lines, 2, 2)."""
    caption: str
    pen: Pen

    @property
    def value(self) -> str:
        """Without the remark in brackets, which the table has."""
        return self.measurement.text.partition(" (")[0]


@dataclass(frozen=True, eq=False)
class Drawing:
    frame: Frame
    title: str
    corner_texts: tuple[str, ...]
    """For the top left and the top right corner. One text alone says that the sides are unknown."""
    right_side: Side | None = None
    remarks: tuple[str, ...] = ()
    spine: Spine | None = None
    label_sides: tuple[int, ...] = ()
    """For each level, the side that the lines leave free: -1 left, 1 right."""
    sacrum: Floats | None = None
    """(2, 2) S1's upper endplate."""
    marks: tuple[Mark, ...] = ()

    @property
    def endplates(self) -> Floats:
        """(endplates, 2, 2), each cut to the film."""
        plates = [*([] if self.spine is None else self.spine.corners.reshape(-1, 2, 2))]
        plates += [] if self.sacrum is None else [self.sacrum]
        last = np.array(self.frame.shape[::-1]) - 1
        cut = (
            segment(plate[0], plate[1], self.frame.shape) if ((plate < 0) | (plate > last)).any() else plate
            for plate in plates
        )
        return np.array(list(cut)).reshape(-1, 2, 2)


def drawn_measurements(report: StudyReport, index: int) -> list[Measurement]:
    """A bent film shows the angles that flexibility rests on, in place of its own curves, whose ends differ."""
    carried = [each.basis for each in report.measurements if each.basis and each.basis.film == index]
    return carried or [each for each in short_list(report.films[index]) if each.lines]


def drawing_of(report: StudyReport, index: int, frame: Frame) -> Drawing:
    """A film that was not measured, or whose result is withdrawn, has no lines."""
    film = report.films[index]
    if film.status != "measured" or report.rejected:
        frontal = film.view != "lateral" and film.reason_code not in _NOT_FRONTAL and not report.rejected
        side = frame.right_side if frontal else None
        return Drawing(frame, "Withdrawn" if report.rejected else "Not measured", _SIDE_TEXTS[side], side)
    standing = {
        each.basis: report.films[each.film or 0].curves[each.curve or 0] for each in report.measurements if each.basis
    }
    shown = [(each, standing.get(each, _curve_of(each, film))) for each in drawn_measurements(report, index)]
    remarks = ("has a caution",) * has_warning(report, film)
    return _drawing(film, frame, title(report, index), remarks, _marks(film, frame, shown))


def earlier_drawing(report: StudyReport, film: FilmReport) -> Drawing:
    """The film that the report is compared with, as it was reported. Today's major curve has the major's pen on it."""
    assert report.comparison and film.frame
    major = report.main.curves.index(report.main.major) if report.main and report.main.major else None
    then = [each.history[-2].reported for each in report.comparison.curves if each.curve == major and each.history[1:]]
    shown = [
        (each, curve and replace(curve, major=curve.cobb in then))
        for each, curve in ((each, _curve_of(each, film)) for each in short_list(film) if each.lines)
    ]
    name, remarks = f"Earlier: {report.comparison.prior_date}", (uncapital(film_title(film)),)
    return _drawing(film, film.frame, name, remarks, _marks(film, film.frame, shown))


def _drawing(film: FilmReport, frame: Frame, name: str, remarks: tuple[str, ...], marks: tuple[Mark, ...]) -> Drawing:
    side = frame.right_side if film.view == "frontal" else None
    texts = _FRONT_TEXTS[film.front] if film.view == "lateral" else _SIDE_TEXTS[side]
    drawing = Drawing(frame, name, texts, side, remarks, marks=marks)
    if not film.vertebrae:
        return drawing
    landmarks = replace(film, frame=frame).landmarks()
    ends = [landmarks.points[name] for name in ("s1-left", "s1-right") if name in landmarks.points]
    sacrum = np.array(ends) if len(ends) == 2 else None
    return replace(drawing, spine=landmarks.spine, label_sides=_free_sides(landmarks.spine, marks), sacrum=sacrum)


def dicom_points(frame: Frame, stored: Floats) -> Floats:
    """Stored points as an SR and a presentation state give them, with (0, 0) at the first pixel's corner."""
    # The clip takes off rounding error alone, which would be invalid below zero.
    return np.clip(stored + 0.5, 0, frame.stored_shape[::-1])


def _curve_of(measurement: Measurement, film: FilmReport) -> Curve | None:
    return film.curves[measurement.curve] if measurement.name == "cobb" and measurement.curve is not None else None


def _marks(film: FilmReport, frame: Frame, shown: Iterable[tuple[Measurement, Curve | None]]) -> tuple[Mark, ...]:
    marks, colours = [], cycle((AMBER, BLUE, *OTHERS) if film.view == "lateral" else OTHERS)
    for each, curve in shown:
        if curve:
            caption, pen = f"{curve.upper_end} to {curve.lower_end}", MAJOR if curve.major else MINOR
        else:
            caption, pen = each.label, Pen(next(colours), thin=each.unit != "deg")
        marks.append(Mark(each, frame.upright(np.array(each.lines)), caption, pen))
    return tuple(marks)


def _free_sides(spine: Spine, marks: tuple[Mark, ...]) -> tuple[int, ...]:
    """A pair of lines runs on toward where it would meet, so each level takes the other side of the nearest pair."""
    spans = []
    for mark in sorted(marks, key=lambda mark: -abs(mark.measurement.value)):
        heights = mark.lines[..., 1].mean(axis=1)
        if mark.measurement.unit == "deg" and np.ptp(heights) > spine.pitch:
            left, right = np.linalg.norm(mark.lines[0] - mark.lines[-1], axis=1)
            spans.append((heights.min(), heights.max(), 1 if right > left else -1))
    return tuple(
        min(spans, key=lambda span: max(span[0] - y, y - span[1], 0))[2] if spans else -1 for y in spine.centres[:, 1]
    )
