"""A frontal spine's curves in the words of a report."""

from scolio.image.radiograph import Side
from scolio.landmarks.spine import Spine
from scolio.measurements import curves
from scolio.measurements.anatomy import Convexity, Curve


def describe_curve(spine: Spine, span: curves.Span, right_side: Side | None, major: bool = False) -> Curve:
    apex = spine.levels[curves.apex(spine, span)]
    return Curve(
        upper_end=spine.levels[span.upper],
        lower_end=spine.levels[span.lower],
        apex=apex,
        region=curves.region(apex, curves.last_thoracic(spine.levels)),
        cobb=round(span.cobb, 3),
        convexity=side_toward(span.convex_right, right_side),
        vwi=round(curves.wedging_index(spine, span), 3),
        major=major,
        at_least=bool(curves.runs_off(spine, span)),
    )


def side_toward(image_right: bool, right_side: Side | None) -> Convexity:
    """The patient's side that lies toward the upright image's right or left; the image's own when it is unknown."""
    if right_side is None:
        return "image-right" if image_right else "image-left"
    return "right" if image_right == (right_side == "right") else "left"
