"""A phantom's known curves beside the measured ones."""

from scolio.measurements.assessment import Assessment, Curve
from scolionode.outputs.wording import curve_name


def beside(drawn: Assessment, measured: Assessment) -> str:
    """A table with a row for each curve. Two share a row when they bend one way and one holds the other's apex."""
    levels = [vertebra.level for vertebra in drawn.vertebrae]
    rows, unmatched = [("Drawn", "Measured")], list(measured.curves)
    for known in drawn.curves:
        stretch = levels[levels.index(known.upper_end) : levels.index(known.lower_end) + 1]
        found = next((each for each in unmatched if each.convexity == known.convexity and each.apex in stretch), None)
        rows.append((_cell(known), _cell(found)))
        unmatched = [each for each in unmatched if each is not found]
    rows += [(_cell(None), _cell(each)) for each in unmatched]
    width = max(len(left) for left, _ in rows)
    return "\n".join(f"  {left:<{width}}    {right}" for left, right in rows)


def _cell(curve: Curve | None) -> str:
    if curve is None:
        return "none of 10° or more"
    return f"{curve.cobb:4.1f}°  {curve_name(curve).lower()}, {curve.upper_end} to {curve.lower_end}"
