"""Which font can set a text. A text that none can set is never drawn, since it would come out garbled."""

import unicodedata
from functools import cache
from itertools import groupby
from pathlib import Path

from fontTools.ttLib import TTFont, TTLibError
from PIL import features

_FOLDER = Path(__file__).with_name("fonts")
REGULAR, BOLD = _FOLDER / "Inter-Regular.ttf", _FOLDER / "Inter-SemiBold.ttf"
_NO_EMBEDDING = 0x0302
_SYMBOL, _EMOJI_JOINERS = "[?]", "\u200d\ufe0e\ufe0f\u20e3"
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


def settable(text: str, site_font: Path | None, bold: bool = False) -> tuple[Path, str]:
    """A font and a tidy text. A symbol that no font has, such as an emoji, becomes `[?]`, and such words a notice."""
    text = tidy(text)
    if font := font_for(text, site_font, bold):
        return font, text
    own = BOLD if bold else REGULAR
    kept = (c for c in text if c not in _EMOJI_JOINERS)
    text = "".join(
        _SYMBOL if unicodedata.category(c)[0] in "SC" and ord(c) not in _characters(own) else c for c in kept
    )
    if font := font_for(text, site_font, bold):
        return font, text
    runs = groupby(text.split(), lambda word: font_for(word, None, bold) is not None and not needs_shaping(word))
    return own, " ".join(" ".join(words) if can_be_set else NO_FONT for can_be_set, words in runs)


def needs_shaping(text: str) -> bool:
    """Whether it runs from right to left or has marks that join, so that letter after letter would be wrong."""
    return any(unicodedata.bidirectional(c) in ("R", "AL") or unicodedata.category(c).startswith("M") for c in text)


def font_problem(font: Path) -> str | None:
    """Why a file cannot serve as a site's font."""
    return None if _characters(font) else "it cannot be read as a TrueType or OpenType font"


@cache
def is_embeddable(font: Path) -> bool:
    """Whether it has TrueType outlines, and a licence that lets a document hold some of them."""
    with TTFont(font, fontNumber=0, lazy=True) as face:
        return "glyf" in face and not ("OS/2" in face and face["OS/2"].fsType & _NO_EMBEDDING)


@cache
def _characters(font: Path) -> frozenset[int]:
    """None of a file that is no font, which must not cost a study its results."""
    try:
        with TTFont(font, fontNumber=0, lazy=True) as face:
            return frozenset(face.getBestCmap() or ())
    except (OSError, KeyError, TTLibError):
        return frozenset()
