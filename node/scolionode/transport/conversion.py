"""A result is stored once. It is put in a destination's character set and SR class as it is sent."""

import unicodedata
from collections.abc import Callable
from pathlib import Path

from pydicom import DataElement, Dataset, config, dcmread
from pydicom.uid import Comprehensive3DSRStorage, ComprehensiveSRStorage
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR, MAX_VALUE_LEN

from scolionode.config.character_sets import CHARACTER_SETS, UTF_8
from scolionode.transport.peers import Answer

_IDENTIFYING = ("PatientName", "PatientID", "IssuerOfPatientID", "AccessionNumber")
_SPELLED = {
    "\N{DEGREE SIGN}": " deg",
    "\N{PLUS-MINUS SIGN}": "+/-",
    "\N{GREATER-THAN OR EQUAL TO}": ">=",
    "\N{LESS-THAN OR EQUAL TO}": "<=",
    "\N{MULTIPLICATION SIGN}": "x",
    "\N{RIGHTWARDS ARROW}": "->",
    "\N{LATIN SMALL LETTER SHARP S}": "ss",
    **dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}\N{MIDDLE DOT}", "-"),
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "'"),
}


def misspelt(character_set: str) -> Answer:
    """A name or an ID that lost a letter could be another patient's, so its result is not sent."""
    cure = "correct the destination's character_set"
    return Answer(f"the patient's name, ID or accession number cannot be written in {character_set}; {cure}")


def store_converted(
    path: Path, character_set: str, send: Callable[[Path | Dataset], Answer], *, takes_3d: bool = True
) -> Answer:
    """Has `send` store the file, or a converted copy. `takes_3d` is False where that class is known to be refused."""
    result: Path | Dataset = path
    if character_set != UTF_8:
        result = dcmread(path)
        if not _recode(result, character_set):
            return misspelt(character_set)
    answer = send(result) if takes_3d else None
    if answer and not (answer.unsupported or answer.class_conflict):
        return answer
    plain = dcmread(result) if isinstance(result, Path) else result
    return send(plain) if _use_plain_sr_class(plain) or not answer else answer


def spelled(text: str, character_set: str) -> str:
    """The text with each sign that the set lacks in words, or without its accent, or else as a question mark."""
    return "".join(char if _has(character_set, char) else _stand_in(char) for char in text)


def _has(character_set: str, char: str) -> bool:
    chosen = CHARACTER_SETS[character_set]
    # Beside a code extension, pydicom writes these as Latin-1, which the extension's default repertoire lacks.
    if chosen.dicom.startswith("\\") and "\x7f" < char <= "\xff":
        return False
    return bool(char.encode(chosen.codec, "ignore"))


def _stand_in(char: str) -> str:
    bare = unicodedata.normalize("NFKD", char).encode("ascii", "ignore").decode()
    return _SPELLED.get(char) or (bare if bare.isalnum() or bare == " " else "?")


def _recode(result: Dataset, character_set: str) -> bool:
    """False when that would change who or what the result is filed under."""
    for element in result.iterall():
        if element.VR in CUSTOMIZABLE_CHARSET_VR and element.value:
            values = list(map(str, element.value if element.VM > 1 else [element.value]))
            if element.VR == "PN":
                values = [_in_its_scripts(name, character_set) for name in values]
            written = [spelled(value, character_set) for value in values]
            if written != values and element.keyword in _IDENTIFYING:
                return False
            longest = MAX_VALUE_LEN.get(element.VR) if written != values else None
            element.validation_mode = config.IGNORE
            element.value = [value[:longest] for value in written]
    del result.SpecificCharacterSet
    if term := CHARACTER_SETS[character_set].dicom:
        result.add(DataElement("SpecificCharacterSet", "CS", term))
    return True


def _in_its_scripts(name: str, character_set: str) -> str:
    """Of a name that is given in several scripts, those that the set has."""
    kept = "=".join(group if spelled(group, character_set) == group else "" for group in name.split("="))
    return kept.rstrip("=") or name


def _use_plain_sr_class(result: Dataset) -> bool:
    """Also in references, since an archive compares their class with the one that it holds. False if there is none.

    Our reports hold no 3D coordinates, which are all that the 3D class adds.
    """
    elements = [*result.file_meta, *result.iterall()]
    found = [element for element in elements if element.VR == "UI" and element.value == Comprehensive3DSRStorage]
    for element in found:
        element.value = ComprehensiveSRStorage
    return bool(found)
