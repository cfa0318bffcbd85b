"""The impression, the table and the trend: the right part of the picture."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from scolio.report.study import StudyReport
from scolionode.outputs import summary
from scolionode.outputs.drawing import Colour
from scolionode.outputs.label_placement import Box
from scolionode.outputs.picture.canvas import BLACK, MUTED, PANEL, RULE, WHITE, Canvas, Font
from scolionode.outputs.picture.film import View
from scolionode.outputs.picture.trend import draw_trend, trends

_MARGIN = 32
_TITLE, _STRONG, _BODY, _SMALL = Font(32, True), Font(23, True), Font(21), Font(17)
_HEADING, _ANGLE = Font(16, True), Font(30, True)


class Panel:
    """Laid out from the top before anything is drawn, so that the picture can grow to hold all of it."""

    def __init__(self, report: StudyReport, views: Mapping[int, View], font: Path | None, min_rows: int) -> None:
        self.columns = 620 if len(views) < 2 else 780
        self._site_font, self._right, self._y = font, self.columns - _MARGIN, 26
        self._steps: list[Callable[[Canvas], None]] = []
        self._paragraph("Scoliosis measurement", _TITLE)
        self._paragraph(
            summary.standing(report), _STRONG if report.review else _BODY, WHITE if report.review else MUTED
        )
        if report.review:
            self._paragraph(report.author.name, _STRONG)
        if report.rejected:
            self._banner("Reviewed and withdrawn: do not use")
        elif any(summary.is_doubted(film) for film in report.films if film.status == "measured"):
            self._banner("Warning: see the caution below" if report.review else "Warning: check before use")
        self._block("IMPRESSION", [*report.impression.splitlines(), *summary.warnings(report)])
        self._block("REVIEWER'S COMMENT", summary.comment(report).splitlines())
        for section in summary.sections(report, brief=True):
            self._section(section, None if section.film is None else views.get(section.film))
        self._follow_up(report)
        self._footer(report, views, max(min_rows, self.columns))
        self.rows = self._y

    def draw(self, canvas: Canvas) -> None:
        canvas.fill(Box(0, 0, self.columns, self.rows), PANEL)
        for step in self._steps:
            step(canvas)

    def _section(self, section: summary.Section, view: View | None) -> None:
        self._heading(section.title.upper())
        colours = {mark.measurement: mark.pen.colour for mark in view.drawing.marks} if view else {}
        for row in section.rows:
            self._row(row, colours.get(row.measurement, WHITE) if row.measurement else WHITE)
        for note in section.notes:
            self._paragraph(note, _SMALL, MUTED, after=2)

    def _row(self, row: summary.Row, colour: Colour) -> None:
        """A value stays on one line, or "image right" could be read as the patient's right."""
        font = _ANGLE if row.measurement and row.measurement.name == "cobb" else Font(21, True)
        top, room = self._y, self._right - _MARGIN - font.width(row.value) - 16
        self._text(self._right, row.value, font, colour, align=1)
        if beside := _BODY.width(row.label) <= room:
            self._text(_MARGIN, row.label, _BODY, WHITE)
            self._y += _BODY.height
        else:
            for part in row.label.split(", "):
                self._paragraph(part, _BODY, width=room)
        if beside and font is not _ANGLE and _BODY.width(row.label) + 12 + _SMALL.width(row.detail) <= room:
            self._y = top + 4
            self._text(_MARGIN + _BODY.width(row.label) + 12, row.detail, _SMALL, MUTED)
        else:
            self._paragraph(row.detail, _SMALL, MUTED, width=room)
        self._y = max(self._y, top + font.height) + 6

    def _follow_up(self, report: StudyReport) -> None:
        sentences, curves = summary.follow_up(report), trends(report)
        if sentences or curves:
            self._heading("FOLLOW-UP")
        for sentence in sentences:
            self._paragraph(sentence, _BODY, after=4)
        if curves:
            box = Box(_MARGIN, self._y + 10, self._right, self._y + 230)
            self._steps.append(partial(draw_trend, box=box, curves=curves))
            self._y = box.bottom

    def _footer(self, report: StudyReport, views: Mapping[int, View], min_rows: int) -> None:
        notes = summary.unmeasured(report)
        if not report.rejected and (hidden := len(summary.ranked(report)) - len(views)) > 0:
            notes.append(f"The structured report has {hidden} more of the measured films.")
        if any(view.cropped for view in views.values()):
            notes.append("Part of a film is shown, around the spine.")
        if any(mark.measurement.interval is not None for view in views.values() for mark in view.drawing.marks):
            notes.append("± is the 90% interval.")
        if any(view.spine for view in views.values()):
            notes.append("Ticks mark both ends of each endplate.")
        notes += summary.footer(report)
        lines = sum(len(_SMALL.wrap(note, self._right - _MARGIN)) for note in notes)
        self._y = max(self._y + 20, min_rows - lines * _SMALL.height - 40)
        self._rule()
        for note in notes:
            self._paragraph(note, _SMALL, MUTED)
        self._y = max(self._y + 26, min_rows)

    def _block(self, heading: str, paragraphs: Iterable[str]) -> None:
        for place, text in enumerate(paragraphs):
            if place == 0:
                self._heading(heading)
            self._paragraph(text, _BODY, after=7)

    def _banner(self, text: str) -> None:
        """Dark on light, which stands out on any monitor."""
        box = Box(_MARGIN, self._y + 16, self._right, self._y + _STRONG.height + 28)
        self._steps.append(partial(Canvas.fill, box=box, colour=WHITE))
        self._y = box.top + 6
        self._text(_MARGIN + 14, text, _STRONG, BLACK)
        self._y = box.bottom

    def _heading(self, text: str) -> None:
        self._y += 12
        self._rule()
        self._paragraph(text, _HEADING, MUTED, after=8)

    def _rule(self) -> None:
        self._steps.append(partial(Canvas.fill, box=Box(_MARGIN, self._y, self._right, self._y + 1), colour=RULE))
        self._y += 14

    def _paragraph(self, text: str, font: Font, colour: Colour = WHITE, after: int = 0, width: int = 0) -> None:
        font, text = font.suited(text, self._site_font)
        for line in font.wrap(text, width or self._right - _MARGIN):
            self._text(_MARGIN, line, font, colour)
            self._y += font.height
        self._y += after

    def _text(self, x: int, text: str, font: Font, colour: Colour, align: float = 0) -> None:
        if text:
            self._steps.append(partial(Canvas.text, x=x, y=self._y, text=text, font=font, colour=colour, align=align))
