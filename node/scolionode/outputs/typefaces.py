"""Which font can set a text. A text that none can set is never drawn, since it would come out garbled."""

import unicodedata
from functools import cache
from pathlib import Path

from fontTools.ttLib import TTFont
from PIL import features

_FOLDER = Path(__file__).with_name("fonts")
REGULAR, BOLD = _FOLDER / "Inter-Regular.ttf", _FOLDER / "Inter-SemiBold.ttf"
NO_FONT = "[No font for this text: see the structured report]"


def tidy(text: str) -> str:
    """On one line, with each accent joined to its letter."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def font_for(text: str, site_font: Path | None, bold: bool = False) -> Path | None:
    """Our own font if it has every character of a tidy text, or else the site's if that has."""
    if needs_shaping(text) and not features.check("raqm"):
        return None
    wanted = set(map(ord, text))
    fonts = [BOLD if bold else REGULAR, *([site_font] if site_font else [])]
    return next((font for font in fonts if wanted <= _characters(font)), None)


def needs_shaping(text: str) -> bool:
    """Whether it runs from right to left or has marks that join, so that letter after letter would be wrong."""
    return any(unicodedata.bidirectional(c) in ("R", "AL") or unicodedata.category(c).startswith("M") for c in text)


@cache
def has_truetype_outlines(font: Path) -> bool:
    with TTFont(font, fontNumber=0, lazy=True) as face:
        return "glyf" in face


@cache
def _characters(font: Path) -> frozenset[int]:
    with TTFont(font, fontNumber=0, lazy=True) as face:
        return frozenset(face.getBestCmap() or ())
