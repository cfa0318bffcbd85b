"""What a header says about the view and about how the patient was placed."""

import re

from pydicom import Dataset

from scolio.image.orientation import orientation
from scolio.image.radiograph import Condition
from scolio.image.values import items, text


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


_FRONTAL = _words("AP|PA|A P|P A|FRONTALE?|FRONT|FACE|CORONAL|ANTERO ?POSTERIOR|POSTERO ?ANTERIOR")
_SIDE_ON = _words(r"[LR]?LAT|LATL|(?:MEDIO|LATERO)?LATERAL[ES]?|SEITL(?:ICH)?|PROFIL[EO]?|PERFIL|SAG(?:ITTAL)?")
_OBLIQUE = _words("OBL|OBLIQUES?|[LR][AP]O|SCHR(?:Ä|AE)G")
_SIDE_ON_POSITIONS = {"LL", "RL", "LLD", "RLD", "LLO", "RLO"}
_FRONTAL_CODES = {"399348003", "R-10206", "399033003", "R-10202", "272479007", "R-40888"}
_OTHER_CODES = {
    *("399067008", "R-102CD", "399135007", "R-10220", "399173006", "R-10236", "399006002", "R-10212"),
    *("399260004", "R-10224", "399182000", "R-102C1", "399356000", "R-40985", "399198007", "R-10232"),
    *("399038007", "R-10210", "30730003", "G-A145"),
}
"""Lateral and oblique views of CID 4010, in SNOMED CT and in the older SNOMED RT."""
_LYING_CODES = {"102538003", "F-10450", "40199007", "F-10340", "1240000", "F-10310"}
"""Recumbent, supine and prone."""

_BENDING = r"(?:SIDE)?BEND(?:S|ING|INGS|ER|ERS)?|SIDE FLEXION|FULCRUM|TRACTION|INCLINAISONS?"
_CONDITIONS: dict[Condition, str] = {
    # On a frontal film, the only kind that is measured, flexion is to the side.
    "bending": _BENDING + "|FLEX(?:ION)?",
    "supine": "SUPINE|PRONE|RECUMBENT|LYING|DECUB(?:ITUS)?|LIEGEND|LIEGEN|COUCH[EÉ]E?",
    "in-brace": "(?:IN)?BRACED?|TLSO|ORTHOSIS|ORTHESE|[CK]ORSETT?",
}
_WITHOUT = r"(?:NO|NOT|NON|WITHOUT|W O|WO|OUT|OFF|PRE|BEFORE|OHNE|SANS|SIN)(?: (?:OF|IN|THE|A))*"
_DENIALS: dict[Condition, str] = {
    "bending": "NEUTRAL",
    "supine": "STANDING|ERECT|UPRIGHT|SITTING|STEHEND|DEBOUT",
    "in-brace": "UNBRACED",
}
_ALSO = re.compile(r"[+&/]|\b(?:AND|OR|UND|ET|WITH|INCL\w*)\b")
"""`PA with bending` names a set of films, of which this may be the plain one."""


def descriptions(header: Dataset) -> list[str]:
    """The texts that describe the film, its series and its study, in capitals."""
    return [found for found in (*_own_texts(header), *_shared_texts(header), text(header, "StudyDescription")) if found]


def is_lateral(header: Dataset, *, trust_orientation: bool = True) -> bool:
    """Whether the header says that the view is not frontal, but lateral or oblique.

    Any statement about the film itself counts, even against another. The protocol's name and comments count only
    where nothing says frontal, and the study's description never does: they also cover the study's other films.
    """
    frontal = orientation(header).frontal if trust_orientation else None
    codes = {text(item, "CodeValue") for item in items(header, "ViewCodeSequence")}
    own = [_plain(found) for found in _own_texts(header)]
    if frontal is False or codes & _OTHER_CODES or text(header, "ViewPosition") in _SIDE_ON_POSITIONS:
        return True
    if any(map(_names_other_view, own)):
        return True
    if codes & _FRONTAL_CODES or any(_FRONTAL.search(words) and not _SIDE_ON.search(words) for words in own):
        return False
    return any(_names_other_view(_plain(found)) for found in _shared_texts(header))


def conditions(header: Dataset) -> tuple[Condition, ...]:
    """What sets the film apart from a plain standing one.

    Patient Position (0018,5100) is not used: many upright units write `HFS` whatever the patient does.
    """
    own = _own_texts(header)
    placed = _with_modifiers(header, "PatientOrientationCodeSequence", "PatientOrientationModifierCodeSequence")
    if _LYING_CODES & {text(item, "CodeValue") for item in placed}:
        own.append("SUPINE")
    wider = [*_shared_texts(header), text(header, "StudyDescription")]
    return tuple(condition for condition in _CONDITIONS if _stated(condition, own, wider))


def _stated(condition: Condition, own: list[str], wider: list[str]) -> bool:
    """The film's own texts decide. Where they are silent, a wider text does if it says one thing of all its films."""
    name = f"(?:{_CONDITIONS[condition]})"
    denial = _words(f"{_WITHOUT} {name}|{name} (?:OFF|FREE|REMOVED)|{_DENIALS[condition]}")
    words = " , ".join(map(_plain, own))
    if _words(name).search(denial.sub("", words)):
        return True
    if denial.search(words):
        return False
    for found in wider:
        if denial.search(_plain(found)):
            return False
        if _words(name).search(_plain(found)) and not (condition == "bending" and _ALSO.search(found)):
            return True
    return False


def _names_other_view(words: str) -> bool:
    """Neither `AP and LAT` nor `lateral bending` does."""
    if _OBLIQUE.search(words):
        return not (_FRONTAL.search(words) and (_SIDE_ON.search(words) or _words("AND|UND|ET").search(words)))
    sideways = _words(_BENDING).search(words) and not _words("FORWARD|BACKWARD").search(words)
    return bool(_SIDE_ON.search(words)) and not _FRONTAL.search(words) and not sideways


def _own_texts(header: Dataset) -> list[str]:
    coded = _with_modifiers(header, "ViewCodeSequence", "ViewModifierCodeSequence")
    coded += _with_modifiers(header, "PatientOrientationCodeSequence", "PatientOrientationModifierCodeSequence")[:1]
    return [text(header, "ViewPosition"), text(header, "SeriesDescription"), *(text(i, "CodeMeaning") for i in coded)]


def _shared_texts(header: Dataset) -> list[str]:
    keywords = ("ProtocolName", "AcquisitionDeviceProcessingDescription", "ImageComments")
    return [text(header, keyword) for keyword in keywords]


def _with_modifiers(header: Dataset, sequence: str, modifiers: str) -> list[Dataset]:
    return [each for item in items(header, sequence) for each in (item, *items(item, modifiers))]


def _plain(description: str) -> str:
    """Words between single spaces: `SPINE_LAT.` and `2.LAT` name a view too."""
    return " ".join(re.findall(r"[^\W\d_]+", description))
