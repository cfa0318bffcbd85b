"""The PDF's two pages: the impression with the films and the visits, and then the numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pydicom import Dataset
from reportlab import platypus
from reportlab.lib.pagesizes import A4
from reportlab.lib.units import mm
from reportlab.platypus import Flowable

from scolio.image.own_results import PRODUCT
from scolio.report.study import StudyReport
from scolionode.dicom.subject import subject_of
from scolionode.outputs import summary
from scolionode.outputs.label_placement import Box
from scolionode.outputs.pdf.typesetter import Typesetter, picture, registered
from scolionode.outputs.picture.canvas import PANEL, Canvas
from scolionode.outputs.picture.film import View
from scolionode.outputs.picture.sheet import films_pixels
from scolionode.outputs.picture.visits import TREND_ROWS, draw_trend
from scolionode.outputs.trend import trend_of, visits_table
from scolionode.outputs.typefaces import REGULAR

TITLE = "Scoliosis measurement"
_MARGIN = 16 * mm
_WIDTH, _HEIGHT = A4[0] - 2 * _MARGIN - 12, A4[1] - 2 * _MARGIN - 13
"""Inside the padding of ReportLab's frame."""
_NAME_NOT_SET = "[No font for this name: go by the patient ID]"
_SEXES = {"M": "Male", "F": "Female", "O": "Other"}
_MUTED, _RED, _AMBER = "dimgrey", "#be1820", "#ffcc40"
_MOST_SERIES = 6


def document_bytes(report: StudyReport, header: Dataset | None, views: Sequence[View], font: Path | None) -> bytes:
    """The same report and films always give the same bytes."""
    pages = _Pages(report, header, Typesetter(font))
    first, visits = [*pages.head(), *pages.banner(), *pages.impression()], pages.visits()
    if views:
        films = Image.fromarray(films_pixels(views))
        first += [
            platypus.Spacer(0, 6),
            picture(films, _WIDTH, (125 if visits else 150) * mm, "JPEG"),
            platypus.Spacer(0, 6),
        ]
    numbers = [*pages.follow_up(), *pages.table()]
    contents = [[*first, *visits, *pages.footer()], *([[*pages.head(), *numbers, *pages.footer()]] if numbers else [])]
    story: list[Flowable] = []
    for content in contents:
        # A page with too much on it is set smaller, so that there are never more than two.
        story += [platypus.KeepInFrame(_WIDTH, _HEIGHT, content, mode="shrink"), platypus.PageBreak()]
    margins: dict[str, Any] = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), _MARGIN)
    about: dict[str, Any] = {"title": TITLE, "author": PRODUCT, "creator": PRODUCT, "subject": "", "lang": "en"}
    document = platypus.SimpleDocTemplate(
        file := BytesIO(), pagesize=A4, invariant=True, initialFontName=registered(REGULAR), **margins, **about
    )
    document.build(story[:-1])
    return file.getvalue()


