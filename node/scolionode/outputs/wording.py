"""The words of every result, so that no two of them can disagree."""

from scolio.followup.comparison import Comparison
from scolio.image.radiograph import Radiograph, Side
from scolio.measurements.assessment import Assessment, Convexity, Curve
from scolio.measurements.curves import THRESHOLD, severity

NOTICE = "Automated measurement, for review"
DISCLAIMER = "Not a certified medical device"
STRAIGHT = f"No curve of {THRESHOLD:.0f}° or more"
SIDE_UNKNOWN = "The patient's side is unknown: the film has no Patient Orientation to rely on."
SEVERITIES = {"normal-mild": "Normal to mild", "moderate": "Moderate", "severe": "Severe"}
_NOT_FRONTAL = ("lateral", "not-upright")
"""Refusals of a picture whose left and right are not, or may not be, those of its header."""


def degrees(angle: float) -> str:
    return f"{round(angle)}°"


def largest_angle(angle: float) -> str:
    """Whole degrees, or tenths where rounding would seem to reach the limit of a curve or of a severity."""
    shown = round(angle)
    if severity(shown) == severity(angle) and (shown < THRESHOLD) == (angle < THRESHOLD):
        return degrees(angle)
    return f"{min(angle, shown - 0.1):.1f}°"


def side_name(side: Convexity) -> str:
    """`left` is always the patient's; the image's is `image left`."""
    return side.replace("-", " ")


def curve_name(curve: Curve) -> str:
    """`Right thoracic`, or `Thoracic, convex to image left` when the patient's side is unknown."""
    if _sided(curve):
        return f"{curve.convexity} {curve.region}".capitalize()
    return f"{curve.region}, convex to {side_name(curve.convexity)}".capitalize()


def describe(curve: Curve) -> str:
    """Such as `Right thoracic curve T5 to T12, apex T8, 32°`."""
    ends, rest = f"curve {curve.upper_end} to {curve.lower_end}", f"apex {curve.apex}, {degrees(curve.cobb)}"
    if _sided(curve):
        return f"{curve_name(curve)} {ends}, {rest}"
    return f"{curve.region.capitalize()} {ends}, convex to {side_name(curve.convexity)}, {rest}"


def condition_name(assessment: Assessment) -> str | None:
    """Such as `Supine, bending film`; None for a film that the header does not set apart."""
    return f"{', '.join(assessment.conditions)} film".capitalize() if assessment.conditions else None


def shown_side(radiograph: Radiograph | None, assessment: Assessment) -> Side | None:
    """The patient's side on the right of the upright film, where a result may state it."""
    return None if radiograph is None or assessment.reason_code in _NOT_FRONTAL else radiograph.right_side


def side_markers(right_side: Side | None) -> list[tuple[str, bool]]:
    """The texts for the upright film's top corners, each with whether it goes on the right."""
    if right_side is None:
        return [("side unknown", False)]
    return [("R", right_side == "right"), ("L", right_side == "left")]


def offset_side(offset_mm: float, right_side: Side | None) -> Convexity:
    """The side towards which the first vertebra lies."""
    if right_side is None:
        return "image-right" if offset_mm > 0 else "image-left"
    return "right" if (offset_mm > 0) == (right_side == "right") else "left"


def offset_name(assessment: Assessment) -> str:
    return f"{assessment.vertebrae[0].level}-to-{assessment.vertebrae[-1].level} sideways offset"


def sentences(assessment: Assessment, comparison: Comparison | None = None) -> list[str]:
    """The impression, sentence by sentence: the major curve first, then the others from head to foot."""
    found = [f"{name}."] if (name := condition_name(assessment)) else []
    if assessment.status != "measured":
        return [*found, f"Not measured. {assessment.reason}"]
    if assessment.curves:
        major, *others = map(describe, sorted(assessment.curves, key=lambda curve: not curve.major))
        found.append("; ".join([major, *(text[0].lower() + text[1:] for text in others)]) + ".")
    else:
        found.append(f"{STRAIGHT}.")
    if not all(map(_sided, assessment.curves)):
        found.append(SIDE_UNKNOWN)
    found += [f"Warning: {doubt.message}" for doubt in assessment.warnings]
    return [*found, comparison.summary] if comparison else found


def impression(assessment: Assessment, comparison: Comparison | None = None) -> str:
    """Ready to paste into a report."""
    return " ".join(sentences(assessment, comparison))


def comparison_title(comparison: Comparison) -> str:
    """What stands above a table of the changes; the whole summary where there are none."""
    if not comparison.curves:
        return comparison.summary
    start = "Possible progression against" if comparison.possible_progression else "Against"
    return f"{start} the automated measurement of {comparison.prior_date.isoformat()} ({comparison.interval} earlier)"


def comparison_notes(comparison: Comparison) -> list[str]:
    notes = [f"{change.upper_end} to {change.lower_end}: {change.note}" for change in comparison.curves if change.note]
    if comparison.level_shift:
        notes.append("The two reports name the levels differently. Today's names are used.")
    return notes


def comparison_remarks(comparison: Comparison) -> list[str]:
    """The sentences that a comparison's summary leaves out."""
    others = [f"{change.text}." for change in comparison.curves if change.text not in comparison.summary]
    return [*others, *comparison_notes(comparison)]


def _sided(curve: Curve) -> bool:
    return curve.convexity in ("left", "right")
