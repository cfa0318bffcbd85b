"""The PDF's two pages: the impression with the films, and then the numbers."""

from collections.abc import Iterable, Sequence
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
from scolionode.outputs.picture.capture import film_views, films_pixels
from scolionode.outputs.picture.trend import draw_trend, trends
from scolionode.outputs.source import Source, leading_header
from scolionode.outputs.typefaces import REGULAR

TITLE = "Scoliosis measurement"
_MARGIN = 16 * mm
_WIDTH, _HEIGHT = A4[0] - 2 * _MARGIN - 12, A4[1] - 2 * _MARGIN - 13
"""Inside the padding of ReportLab's frame."""
_NAME_NOT_SET = "[No font for this name: go by the patient ID]"
_SEXES = {"M": "Male", "F": "Female", "O": "Other"}


def document_bytes(report: StudyReport, sources: Sequence[Source], font: Path | None) -> bytes:
    """The same report and films always give the same bytes."""
    pages = _Pages(report, leading_header(report, sources), Typesetter(font))
    views = film_views(report, sources)
    first = [*pages.head(), *pages.impression()]
    if views:
        films = Image.fromarray(films_pixels(views))
        first += [platypus.Spacer(0, 6), picture(films, _WIDTH, 150 * mm, "JPEG"), platypus.Spacer(0, 6)]
    numbers = [*pages.follow_up(), *pages.table()]
    contents = [[*first, *pages.footer()], *([[*pages.head(), *numbers, *pages.footer()]] if numbers else [])]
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

    def impression(self) -> list[Flowable]:
        report = self._report
        doubted = not report.rejected and any(map(summary.is_doubted, report.films))
        lines = [*report.impression.splitlines(), *summary.warnings(report), *summary.unmeasured(report)]
        heading = "Impression (with a warning: check before use)" if doubted and not report.review else "Impression"
        return [*self._block(heading, lines), *self._block("Reviewer's comment", summary.comment(report).splitlines())]

    def table(self) -> list[Flowable]:
        parts, widths = [], [0.36 * _WIDTH, 0.32 * _WIDTH, 0.32 * _WIDTH]
        for section in summary.sections(self._report, brief=False):
            rows = [
                [
                    self._text(row.label, 8.5),
                    self._text(row.value, 8.5, bold=True),
                    self._text(row.detail, 8, muted=True),
                ]
                for row in section.rows
            ]
            parts += [*self._heading(section.title), *([self._grid(rows, widths)] if rows else [])]
            parts += [part for note in section.notes for part in self._text(note, 8, muted=True)]
        if any(each.interval is not None for film in self._report.films for each in film.measurements) and parts:
            parts += self._text("± is the 90% interval.", 8, muted=True)
        return parts

    def follow_up(self) -> list[Flowable]:
        report = self._report
        if report.comparison is None or report.rejected:
            return []
        words = [part for sentence in report.comparison.sentences for part in self._text(sentence, 8.5)]
        if not (curves := trends(report)):
            return [*self._heading("Follow-up"), *words]
        canvas = Canvas(np.full((250, 620, 3), PANEL, np.uint8))
        draw_trend(canvas, Box(10, 14, 610, 240), curves)
        plot = picture(Image.fromarray(canvas.pixels), _WIDTH / 2, _HEIGHT)
        return [*self._heading("Follow-up"), self._grid([[words, [plot]]], [_WIDTH / 2, _WIDTH / 2])]

    def footer(self) -> list[Flowable]:
        notes = [note.removesuffix(".") for note in summary.footer(self._report)]
        return [platypus.Spacer(0, 8), *self._text(". ".join(notes) + ".", 7.5, muted=True)]

    def _patient(self) -> list[Flowable]:
        if self._header is None:
            return []
        subject, column = subject_of(self._header), _WIDTH / 5
        facts = {
            "Patient ID": subject.PatientID,
            "Born": _day(subject.PatientBirthDate),
            "Sex": _SEXES.get(subject.PatientSex),
            "Study date": _day(subject.StudyDate),
            "Accession number": subject.AccessionNumber,
        }
        cells = [
            self._text(name, 7.5, muted=True) + self._text(value or "not given", width=column - 8)
            for name, value in facts.items()
        ]
        names = [name if self._typesetter.can_set(name) else _NAME_NOT_SET for name in _names(str(subject.PatientName))]
        written = [part for name in dict.fromkeys(names) for part in self._text(name, 12, bold=name != _NAME_NOT_SET)]
        return [platypus.Spacer(0, 6), *written, self._grid([cells], [column] * 5)]

    def _block(self, heading: str, lines: Iterable[str]) -> list[Flowable]:
        parts = [part for line in lines for part in self._text(line, 10)]
        return [*self._heading(heading), *parts] if parts else []

    def _heading(self, text: str) -> list[Flowable]:
        return [platypus.Spacer(0, 7), *self._text(text, 10.5, bold=True)]

    def _grid(self, rows: list[list[list[Flowable]]], widths: list[float]) -> Flowable:
        every = (0, 0), (-1, -1)
        style: list[Any] = [
            ("VALIGN", *every, "TOP"),
            ("LINEBELOW", *every, 0.3, "#bbbbbb"),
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
