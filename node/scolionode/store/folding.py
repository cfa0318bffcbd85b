"""Text as a search compares it."""

import re
import unicodedata

# Unicode does not count these as letters with an accent, but people who search do.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"})


def fold(text: str) -> str:
    """In lower case, without accents, and with one space for the separators of a name."""
    letters = (each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each))
    plain = "".join(letters).casefold().translate(_PLAIN).replace("\u2019", "'")
    return re.sub(r"[\s^=,\0]+", " ", plain).strip()
