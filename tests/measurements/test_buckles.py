import cv2
import numpy as np
import pytest

from scolio.measurements.buckles import brace_warnings
from scolio.synthetic.phantom import draw_phantom


@pytest.fixture(scope="module")
def phantom():
    return draw_phantom(rows=900)


@pytest.mark.parametrize(
    ("left", "top", "size", "thickness", "found"),
    [
        (250, 540, (20, 60), 3, True),
        (330, 540, (20, 60), 3, True),
        (250, 540, (20, 60), cv2.FILLED, False),
        (250, 540, (4, 200), cv2.FILLED, False),
        (250, 540, (12, 20), 3, False),
        (250, 100, (20, 60), 3, False),
        (150, 800, (150, 40), 3, False),
    ],
    ids=["loop", "cut-by-the-edge", "plate", "rod", "letter", "at-the-neck", "a-labels-frame"],
)
def test_only_a_wire_loop_on_the_trunk_suggests_a_brace(phantom, left, top, size, thickness, found):
    pixels = cv2.rectangle(phantom.pixels.copy(), (left, top, *size), 250, thickness)
    assert bool(brace_warnings(pixels.astype(np.float32) / 255, phantom.spine)) == found
