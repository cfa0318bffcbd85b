"""Paragraphs in any script that a font is at hand for."""

import zlib
from functools import cache
from io import BytesIO
from pathlib import Path
from xml.sax.saxutils import escape

from PIL import Image, ImageOps
from reportlab import platypus
from reportlab.lib import colors
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from scolionode.outputs.picture.canvas import Font
from scolionode.outputs.typefaces import font_for, is_embeddable, needs_shaping, settable, tidy

_PIXELS_A_POINT = 6


class Typesetter:
    def __init__(self, site_font: Path | None) -> None:
        self._site_font = site_font

    def can_set(self, text: str) -> bool:
        return font_for(tidy(text), self._site_font) is not None

    def paragraph(
        self, text: str, size: float = 9.5, *, bold: bool = False, colour: str = "black", width: float = 480
    ) -> list[platypus.Flowable]:
        """`width` is the room in points that a text drawn as a picture may take."""
        file, text = settable(text, self._site_font, bold)
        if needs_shaping(text) or max(text, default="") > "\uffff" or not is_embeddable(file):
            return _drawn(text, Font(round(size * _PIXELS_A_POINT), file=file), width)
        style = ParagraphStyle("", fontName=registered(file), fontSize=size, leading=1.35 * size, spaceAfter=0.3 * size)
        style.textColor = colors.toColor(colour)
        # "Image right" stays on one line, or it could be read as the patient's right.
        return [platypus.Paragraph(escape(text).replace("image ", "image&nbsp;"), style)]


@cache
def registered(file: Path) -> str:
    """The name by which ReportLab knows a font."""
    pdfmetrics.registerFont(TTFont(name := f"font-{zlib.crc32(bytes(file))}", file))
    return name


def picture(image: Image.Image, width: float, height: float, form: str = "PNG") -> platypus.Flowable:
    """As large as fits in so many points."""
    image.save(file := BytesIO(), form, quality=88)
    scale = min(width / image.width, height / image.height)
    return platypus.Image(file, scale * image.width, scale * image.height, hAlign="LEFT")


def _drawn(text: str, font: Font, width: float) -> list[platypus.Flowable]:
    """Pillow sets what ReportLab cannot: letters that join or run from right to left, and PostScript outlines."""
    lines = (
        ImageOps.invert(Image.fromarray(font.mask(line))) for line in font.wrap(text, int(width * _PIXELS_A_POINT))
    )
    return [picture(line, width, font.height / _PIXELS_A_POINT) for line in lines]
