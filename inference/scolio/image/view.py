"""What a header says about the view. It is only a witness: the model weighs it against the pixels."""

from typing import Literal

from pydicom import Dataset

from scolio.image.descriptions import BENDING, own_texts, plain, protocol_texts, words
from scolio.image.orientation import orientation
from scolio.image.radiograph import StatedView
from scolio.image.values import items, text

Named = Literal["frontal", "lateral", "oblique"]

_FRONTAL = words("AP|PA|A P|P A|FRONTALE?|FRONT|FACE|CORONAL|ANTERO ?POSTERIOR|POSTERO ?ANTERIOR")
_SIDE_ON = words(r"[LR]?LAT|LATL|(?:MEDIO|LATERO)?LATERAL[ES]?|SEITL(?:ICH)?|PROFIL[EO]?|PERFIL|SAG(?:ITTAL)?")
_OBLIQUE = words("OBL|OBLIQUES?|[LR][AP]O|SCHR(?:Ä|AE)G")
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


def stated_view(header: Dataset, *, trust_orientation: bool = True) -> StatedView | None:
    """Coded attributes come before words, and of two that disagree, the one that is not frontal counts.

    A frontal Patient Orientation comes last, since many units write `L\\F` on every film. The study's description
    never counts: it also covers the other films.
    """
    frontal = orientation(header).frontal if trust_orientation else None
    position, codes = text(header, "ViewPosition"), items(header, "ViewCodeSequence")
    values = {position, *(text(code, "CodeValue").upper() for code in codes)}
    coded = [view for view, known in _CODES.items() if values & known]
    coded += _named([position, *(text(code, "CodeMeaning") for code in codes)])
    if view := _foremost([*coded, "lateral"] if frontal is False else coded):
        return StatedView(view, coded=True)
    view = _foremost(_named(own_texts(header))) or _foremost(_named(protocol_texts(header)))
    if frontal and view in (None, "frontal"):
        return StatedView("frontal", coded=True)
    return StatedView(view, coded=False) if view else None


def _foremost(views: list[Named]) -> Named | None:
    return next((view for view in _CODES if view in views), None)


def _named(texts: list[str]) -> list[Named]:
    return [view for found in texts if (view := _view_in(plain(found)))]


def _view_in(line: str) -> Named | None:
    """Neither `AP and LAT` nor `lateral bending` names one view."""
    frontal, side_on = _FRONTAL.search(line), _SIDE_ON.search(line)
    if _OBLIQUE.search(line):
        return None if frontal and (side_on or words("AND|UND|ET").search(line)) else "oblique"
    if not side_on:
        return "frontal" if frontal else None
    sideways = words(f"{BENDING}|(?:LEFT|RIGHT) LATERAL FLEXION").search(line)
    return None if frontal or (sideways and not words("FORWARD|BACKWARD").search(line)) else "lateral"
