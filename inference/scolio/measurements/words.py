"""Numbers, curves and films in a surgeon's words."""

from collections.abc import Callable, Sequence
from typing import Literal

from scolio.measurements.anatomy import Convexity, Curve, CurveName
from scolio.measurements.curves import THRESHOLD, Region, severity
from scolio.measurements.film import FilmReport
from scolio.measurements.measurement import Plane

Zone = Literal["proximal thoracic", "main thoracic", "thoracolumbar", "lumbar"]
Grade = Literal["none", "mild", "moderate", "severe"]

_LOWEST_PROXIMAL_END = 8
_POSTURES = {"in-brace": "in brace", "traction": "in traction"}


def rounded(value: float, classify: Callable[[float], object] | None = None) -> str:
    """A whole number, with decimals only where it would otherwise seem to lie in another class."""
    digits = next((n for n in range(3) if not classify or classify(round(value, n)) == classify(value)), 3)
    return f"{round(value, digits) + 0.0:.{digits}f}"


def grade(cobb: float) -> Grade:
    """The severity, with its lowest class split at the angle from which a curve is scoliosis."""
    found = severity(cobb)
    return "none" if cobb < THRESHOLD else "mild" if found == "normal-mild" else found


def cobb_text(cobb: float, at_least: bool = False) -> str:
    """Such as `32°` or `at least 32°`. An angle that is not scoliosis never reads 10°."""
    return f"{'at least ' * at_least}{rounded(cobb, lambda angle: angle < THRESHOLD)}°"


def graded_text(cobb: float) -> str:
    """For an angle beside its severity, such as `19.6°` for a mild curve."""
    return f"{rounded(cobb, grade)}°"


def length_text(amount: str, direction: str, plane: Plane) -> str:
    """Such as `12 mm to the right (magnified)`."""
    words = "0 mm" if amount == "0" else f"{amount} mm {direction}".strip()
    return f"{words} ({plane_text(plane)})"


def plane_text(plane: Plane) -> str:
    return "magnified" if plane == "detector" else "true size"


def side_name(side: Convexity) -> str:
    """`the left` is always the patient's; the image's is `image left`."""
    return side.replace("-", " ") if side.startswith("image") else f"the {side}"


def name_at(apex: str, region: Region) -> CurveName:
    if region == "thoracic":
        return "proximal thoracic" if int(apex[1:]) <= 5 else "thoracic"
    return "proximal thoracic" if region == "cervicothoracic" else region


def zone(curve: Curve) -> Zone:
    """Lenke's name for it, by its apex on this film."""
    name = name_at(curve.apex, curve.region)
    return "main thoracic" if name == "thoracic" else name


def own_name(curve: Curve) -> CurveName:
    """By its apex. But a long curve of a leaning spine has its apex near the top, and is no proximal curve for that."""
    name = name_at(curve.apex, curve.region)
    long = curve.lower_end[0] == "L" or int(curve.lower_end[1:]) > _LOWEST_PROXIMAL_END
    return "thoracic" if name == "proximal thoracic" and long else name


def lasting_name(curve: Curve) -> CurveName:
    return curve.name or own_name(curve)


def curve_name(curve: Curve, noun: str = "") -> str:
    """`right thoracic`, or `thoracic, convex to image left`. A noun follows the region."""
    name = f"{lasting_name(curve)} {noun}".strip()
    if curve.convexity in ("left", "right"):
        return f"{curve.convexity} {name}"
    return f"{name}, convex to {side_name(curve.convexity)}"


def film_title(film: FilmReport) -> str:
    """Such as `Frontal, standing`, `Bending to the right` or `Lateral`."""
    if film.posture == "bending" and film.view != "lateral":
        return f"Bending to {side_name(film.bend)}" if film.bend else "Bending"
    posture = film.posture and _POSTURES.get(film.posture, film.posture)
    suspicion = "perhaps in brace" if film.braced and film.posture != "in-brace" else None
    return ", ".join(filter(None, [film.view, posture, suspicion])).capitalize() or "Film"


def levels_seen(film: FilmReport) -> str:
    """Such as `T3 to L4`."""
    return f"{film.vertebrae[0].level} to {film.vertebrae[-1].level}"


def listed(parts: Sequence[str]) -> str:
    """Such as `T5, T6 and T7`."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def uncapital(sentence: str) -> str:
    """For use after a colon. A level's name keeps its capital."""
    return sentence if sentence[1:2].isdigit() else sentence[:1].lower() + sentence[1:]
