"""What a header says about how the patient was placed.

Patient Position (0018,5100) is not used: many upright units write `HFS` whatever the patient does.
"""

from typing import get_args

from pydicom import Dataset

from scolio.image.descriptions import own_texts, protocol_texts, with_modifiers
from scolio.image.radiograph import Condition, Posture
from scolio.image.values import text
from scolio.image.vocabulary import SHIPPED, Meaning, Statement, Vocabulary

_NAMES: dict[Posture, tuple[Meaning, ...]] = {
    "bending": ("bending", "flexion"),
    "traction": ("traction",),
    "in-brace": ("brace",),
    "supine": ("lying",),
    "sitting": ("sitting",),
    "standing": ("standing", "upright"),
}
"""Of several that hold, the first is the film's posture."""
_CODES = {
    **dict.fromkeys(("102538003", "F-10450", "40199007", "F-10340", "1240000", "F-10310"), "supine"),
    **dict.fromkeys(("33586001", "F-103A0"), "sitting"),
    **dict.fromkeys(("10904000", "F-10320", "C86043", "F-10440"), "standing"),
}
_UPRIGHT: tuple[Meaning, ...] = ("sitting", "standing", "upright")
_OPPOSITES: dict[Posture, tuple[Meaning, ...]] = {
    "bending": ("neutral", *_UPRIGHT, "traction"),
    "traction": ("neutral", *_UPRIGHT, "bending", "flexion"),
    "in-brace": (),
    "supine": _UPRIGHT,
    "sitting": ("lying", "standing"),
    "standing": ("lying", "sitting"),
}
"""A text that says one of these of a film overrules a wider text."""


def posture(header: Dataset, vocabulary: Vocabulary = SHIPPED) -> Posture | None:
    """From the film's own attributes, never from its study's description."""
    return next(iter(_stated(header, protocol_texts(header), vocabulary)), None)


def conditions(header: Dataset, vocabulary: Vocabulary = SHIPPED) -> tuple[Condition, ...]:
    """All that sets the film apart from a plain standing one. Where the film is silent, its study may speak."""
    stated = _stated(header, [*protocol_texts(header), text(header, "StudyDescription")], vocabulary)
    return tuple(condition for condition in get_args(Condition) if condition in stated)


def _stated(header: Dataset, wider_texts: list[str], vocabulary: Vocabulary) -> list[Posture]:
    placed = with_modifiers(header, "PatientOrientationCodeSequence", "PatientOrientationModifierCodeSequence")
    code_texts = [_CODES.get(text(item, "CodeValue").upper()) or text(item, "CodeMeaning") for item in placed]
    described, coded, wider = (
        [vocabulary.read(each) for each in texts if each] for texts in (own_texts(header), code_texts, wider_texts)
    )
    return [posture for posture in _NAMES if _holds(posture, described, coded, wider)]


def _holds(posture: Posture, described: list[Statement], coded: list[Statement], wider: list[Statement]) -> bool:
    """The film's own texts decide. Where they are silent, a wider text does if it says one thing of all its films."""
    names, opposites, extra_film = _NAMES[posture], _OPPOSITES[posture], posture in ("bending", "traction")
    own = described + coded
    if any(each.says(*names) for each in own):
        return True
    if any(each.denied.intersection(names) for each in own):
        return False
    # A unit codes a patient as erect whether or not they bend.
    if any(each.says(*opposites) for each in (described if extra_film else own)):
        return False
    for each in wider:
        if each.denied.intersection(names):
            return False
        # "PA with bending" names a set of films, of which this may be the plain one.
        if each.says(*names) and not (each.says("also") if extra_film else each.says(*opposites)):
            return True
        if each.says(*opposites):
            return False
    return False
