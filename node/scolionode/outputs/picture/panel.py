"""The table, warnings and comparison: the right part of the capture."""

from collections.abc import Callable
from functools import partial

import numpy as np

from scolio.followup.comparison import Comparison
from scolio.image.radiograph import Side
from scolio.measurements.assessment import Assessment, Curve
from scolionode.dicom.identity import PRODUCT, VERSION
from scolionode.outputs import wording
from scolionode.outputs.label_placement import Box
from scolionode.outputs.picture import trend
from scolionode.outputs.picture.canvas import BLACK, MUTED, PANEL, RULE, WHITE, Canvas, Colour, Font, curve_colour

COLUMNS = 560
_LEFT, _RIGHT = 32, COLUMNS - 32
_TITLE, _STRONG, _BODY, _SMALL = Font(32, True), Font(23, True), Font(21), Font(17)
_HEADING, _ANGLE = Font(16, True), Font(44, True)


class Panel:
    """Laid out from the top before anything is drawn, so that the capture can grow to hold all of it."""

    def __init__(
        self, assessment: Assessment, side: Side | None, comparison: Comparison | None, cropped: bool, min_rows: int
    ) -> None:
        self._steps: list[Callable[[Canvas], None]] = []
        self._y = 26
        self._paragraph("Scoliosis measurement", _TITLE)
        self._paragraph(wording.NOTICE, _BODY, MUTED)
        if condition := wording.condition_name(assessment):
            self._banner(condition)
        if assessment.status == "measured":
            self._warnings(assessment)
            self._curves(assessment, side)
            if comparison:
                self._comparison(comparison, assessment)
        else:
            self._heading("RESULT")
            self._paragraph("Not measured", _TITLE, after=6)
            self._paragraph(assessment.reason or "", _BODY)
        self._footer(assessment, cropped, min_rows)
        self.rows = self._y

    def draw(self, canvas: Canvas) -> None:
        canvas.fill(Box(0, 0, COLUMNS, self.rows), PANEL)
        canvas.fill(Box(0, 0, 1, self.rows), RULE)
        for step in self._steps:
            step(canvas)

    def _warnings(self, assessment: Assessment) -> None:
        if assessment.warnings:
            self._banner("Warning: check before use")
            self._y += 10
        for doubt in assessment.warnings:
            self._paragraph(doubt.message, _BODY, after=6)

    def _curves(self, assessment: Assessment, side: Side | None) -> None:
        self._heading("CURVES, HEAD TO FOOT" if len(assessment.curves) > 1 else "RESULT")
        for curve in assessment.curves:
            self._curve(curve)
        if not assessment.curves:
            self._paragraph(wording.STRAIGHT, _TITLE, after=4)
        if side is None:
            self._paragraph(wording.SIDE_UNKNOWN, _BODY, MUTED)
        self._heading("WHOLE SPINE")
        if assessment.max_cobb is not None and assessment.severity:
            self._fact("Largest angle", wording.largest_angle(assessment.max_cobb))
            self._fact("Severity", wording.SEVERITIES[assessment.severity])
        if (offset := assessment.offset_mm) is not None:
            towards = f" {wording.side_name(wording.offset_side(offset, side))}" if round(offset) else ""
            self._fact(wording.offset_name(assessment), f"{abs(offset):.0f} mm{towards}")
            self._paragraph("At the detector plane", _SMALL, MUTED)

    def _curve(self, curve: Curve) -> None:
        top, colour, left = self._y, curve_colour(curve.major), _LEFT + 124
        self._text(_LEFT, wording.degrees(curve.cobb), _ANGLE, colour)
        sample = np.array([[_LEFT + 3.0, top + 70], [_LEFT + 82, top + 70]])
        self._steps.append(partial(Canvas.curve_line, line=sample, major=curve.major))
        self._y += 2
        # "Image right" stays on one line, or it could be read as the patient's right.
        name, _, convexity = wording.curve_name(curve).partition(", ")
        self._paragraph(name, _STRONG, left=left)
        self._paragraph(convexity.capitalize(), _BODY, left=left)
        self._paragraph(f"{curve.upper_end} to {curve.lower_end}, apex {curve.apex}", _BODY, left=left)
        details = ["Major"] if curve.major else []
        details += [] if curve.uncertainty is None else [f"Cobb ±{curve.uncertainty:.1f}°"]
        self._paragraph(" · ".join([*details, f"VWI {curve.vwi:.1f}°"]), _SMALL, MUTED, left=left, after=16)

    def _comparison(self, comparison: Comparison, assessment: Assessment) -> None:
        self._heading("FOLLOW-UP")
        self._paragraph(wording.comparison_title(comparison), Font(21, comparison.possible_progression), after=6)
        for change in comparison.curves:
            ends, _, angles = change.text.partition(": ")
            self._fact(ends, angles, change.possible_progression)
        self._y += 6
        for remark in wording.comparison_notes(comparison):
            self._paragraph(remark, _SMALL, MUTED, after=4)
        if changes := [change for change in comparison.curves if len(change.history) > 1]:
            majors = [change.curve is not None and assessment.curves[change.curve].major for change in changes]
            box = Box(_LEFT, self._y + 10, _RIGHT, self._y + 230)
            self._steps.append(partial(trend.draw_trend, box=box, changes=changes, majors=majors))
            self._y = box.bottom

    def _footer(self, assessment: Assessment, cropped: bool, min_rows: int) -> None:
        notes = ["Part of the film is shown, around the spine."] if cropped else []
        if any(curve.uncertainty is not None for curve in assessment.curves):
            notes.append("± is the 90% interval of the Cobb angle.")
        if assessment.curves:
            notes.append("VWI is the mean wedging of the curve's vertebrae.")
        if assessment.vertebrae:
            notes.append("Ticks mark both ends of each endplate.")
        runtime = f", {assessment.runtime}" if assessment.runtime else ""
        notes += [f"{PRODUCT} {VERSION}, model {assessment.model_version}{runtime}", f"{wording.DISCLAIMER}."]
        lines = sum(len(_SMALL.wrap(note, _RIGHT - _LEFT)) for note in notes)
        self._y = max(self._y + 20, min_rows - lines * _SMALL.height - 40)
        self._rule()
        for note in notes:
            self._paragraph(note, _SMALL, MUTED)
        self._y += 26

    def _banner(self, text: str) -> None:
        """Dark on light, which stands out on any monitor."""
        top = self._y + 16
        box = Box(_LEFT, top, _RIGHT, top + len(_STRONG.wrap(text, _RIGHT - _LEFT - 14)) * _STRONG.height + 12)
        self._steps.append(partial(Canvas.fill, box=box, colour=WHITE))
        self._y = top + 6
        self._paragraph(text, _STRONG, BLACK, left=_LEFT + 14, after=6)

    def _heading(self, text: str) -> None:
        self._y += 16
        self._rule()
        self._paragraph(text, _HEADING, MUTED, after=8)

    def _rule(self) -> None:
        self._steps.append(partial(Canvas.fill, box=Box(_LEFT, self._y, _RIGHT, self._y + 1), colour=RULE))
        self._y += 14

    def _fact(self, name: str, value: str, strong: bool = True) -> None:
        self._y += 4
        self._text(_RIGHT, value, Font(21, strong), WHITE, align=1)
        self._paragraph(name, _BODY)

    def _paragraph(self, text: str, font: Font, colour: Colour = WHITE, left: int = _LEFT, after: int = 0) -> None:
        for line in font.wrap(text, _RIGHT - left):
            self._text(left, line, font, colour)
            self._y += font.height
        self._y += after

    def _text(self, x: int, text: str, font: Font, colour: Colour, align: float = 0) -> None:
        self._steps.append(partial(Canvas.text, x=x, y=self._y, text=text, font=font, colour=colour, align=align))
