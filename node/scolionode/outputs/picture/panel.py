"""The impression, the visits and the table: the right part of the picture."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from scolio.followup.history import History
from scolio.measurements.findings import ADULT
from scolio.measurements.measurement import Measurement
from scolio.report.study import StudyReport
from scolionode.outputs import summary
from scolionode.outputs.drawing import Colour
from scolionode.outputs.label_placement import Box
from scolionode.outputs.picture.canvas import BLACK, MUTED, PANEL, RULE, WHITE, Canvas, Font
from scolionode.outputs.picture.crests import CREST_SHAPE, crest_pixels
from scolionode.outputs.picture.film import View
from scolionode.outputs.picture.visits import PENS, TREND_ROWS, draw_trend
from scolionode.outputs.trend import trend_of, visits_table

_MARGIN = 32
_TITLE, _STRONG, _BODY, _SMALL = Font(32, True), Font(23, True), Font(21), Font(17)
_HEADING, _ANGLE = Font(16, True), Font(30, True)
_MOST_VISITS, _MOST_SERIES = 5, 4
_FOOTER_ROWS = 180


def _is_secondary(row: summary.Row, drawn: Container[Measurement]) -> bool:
    each = row.measurement
    return each is not None and "cobb" not in each.name and (each in drawn or not each.lines)


class Panel:
    """Laid out from the top before anything is drawn, so that the picture can grow to hold all of it."""

    def __init__(
        self, report: StudyReport, views: Sequence[View], font: Path | None, min_rows: int, compact: bool = False
    ) -> None:
        """A `compact` one gives each curve one line, and leaves the other numbers to their labels on the films."""
        self._compact = compact
        self.columns = 620 if len(views) < 2 and not report.history else 780
        self._site_font, self._right, self._y = font, self.columns - _MARGIN, 26
        self._steps: list[Callable[[Canvas], None]] = []
        self._paragraph("Scoliosis measurement", _TITLE)
        self._paragraph(summary.age_and_sex(report), _STRONG)
        self._paragraph(
            summary.standing(report), _STRONG if report.review else _BODY, WHITE if report.review else MUTED
        )
        if report.review:
            self._paragraph(report.author.name, _STRONG)
        if report.rejected:
            self._banner("Reviewed and withdrawn: do not use")
        self._block("IMPRESSION", report.impression.splitlines())
        self._cautions(report)
        self._block("REVIEWER'S COMMENT", summary.comment(report).splitlines())
        if report.history and not report.rejected:
            self._visits(report.history)
        by_film = {view.index: view for view in views if view.index is not None}
        for section in summary.sections(report, brief=True):
            self._section(section, None if section.film is None else by_film.get(section.film))
        if report.main_film is not None and report.age is not None and report.age < ADULT and not report.rejected:
            self._crests(report, by_film.get(report.main_film), min_rows)
        self._footer(report, views, max(min_rows, self.columns))
        self.rows = self._y

    def draw(self, canvas: Canvas) -> None:
        canvas.fill(Box(0, 0, self.columns, self.rows), PANEL)
        for step in self._steps:
            step(canvas)

    def _section(self, section: summary.Section, view: View | None) -> None:
        colours = {mark.measurement: mark.pen.colour for mark in view.drawing.marks} if view else {}
        rows = [row for row in section.rows if not (self._compact and view and _is_secondary(row, colours))]
        if rows or section.notes:
            self._heading(section.title.upper())
        for row in rows:
            self._row(row, colours.get(row.measurement, WHITE) if row.measurement else WHITE)
        for note in section.notes:
            self._paragraph(note, _SMALL, MUTED, after=2)

    def _row(self, row: summary.Row, colour: Colour) -> None:
        """A value stays on one line, or "image right" could be read as the patient's right."""
        font = _ANGLE if row.measurement and row.measurement.name == "cobb" and not self._compact else Font(21, True)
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

    def _cautions(self, report: StudyReport) -> None:
        if any(summary.has_warning(report, film) for film in report.films if film.status == "measured"):
            self._banner("Caution: check before use")
            self._y += 8
        elif report.shown_cautions:
            self._heading("CAUTION")
        for sentence in report.shown_cautions:
            self._paragraph(sentence, Font(19), after=3)

    def _visits(self, history: History) -> None:
        """The first visit and the latest ones. From three visits on, all of them are plotted too."""
        lateral = [each for each in history.series if each.view == "lateral"]
        frontal = [each for each in history.series if each.view == "frontal"][: _MOST_SERIES - len(lateral[:1])]
        history = replace(history, series=(*frontal, *lateral)[:_MOST_SERIES])
        if (trend := trend_of(history)) is None:
            return
        head, first, *later = visits_table(history)
        dates = max(Font(19, True).width(row[0]) for row in (first, *later))
        width = min(150, (self._right - _MARGIN - dates - 8) // len(history.series))
        small = _SMALL if _SMALL.width("thoracolumbar") <= width - 10 else Font(14)
        edges = [self._right - width * place for place in reversed(range(len(history.series)))]
        colours = [PENS[line.kind].colour for line in trend.lines]
        self._heading("VISITS")
        labels = [small.wrap(label, width - 10) for label in head[1:]]
        depth = max(map(len, labels))
        for row in range(-depth, 0):
            for edge, lines, colour in zip(edges, labels, colours, strict=True):
                self._text(edge, lines[row] if len(lines) >= -row else "", small, colour, align=1)
            self._y += small.height
        for day, *cells in (first, *later[1 - _MOST_VISITS :]):
            font = Font(21, bold=day == later[-1][0])
            self._text(_MARGIN, day, Font(19, font.bold), WHITE)
            for edge, cell in zip(edges, cells, strict=True):
                self._text(edge, cell, font, WHITE, align=1)
            self._y += font.height + 1
        if later[1:]:
            box = Box(_MARGIN, self._y + 10, self._right, self._y + 10 + TREND_ROWS)
            self._steps.append(partial(draw_trend, box=box, trend=trend))
            self._y = box.bottom

    def _crests(self, report: StudyReport, view: View | None, min_rows: int) -> None:
        """One above the other where the picture has room for that, which makes them larger."""
        assert report.main
        room = self._right - _MARGIN
        tall = round((min_rows - _FOOTER_ROWS - self._y - 110) / 2 * CREST_SHAPE)
        stacked, pixels = tall > room * 0.6, view.pixels if view else None
        width = min(room, tall) if stacked else (room - 12) // 2
        cuts = [] if pixels is None else crest_pixels(report.main, pixels, width)
        self._heading("ILIAC CRESTS")
        grade = "Risser has not been graded." if report.risser is None else f"Risser {report.risser}."
        missing = " The crests are not on the film." * (pixels is not None and not cuts)
        self._paragraph(grade + missing, Font(19), after=6)
        sides = view.drawing.corner_texts if view and view.drawing.right_side else ("image left", "image right")
        for place, cut in enumerate(cuts):
            left = _MARGIN + (0 if stacked else place * (width + 12))
            plate = Box(left, self._y, left + _STRONG.width(sides[place]) + 16, self._y + _STRONG.height)
            self._steps += [partial(Canvas.paste, x=left, y=self._y, grey=cut), partial(Canvas.darken, box=plate)]
            self._text(left + 8, sides[place], _STRONG, WHITE)
            self._y += len(cut) + 8 if stacked or place else 0

    def _footer(self, report: StudyReport, views: Sequence[View], min_rows: int) -> None:
        notes = summary.unmeasured(report)
        shown = sum(view.index is not None for view in views)
        if not report.rejected and (hidden := len(summary.ranked(report)) - shown) > 0:
            notes.append(f"The structured report has {hidden} more of the measured films.")
        if any(view.cropped for view in views):
            notes.append("Part of a film is shown, around the spine.")
        if any(mark.measurement.interval is not None for view in views for mark in view.drawing.marks):
            notes.append("± is the 90% interval.")
        if self._compact and any(mark.measurement.plane == "detector" for view in views for mark in view.drawing.marks):
            notes.append("Lengths are magnified.")
        if not self._compact and any(view.spine for view in views):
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
