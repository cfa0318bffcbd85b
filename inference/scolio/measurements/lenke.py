"""A suggested Lenke type (Lenke and others, JBJS 2001), with its reasons. No labelled types have validated it."""

from collections.abc import Sequence

from scolio.measurements.anatomy import Curve
from scolio.measurements.catalogue import text_finding
from scolio.measurements.correction import bent_angle, stays_structural
from scolio.measurements.curves import THRESHOLD
from scolio.measurements.definitions.sagittal import USUAL_KYPHOSIS
from scolio.measurements.film import FilmReport
from scolio.measurements.marked_film import MarkedFilm, MissingError
from scolio.measurements.measurement import Measurement, TextFinding
from scolio.measurements.words import cobb_text, rounded, uncapital, zone

PROXIMAL, MAIN, LUMBAR = "proximal thoracic", "main thoracic", "thoracolumbar or lumbar"

_TYPES = {
    frozenset({MAIN}): 1,
    frozenset({PROXIMAL, MAIN}): 2,
    frozenset({MAIN, LUMBAR}): 3,
    frozenset({PROXIMAL, MAIN, LUMBAR}): 4,
    frozenset({LUMBAR}): 5,
}
"""By the structural regions. Type 3 becomes 6 when the lumbar curve is `_TYPE_6_LEAD` degrees the larger."""
_TYPE_6_LEAD = 5.0
_BETWEEN_PEDICLES = 0.5
"""The middle share of a body's width that is taken to lie between its pedicles, which no landmark gives."""
_IN_DOUBT = 0.05
"""Within this share of a half width from either limit, the lumbar modifier is B."""


def lenke_type(films: Sequence[FilmReport], standing: FilmReport, lateral: FilmReport | None) -> TextFinding:
    """Raises `MissingError` when a film or a landmark is lacking, or the pattern has no type."""
    if lateral is None or len({film.bend for film in films if film.bend}) < 2:
        raise MissingError("It needs a standing frontal film, a lateral film, and a film bent to each side.")
    if any(film.posture not in ("standing", None) or film.braced for film in (standing, lateral)):
        raise MissingError("It needs a frontal and a lateral film taken standing, out of a brace.")
    if not standing.whole:
        raise MissingError("The standing film does not show the whole spine.")
    curves = {_region(curve): curve for curve in sorted(standing.curves, key=lambda curve: curve.cobb)}
    curves = {region: curve for region, curve in curves.items() if curve.cobb >= THRESHOLD}
    major = max((region for region in (MAIN, LUMBAR) if region in curves), key=lambda r: curves[r].cobb, default=None)
    if major and PROXIMAL in curves and curves[PROXIMAL].cobb > curves[major].cobb:
        major = MAIN if MAIN in curves else None
    if major is None:
        raise MissingError("No main thoracic, thoracolumbar or lumbar curve is the major curve.")
    structural, reasons = {major}, [f"The {major} curve of {cobb_text(curves[major].cobb)} is the major curve."]
    for region in (PROXIMAL, MAIN, LUMBAR):
        if region != major:
            stiff, why = _minor(films, standing, curves.get(region), _kyphosis(lateral, region))
            structural |= {region} if stiff else set()
            reasons.append(f"The {region} region is {'' if stiff else 'not '}structural: {why}.")
    number = _TYPES.get(frozenset(structural))
    if number is None:
        raise MissingError(f"The pattern has no type. {' '.join(reasons)}")
    if number == 3 and major == LUMBAR:
        lead = curves[LUMBAR].cobb - (curves[MAIN].cobb if MAIN in curves else 0.0)
        number = 6 if lead >= _TYPE_6_LEAD else 3
        reasons.append(f"It is {'5° or more' if number == 6 else 'less than 5°'} larger than the {MAIN} curve.")
    lumbar, why = ("C", "Types 5 and 6 have the lumbar modifier C.") if number > 4 else _lumbar(standing, curves)
    thoracic = _needed(lateral, "kyphosis-t5-t12")
    sagittal = _sagittal_modifier(thoracic.value)
    angle = rounded(thoracic.value, _sagittal_modifier)
    reasons += [why, f"Sagittal modifier {sagittal}: {uncapital(thoracic.label)} is {angle}°."]
    reasons.append("This is an unvalidated suggestion, and holds only for adolescent idiopathic scoliosis.")
    return text_finding("lenke", f"{number}{lumbar}{sagittal}", *reasons)


def _sagittal_modifier(t5_to_t12: float) -> str:
    return "-" if t5_to_t12 < USUAL_KYPHOSIS[0] else "N" if t5_to_t12 <= USUAL_KYPHOSIS[1] else "+"


def _makes_structural(kyphosis: float) -> bool:
    """For T2 to T5 and for T10 to L2."""
    return kyphosis >= 20


def _region(curve: Curve) -> str:
    return LUMBAR if curve.region in ("thoracolumbar", "lumbar") else zone(curve)


def _needed(lateral: FilmReport, name: str) -> Measurement:
    if found := lateral.measurement(name):
        return found
    raise MissingError("The lateral film does not show T2 to L2.")


def _kyphosis(lateral: FilmReport, region: str) -> Measurement:
    return _needed(lateral, "kyphosis-t2-t5" if region == PROXIMAL else "kyphosis-t10-l2")


def _minor(
    films: Sequence[FilmReport], standing: FilmReport, curve: Curve | None, kyphosis: Measurement
) -> tuple[bool, str]:
    """Whether a minor region is structural, and why."""
    sagittal = f"{uncapital(kyphosis.label)} is {rounded(kyphosis.value, _makes_structural)}°"
    if _makes_structural(kyphosis.value):
        return True, sagittal
    if curve is None:
        return False, f"it has no curve, and {sagittal}"
    if not stays_structural(curve.cobb):
        return False, f"its curve is {rounded(curve.cobb, stays_structural)}° standing, and {sagittal}"
    bent = bent_angle(films, standing, curve).value
    return stays_structural(bent), f"its curve bends to {rounded(bent, stays_structural)}°, and {sagittal}"


def _lumbar(standing: FilmReport, curves: dict[str, Curve]) -> tuple[str, str]:
    """The lumbar modifier and its reason. With no lumbar curve, the vertebra farthest from the line is the apex."""
    assert standing.frame
    film = MarkedFilm(standing.landmarks(), standing.frame)
    try:
        line = film.sacrum[0]
    except MissingError:
        return "?", "The lumbar modifier is left out: S1 was not found on the standing film."
    levels = [curves[LUMBAR].apex] if LUMBAR in curves else ["L1", "L2", "L3", "L4"]
    apex = max(levels, key=lambda level: abs(film.centre(level)[0] - line))
    corners = film.corners(apex)[:, 0]
    away = abs(film.centre(apex)[0] - line) / ((corners.max() - corners.min()) / 2)
    if away < _BETWEEN_PEDICLES - _IN_DOUBT:
        modifier, where = "A", "runs between the pedicles of"
    elif away > 1 + _IN_DOUBT:
        modifier, where = "C", "misses"
    else:
        modifier, where = "B", "touches the side of"
    assumed = "The pedicles are taken to bound the middle half of the body's width."
    return modifier, f"Lumbar modifier {modifier}: the central sacral line {where} {apex}. {assumed}"
