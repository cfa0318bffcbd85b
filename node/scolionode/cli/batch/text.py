"""An assessment for a terminal."""

from scolio.followup.comparison import Comparison
from scolio.measurements.assessment import Assessment
from scolionode.outputs import wording


def as_text(assessment: Assessment, comparison: Comparison | None = None) -> str:
    """A headline, then a line for each curve and each remark."""
    if assessment.status != "measured":
        return f"{assessment.status}: {assessment.reason}"
    angle = wording.largest_angle(assessment.max_cobb or 0)
    lines = [f"{angle}, {assessment.severity}" if assessment.curves else f"no curve of 10° or more (largest {angle})"]
    for curve in assessment.curves:
        interval = "" if curve.uncertainty is None else f" ± {wording.degrees(curve.uncertainty)}"
        major = ", major" * (curve.major and len(assessment.curves) > 1)
        lines.append(f"{wording.describe(curve)}{interval}, VWI {curve.vwi:.1f}°{major}")
    if condition := wording.condition_name(assessment):
        lines.append(f"{condition}.")
    lines += [f"Warning: {warning.message}" for warning in assessment.warnings]
    if comparison:
        lines += [comparison.summary, *wording.comparison_remarks(comparison)]
    return "\n  ".join(lines)
