"""When not to answer, when to warn, and how uncertain an angle is."""

from dataclasses import dataclass

import numpy as np

from scolio.image.radiograph import Radiograph
from scolio.landmarks.finder import Finding
from scolio.landmarks.manifest import Thresholds
from scolio.measurements.assessment import Doubt
from scolio.measurements.curves import Span, find_curves

_MIN_ROWS, _MIN_COLUMNS = 256, 64

REASONS = {
    "lateral": "The header says that this is not a frontal view. Only frontal films are measured.",
    "blank": "The image is blank.",
    "too-small": f"The image is too small to show endplates: it needs {_MIN_ROWS} rows and {_MIN_COLUMNS} columns.",
    "partial-spine": "The film does not show the whole thoracic and lumbar spine.",
    "not-upright": "The picture seems to be upside down or sideways. Send it head up.",
    "inverted": "The picture seems to be a negative, with dark bone. Send it with bright bone.",
    "no-spine": "No whole thoracic and lumbar spine was found on a frontal view.",
    "no-end-vertebrae": "The model found no pair of end vertebrae to measure between.",
}
_KIND_CODES = {"partial": "partial-spine", "turned": "not-upright", "inverted": "inverted"}
_SURE_OF_CAUSE = 2 / 3
"""Under this probability a refusal names no cause, since a wrong one would send a radiographer astray."""


@dataclass(frozen=True)
class Evidence:
    """What is known about the error of one Cobb angle, in degrees."""

    spread: float | None
    """The larger expected error of its two endplates."""
    disagreement: float
    """The range of the angle over the separate looks."""
    expected_error: float
    """Up to the scale that calibration finds."""


def film_refusal(radiograph: Radiograph) -> str | None:
    """The code of the reason not to run the networks at all."""
    if radiograph.lateral:
        return "lateral"
    if radiograph.pixels.min() == radiograph.pixels.max():
        return "blank"
    rows, columns = radiograph.pixels.shape
    return "too-small" if rows < _MIN_ROWS or columns < _MIN_COLUMNS else None


def finding_refusal(finding: Finding, radiograph: Radiograph, limits: Thresholds) -> str | None:
    """The code of the reason not to report a finding."""
    spine, kinds = finding.spine, finding.kinds
    if kinds is not None and kinds["spine"] < limits.min_spine_probability:
        return next((code for kind, code in _KIND_CODES.items() if kinds[kind] >= _SURE_OF_CAUSE), "no-spine")
    costly = limits.max_chain_cost is not None and finding.chain_cost > limits.max_chain_cost
    faint = spine.confidence is not None and spine.confidence.mean() < limits.min_confidence
    if costly or faint or not np.isfinite(spine.corners).all():
        return "no-spine"
    if ((spine.centres < 0) | (spine.centres > radiograph.pixels.shape[::-1])).any():
        return "partial-spine"
    return "no-end-vertebrae" if spine.ends is not None and len(spine.ends) < 2 else None


def evidence(finding: Finding, span: Span) -> Evidence:
    disagreement = float(np.ptp(finding.looks[:, span.upper, 0] - finding.looks[:, span.lower, 1]))
    if finding.spine.spread is None:
        return Evidence(None, disagreement, 2 + 0.25 * disagreement)
    spreads = finding.spine.spread[[span.upper, span.lower], [0, 1]]
    return Evidence(float(spreads.max()), disagreement, float(np.hypot(*spreads)) + 0.25 * disagreement)


def uncertainty(finding: Finding, span: Span, limits: Thresholds) -> float | None:
    """Half the width of a Cobb angle's 90% interval in degrees."""
    scale = limits.interval_scale
    return None if scale is None else round(scale * evidence(finding, span).expected_error, 1)


def doubts(finding: Finding, limits: Thresholds) -> tuple[Doubt, ...]:
    spine, found = finding.spine, []
    if finding.level_margin < limits.min_level_margin:
        found.append(Doubt("levels-uncertain", "The level names may be off by one."))
    if finding.metal is not None and (finding.metal > limits.metal_probability).sum() >= 2:
        found.append(Doubt("metal", "Metal lies over the spine and may hide endplates."))
    poor, unstable = [], []
    for span in find_curves(spine)[0]:
        if spine.spread is not None and limits.max_endplate_spread is not None:
            ends = ((span.upper, 0), (span.lower, 1))
            poor += [spine.levels[end[0]] for end in ends if spine.spread[end] > limits.max_endplate_spread]
        if evidence(finding, span).disagreement > limits.max_disagreement:
            unstable.append(f"{spine.levels[span.upper]} to {spine.levels[span.lower]}")
    if poor:
        found.append(Doubt("endplate-unclear", f"The endplate is poorly seen at {', '.join(dict.fromkeys(poor))}."))
    if unstable:
        found.append(Doubt("angle-unstable", f"Repeated measurements disagree for {' and '.join(unstable)}."))
    return tuple(found)
