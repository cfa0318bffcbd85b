"""The capture as a picture: the upright film with its lines, and a panel. It adds no patient data to the film."""

import numpy as np
from PIL import Image as Pillow

from scolio.arrays import Image
from scolio.followup.comparison import Comparison
from scolio.image.radiograph import Radiograph
from scolio.measurements.assessment import Assessment
from scolionode.outputs import wording
from scolionode.outputs.picture import film as view
from scolionode.outputs.picture import panel
from scolionode.outputs.picture.canvas import Canvas


def draw_capture(
    radiograph: Radiograph | None, assessment: Assessment, *, comparison: Comparison | None = None
) -> Pillow.Image:
    """For a film that could not be decoded, which has no radiograph, it is the panel alone."""
    return Pillow.fromarray(capture_pixels(radiograph, assessment, comparison))


def capture_pixels(radiograph: Radiograph | None, assessment: Assessment, comparison: Comparison | None) -> Image:
    """(rows, columns, 3) uint8 RGB."""
    side = wording.shown_side(radiograph, assessment)
    plan = view.plan_view(radiograph, assessment) if radiograph else None
    left, min_rows = (plan.columns, view.STRIP_ROWS + view.ROWS) if plan else (0, panel.COLUMNS)
    table = panel.Panel(assessment, side, comparison, bool(plan and plan.cropped), min_rows)
    pixels = np.zeros((table.rows, left + panel.COLUMNS, 3), np.uint8)
    if plan:
        view.draw_sides(Canvas(pixels[:, :left]), side)
        view.draw_view(Canvas(pixels[view.STRIP_ROWS :, :left]), plan)
    table.draw(Canvas(pixels[:, left:]))
    return pixels
