"""A decoded film in the frame that its marks are in."""

import numpy as np

from scolio.arrays import Floats
from scolio.image.radiograph import Radiograph
from scolio.measurements.film import Frame


def in_frame(decoded: Radiograph, frame: Frame) -> Radiograph | None:
    """The film as its landmarks see it, at any size. None when it has since been turned, mirrored or cut."""
    radiograph = decoded.corrected(frame.turns, frame.negative)

    def outline(shape: tuple[int, ...]) -> Floats:
        return np.array([[0, 0], [shape[1], 0], [0, shape[0]]]) - 0.5

    same = np.allclose(
        radiograph.stored(outline(radiograph.pixels.shape)), frame.stored(outline(frame.shape)), atol=0.01
    )
    return radiograph if same else None
