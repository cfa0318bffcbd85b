"""What a header says about how the patient was placed.

Patient Position (0018,5100) is not used: many upright units write `HFS` whatever the patient does.
"""

import re
from typing import get_args

from pydicom import Dataset

from scolio.image.descriptions import BENDING, own_texts, plain, protocol_texts, with_modifiers, words
from scolio.image.radiograph import Condition, Posture
from scolio.image.values import text

_NAMES: dict[Posture, str] = {
    "bending": BENDING + "|FLEX(?:ION)?",
    "traction": "TRACTION|TRAKTION",
    "in-brace": "(?:IN)?BRACED?|TLSO|ORTHOSIS|ORTHESE|[CK]ORSETT?",
    "supine": "SUPINE|PRONE|RECUMBENT|LYING|DECUB(?:ITUS)?|LIEGEND|LIEGEN|COUCH[EÉ]E?",
    "sitting": "SITTING|SEATED|SITZEND|SITZEN|ASSISE?",
    "standing": "STANDING|(?<!SEMI )(?:ERECT|UPRIGHT)|STEHEND|STEHEN|DEBOUT",
}
"""Of several that hold, the first is the film's posture."""
_CODES = {
    **dict.fromkeys(("102538003", "F-10450", "40199007", "F-10340", "1240000", "F-10310"), "SUPINE"),
    **dict.fromkeys(("33586001", "F-103A0"), "SITTING"),
    **dict.fromkeys(("10904000", "F-10320", "C86043", "F-10440"), "STANDING"),
}
_UPRIGHT = f"{_NAMES['sitting']}|{_NAMES['standing']}"
_OPPOSITES: dict[Posture, str] = {
    "bending": f"NEUTRAL|{_UPRIGHT}|{_NAMES['traction']}",
    "traction": f"NEUTRAL|{_UPRIGHT}|{_NAMES['bending']}",
    "in-brace": "UNBRACED",
    "supine": _UPRIGHT,
    "sitting": f"{_NAMES['supine']}|STANDING|STEHEND|DEBOUT",
    "standing": f"{_NAMES['supine']}|{_NAMES['sitting']}",
}
"""A text that says one of these of a film overrules a wider text."""
_WITHOUT = r"(?:NO|NOT|NON|WITHOUT|W O|WO|OUT|OFF|PRE|BEFORE|POST|AFTER|OHNE|NACH|SANS|SIN)(?: (?:OF|IN|THE|A))*"
_ALSO = re.compile(r"[+&/]|\b(?:AND|OR|UND|ET|MIT|AVEC|W|WITH|INCL\w*)\b", re.IGNORECASE)
"""`PA with bending` names a set of films, of which this may be the plain one."""


def posture(header: Dataset) -> Posture | None:
    """From the film's own attributes, never from its study's description."""
    return next((name for name in _NAMES if _stated(name, header, protocol_texts(header))), None)


def conditions(header: Dataset) -> tuple[Condition, ...]:
    """All that sets the film apart from a plain standing one. Where the film is silent, its study may speak."""
    wider = [*protocol_texts(header), text(header, "StudyDescription")]
    return tuple(condition for condition in get_args(Condition) if _stated(condition, header, wider))


def _stated(posture: Posture, header: Dataset, wider: list[str]) -> bool:
    """The film's own texts decide. Where they are silent, a wider text does if it says one thing of all its films."""
    name = f"(?:{_NAMES[posture]})"
    denial = words(f"{_WITHOUT} {name}|{name} (?:OFF|FREE|REMOVED)")
    opposite, extra_film = words(_OPPOSITES[posture]), posture in ("bending", "traction")
    described = " , ".join(map(plain, own_texts(header)))
    own = " , ".join([described, *_coded(header)])
    if words(name).search(denial.sub("", own)):
        return True
    # A unit codes a patient as erect whether or not they bend.
    if denial.search(own) or opposite.search(described if extra_film else own):
        return False
    for found in wider:
        line = plain(found)
        if denial.search(line):
            return False
        if words(name).search(line) and not (_ALSO.search(found) if extra_film else opposite.search(line)):
            return True
        if opposite.search(line):
            return False
    return False


def _coded(header: Dataset) -> list[str]:
    placed = with_modifiers(header, "PatientOrientationCodeSequence", "PatientOrientationModifierCodeSequence")
    return [_CODES.get(text(item, "CodeValue").upper()) or plain(text(item, "CodeMeaning")) for item in placed]
