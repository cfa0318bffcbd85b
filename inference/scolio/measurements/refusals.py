"""When a film gets no answer."""

from dataclasses import dataclass

import numpy as np

from scolio.image.radiograph import Radiograph, View
from scolio.landmarks.film_kind import FilmKind
from scolio.landmarks.finding import FEWEST_VERTEBRAE, Finding
from scolio.landmarks.manifest import Thresholds

_MIN_ROWS, _MIN_COLUMNS = 256, 64

REASONS = {
    "lateral": "The header says that this is not a frontal view.",
    "blank": "The image is blank.",
    "too-small": f"The image is too small to show endplates: it needs {_MIN_ROWS} rows and {_MIN_COLUMNS} columns.",
    "partial-spine": "The film shows too little of the thoracic and lumbar spine.",
    "not-upright": "The picture seems to be upside down or sideways. Send it head up.",
    "inverted": "The picture seems to be a negative, with dark bone. Send it with bright bone.",
    "no-spine": "No thoracic and lumbar spine was found that could be measured.",
    "no-end-vertebrae": "The model found no pair of end vertebrae to measure between.",
    "view-unclear": "The picture does not show clearly whether it is a frontal or a lateral view.",
    "front-unclear": "The picture does not show clearly which way the patient faces.",
}
_KIND_CODES = {"partial": "partial-spine", "turned": "not-upright", "inverted": "inverted"}
_SURE_OF_CAUSE = 2 / 3
"""Under this probability a refusal names no cause, since a wrong one would send a radiographer astray."""
_SURE_OF_VIEW, _BEYOND_DOUBT = 0.9, 0.98
"""One view's share of the two: to measure at all, and to measure against the header."""
_PART_CONFIDENCE = 0.68
"""The least mean confidence of the vertebrae on a frontal film that lacks T1 or L4."""
_LEAST_SEEN = 3
"""The vertebrae's summed confidence under which there is no spine at all. Lines of text can pass for one or two."""
_CHEST_WIDTH, _LONG_CHEST_WIDTH = 0.8, 1.0
"""A film's width over the length of the spine on it: when that reaches T2 or lacks L2, and otherwise."""


@dataclass(frozen=True)
class Refusal:
    code: str
    reason: str
    view: View | None = None

    @classmethod
    def of(cls, code: str, view: View | None = None) -> "Refusal":
        return cls(code, REASONS[code], view)


def film_refusal(radiograph: Radiograph, *, knows_views: bool) -> Refusal | None:
    """A reason not to run the networks at all. A model that `knows_views` checks the header against the pixels."""
    stated, (columns, rows) = radiograph.stated_view, sorted(radiograph.pixels.shape)
    small = rows < _MIN_ROWS or columns < _MIN_COLUMNS
    code = "blank" if radiograph.pixels.min() == radiograph.pixels.max() else "too-small" if small else None
    if stated and radiograph.lateral and (code or not knows_views or (stated.coded and stated.view == "oblique")):
        code = "lateral"
    return Refusal.of(code) if code else None


def finding_refusal(finding: Finding, radiograph: Radiograph, limits: Thresholds) -> Refusal | None:
    """A reason not to report a finding."""
    spine, kinds, kind = finding.spine, finding.kinds, finding.kind
    if kinds is not None and kinds["spine"] < limits.min_spine_probability:
        return Refusal.of(next((c for name, c in _KIND_CODES.items() if kinds[name] >= _SURE_OF_CAUSE), "no-spine"))
    if kind and finding.lumbar_only:
        reason = f"The film shows only the lower spine. Measuring needs at least {FEWEST_VERTEBRAE} vertebrae."
        return Refusal("partial-spine", reason, kind.view if max(kind.frontal, kind.lateral) > _SURE_OF_VIEW else None)
    if kind and (refusal := _view_refusal(kind, radiograph, limits) or _extent_refusal(finding, radiograph, limits)):
        return refusal
    costly = limits.max_chain_cost is not None and finding.chain_cost > limits.max_chain_cost
    faint = spine.confidence is not None and spine.confidence.mean() < limits.min_confidence
    if costly or faint or not np.isfinite(spine.corners).all():
        return Refusal.of("no-spine", kind.view if kind else None)
    if not kind and ((spine.centres < 0) | (spine.centres > radiograph.pixels.shape[::-1])).any():
        return Refusal.of("partial-spine")
    # The front end of S1's endplate is the lower one. Every sign of a lateral film rests on this side.
    if finding.front and spine.levels[-1] == "S1" and spine.angles[-1, 0] * (-1) ** (finding.front == "left") < -10:
        return Refusal.of("front-unclear", "lateral")
    return Refusal.of("no-end-vertebrae") if spine.ends is not None and len(spine.ends) < 2 else None


def _view_refusal(kind: FilmKind, radiograph: Radiograph, limits: Thresholds) -> Refusal | None:
    stated = radiograph.stated_view
    if kind.spine < limits.min_spine_probability:
        return Refusal.of("lateral" if stated and stated.coded and radiograph.lateral else "no-spine")
    if kind.stored_wrongly:
        code = "not-upright" if kind.upside_down > kind.negative else "inverted"
        return Refusal.of(code if kind.spine >= _SURE_OF_VIEW else "no-spine")
    share = max(kind.frontal, kind.lateral) / kind.spine
    if stated and stated.view != kind.view:
        # A Cobb angle on a lateral film is the worse mistake, so pixels never overrule a coded lateral view.
        if share < _BEYOND_DOUBT or (stated.coded and radiograph.lateral):
            reason = f"The header says that the view is {stated.view}, but the picture looks {kind.view}."
            return Refusal("lateral" if radiograph.lateral else "view-unclear", reason)
    elif share < _SURE_OF_VIEW and not (stated and stated.coded and kind.view == "lateral"):
        return Refusal.of("view-unclear")
    return None


def _extent_refusal(finding: Finding, radiograph: Radiograph, limits: Thresholds) -> Refusal | None:
    spine, kind = finding.vertebrae, finding.kind
    assert kind
    part = kind.view == "frontal" and not {"T1", "L4"} <= set(spine.levels)
    unseen = spine.confidence is not None and spine.confidence.sum() < _LEAST_SEEN
    if unseen or (part and kind.frontal < limits.min_partial_probability):
        return Refusal.of("no-spine")
    # A chain can be squeezed into a shorter stretch of spine, and its peaks are then faint.
    faint = part and spine.confidence is not None and spine.confidence.sum() < _PART_CONFIDENCE * len(spine.levels)
    if faint or len(spine.levels) < FEWEST_VERTEBRAE:
        return Refusal.of("partial-spine", kind.view)
    # A sharp chest film shows its vertebrae as well as a spine film does, so its proportions must tell.
    limit = _LONG_CHEST_WIDTH if "L2" in spine.levels and "T2" not in spine.levels else _CHEST_WIDTH
    wide = radiograph.pixels.shape[1] > limit * np.ptp(spine.corners[..., 1])
    lacks_base = "L4" not in spine.levels or (finding.forced and "S1" not in finding.spine.levels)
    if kind.view == "frontal" and wide and lacks_base and radiograph.posture != "bending":
        return Refusal("no-spine", "This looks like a chest film: it is wide, and it lacks the lower spine.", "frontal")
    return None
