"""Text as a search compares it."""

import re
import unicodedata

# Unicode does not count these as letters with an accent, but people who search do.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"})
_KATAKANA = {hiragana: hiragana + 0x60 for hiragana in range(0x3041, 0x3097)}
_JOINTS = re.compile(r"[\s\0^,./'`\u2018\u2019\u02bb\u02bc\-\u2010-\u2015\u00b7\u30fb]")
"""What stands between the parts of a name or a number, and is typed in many ways or not at all."""


def search_text(*values: str) -> str:
    """What a search looks in. Each value, and each script of a name, is one word."""
    return " ".join(_fold(script) for value in values for script in value.split("="))


def search_words(typed: str) -> list[str]:
    """What a search looks for, in any order."""
    return [*filter(None, map(_fold, re.split(r"[\s^=,\u3001\uff0c]", typed)))] or typed.split()


def _fold(text: str) -> str:
    letters = (each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each))
    return _JOINTS.sub("", "".join(letters).casefold().translate(_PLAIN).translate(_KATAKANA))
