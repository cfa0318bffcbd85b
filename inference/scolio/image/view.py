"""What a header says about the view. It is only a witness: the model weighs it against the pixels."""

from typing import Literal

from pydicom import Dataset

from scolio.image.descriptions import own_texts, protocol_texts
from scolio.image.orientation import orientation
from scolio.image.radiograph import StatedView
from scolio.image.values import items, text
from scolio.image.vocabulary import SHIPPED, Statement, Vocabulary

Named = Literal["frontal", "lateral", "oblique"]

_CODES: dict[Named, set[str]] = {
    "oblique": {
        *("LLO", "RLO", "399135007", "R-10220", "399006002", "R-10212", "399182000", "R-102C1"),
        *("399356000", "R-40985", "399038007", "R-10210"),
    },
    "lateral": {
        *("LL", "RL", "LLD", "RLD", "399067008", "R-102CD", "399173006", "R-10236", "399260004", "R-10224"),
        *("399198007", "R-10232", "30730003", "G-A145"),
    },
    "frontal": {"399348003", "R-10206", "399033003", "R-10202", "272479007", "R-40888"},
}
"""Values of View Position, and views of CID 4010 in SNOMED CT and in the older SNOMED RT."""


def stated_view(
    header: Dataset, vocabulary: Vocabulary = SHIPPED, *, trust_orientation: bool = True
) -> StatedView | None:
    """Coded attributes come before words, and of two that disagree, the one that is not frontal counts.

    A frontal Patient Orientation comes last, since many units write `L\\F` on every film. The study's description
    never counts: it also covers the other films.
    """
    frontal = orientation(header).frontal if trust_orientation else None
    position, codes = text(header, "ViewPosition"), items(header, "ViewCodeSequence")
    values = {position, *(text(code, "CodeValue").upper() for code in codes)}
    coded = [view for view, known in _CODES.items() if values & known]
    coded += _named([position, *(text(code, "CodeMeaning") for code in codes)], vocabulary)
    if view := _foremost([*coded, "lateral"] if frontal is False else coded):
        return StatedView(view, coded=True)
    view = _foremost(_named(own_texts(header), vocabulary)) or _foremost(_named(protocol_texts(header), vocabulary))
    if frontal and view in (None, "frontal"):
        return StatedView("frontal", coded=True)
    return StatedView(view, coded=False) if view else None


def _foremost(views: list[Named]) -> Named | None:
    return next((view for view in _CODES if view in views), None)


def _named(texts: list[str], vocabulary: Vocabulary) -> list[Named]:
    return [view for found in texts if (view := _view_in(vocabulary.read(found)))]


def _view_in(line: Statement) -> Named | None:
    """Neither `AP and LAT` nor `lateral bending` names one view."""
    frontal = line.says("frontal")
    if line.says("oblique"):
        return None if frontal and line.says("lateral", "also") else "oblique"
    if not line.says("lateral"):
        return "frontal" if frontal else None
    return None if frontal or (line.says("bending") and not line.says("forward")) else "lateral"