class _Pages:
    def __init__(self, report: StudyReport, header: Dataset | None, typesetter: Typesetter) -> None:
        self._report, self._header, self._typesetter = report, header, typesetter
        self._text = typesetter.paragraph

    def head(self) -> list[Flowable]:
        """On each page, since pages get parted."""
        report, half = self._report, _WIDTH / 2
        standing = self._text(summary.standing(report), 10.5, bold=report.review is not None)
        standing += self._text(report.author.name, 10.5, bold=True, width=half - 12) if report.review else []
        return [
            self._grid([[self._text(TITLE, 17, bold=True), standing]], [half, half]),
            *self._patient(),
        ]

    def banner(self) -> list[Flowable]:
        if not (words := summary.progression(self._report)) or not self._report.comparison:
            return []
        ground, ink = (_RED, "white") if self._report.comparison.possible_progression else (_AMBER, "black")
        cell = [*self._text(words[0], 14, bold=True, colour=ink), *self._text(words[1], 10.5, bold=True, colour=ink)]
        style: list[Any] = [("BACKGROUND", (0, 0), (0, 0), ground), ("FONTNAME", (0, 0), (0, 0), registered(REGULAR))]
        return [platypus.Spacer(0, 7), platypus.Table([[cell]], [_WIDTH], style=style, hAlign="LEFT")]

    def impression(self) -> list[Flowable]:
        report = self._report
        return [
            *self._block("Impression", report.impression.splitlines()),
            *self._block("Cautions: check before use", report.shown_cautions, 8.5),
            *self._block("Reviewer's comment", summary.comment(report).splitlines()),
            *(part for note in summary.unmeasured(report) for part in self._text(note, 8.5, colour=_MUTED)),
        ]

    def visits(self) -> list[Flowable]:
        """The dated table, with the plot beside it from three visits on."""
        history = None if self._report.rejected else self._report.history
        if history:
            lateral = [each for each in history.series if each.view == "lateral"]
            frontal = [each for each in history.series if each.view == "frontal"][: _MOST_SERIES - len(lateral)]
            history = replace(history, series=(*frontal, *lateral))
        if not history or not (trend := trend_of(history)):
            return []
        room, count = (0.56 if history.visits[2:] else 1) * _WIDTH, len(history.series)
        rows = [
            [self._text(cell, 8 if place else 7, bold=place == len(history.visits)) for cell in row]
            for place, row in enumerate(visits_table(history))
        ]
        table = self._grid(rows, [62, *[min(80, (room - 70) / count)] * count])
        if not history.visits[2:]:
            return [*self._heading("Visits"), table]
        canvas = Canvas(np.full((TREND_ROWS + 20, 620, 3), PANEL, np.uint8))
        draw_trend(canvas, Box(10, 10, 610, 10 + TREND_ROWS), trend)
        plot = picture(Image.fromarray(canvas.pixels), _WIDTH - room, _HEIGHT)
        return [*self._heading("Visits"), self._grid([[[table], [plot]]], [room, _WIDTH - room], ruled=False)]

    def table(self) -> list[Flowable]:
        parts, widths = [], [0.37 * _WIDTH, 0.38 * _WIDTH, 0.25 * _WIDTH]
        for section in summary.sections(self._report, brief=False):
            rows = [
                [
                    self._text(row.label, 8.5),
                    self._text(row.value, 8.5, bold=True),
                    self._text(row.detail, 8, colour=_MUTED),
                ]
                for row in section.rows
            ]
            parts += [*self._heading(section.title), *([self._grid(rows, widths)] if rows else [])]
            parts += [part for note in section.notes for part in self._text(note, 8, colour=_MUTED)]
        if any(each.interval is not None for film in self._report.films for each in film.measurements) and parts:
            parts += self._text("± is the 90% interval.", 8, colour=_MUTED)
        return parts

    def follow_up(self) -> list[Flowable]:
        return self._block("Follow-up", summary.follow_up(self._report), 8.5)

    def footer(self) -> list[Flowable]:
        notes = [note.removesuffix(".") for note in summary.footer(self._report)]
        return [platypus.Spacer(0, 8), *self._text(". ".join(notes) + ".", 7.5, colour=_MUTED)]

    def _patient(self) -> list[Flowable]:
        if self._header is None:
            return self._text(known, 10.5, bold=True) if (known := summary.age_and_sex(self._report)) else []
        subject, column = subject_of(self._header), _WIDTH / 6
        facts = {
            "Patient ID": subject.PatientID,
            "Born": _day(subject.PatientBirthDate),
            "Age": summary.age_and_sex(replace(self._report, sex=None)),
            "Sex": _SEXES.get(subject.PatientSex),
            "Study date": _day(subject.StudyDate),
            "Accession number": subject.AccessionNumber,
        }
        cells = [
            self._text(name, 7.5, colour=_MUTED) + self._text(value or "not given", width=column - 8)
            for name, value in facts.items()
        ]
        names = [name if self._typesetter.can_set(name) else _NAME_NOT_SET for name in _names(str(subject.PatientName))]
        written = [part for name in dict.fromkeys(names) for part in self._text(name, 12, bold=name != _NAME_NOT_SET)]
        return [platypus.Spacer(0, 6), *written, self._grid([cells], [column] * 6)]

    def _block(self, heading: str, lines: Iterable[str], size: float = 10) -> list[Flowable]:
        parts = [part for line in lines for part in self._text(line, size)]
        return [*self._heading(heading), *parts] if parts else []

    def _heading(self, text: str) -> list[Flowable]:
        return [platypus.Spacer(0, 7), *self._text(text, 10.5, bold=True)]

    def _grid(self, rows: list[list[list[Flowable]]], widths: list[float], ruled: bool = True) -> Flowable:
        every = (0, 0), (-1, -1)
        style: list[Any] = [
            ("VALIGN", *every, "TOP"),
            *[("LINEBELOW", *every, 0.3, "#bbbbbb")] * ruled,
            ("LEFTPADDING", *every, 0),
        ]
        style += [("TOPPADDING", *every, 1), ("BOTTOMPADDING", *every, 2), ("FONTNAME", *every, registered(REGULAR))]
        return platypus.Table(rows, widths, style=style, hAlign="LEFT")


def _names(name: str) -> list[str]:
    """A DICOM name in each of its scripts, as `Family, Given Middle`."""
    names = []
    for group in name.split("="):
        family, given, middle, prefix, suffix = [*group.split("^"), *[""] * 4][:5]
        names.append(", ".join(filter(None, [family, " ".join(filter(None, [prefix, given, middle])), suffix])))
    return list(filter(None, names))


def _day(digits: str) -> str:
    return digits and f"{digits[:4]}-{digits[4:6]}-{digits[6:]}"
