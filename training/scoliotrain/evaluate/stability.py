"""Whether an angle stays when the picture changes, and follows when the spine is bent by a known warp."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from scolio.arrays import Floats
from scolio.image.radiograph import Radiograph
from scolio.landmarks.spine import Spine
from scolio.landmarks.views import resize
from scolio.measurements.curves import find_curves
from scolio.report.model import Model
from scoliotrain.data.bending import Bend


def turned(pixels: Floats, degrees: float = 3) -> Floats:
    """Anticlockwise, on a black ground large enough to keep the film's corners."""
    padded = np.pad(pixels, [(round(side * np.sin(np.radians(degrees)) / 2),) * 2 for side in pixels.shape[::-1]])
    rows, columns = padded.shape
    matrix = cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1)
    return cv2.warpAffine(padded, matrix, (columns, rows)).astype(np.float32)


CHANGES: dict[str, Callable[[Floats], Floats]] = {
    "Turned 3 deg": turned,
    "Mirrored": lambda pixels: pixels[:, ::-1].copy(),
    "Shrunk to half": lambda pixels: resize(pixels, (len(pixels) // 2, pixels.shape[1] // 2))[0],
    "Darkened": lambda pixels: np.round(180 * pixels**1.5) / 255,
}


@dataclass(frozen=True)
class Trial:
    name: str
    expected: float
    """Degrees."""
    reported: float | None
    """None when the film was refused."""

    @property
    def error(self) -> float:
        return np.inf if self.reported is None else abs(self.reported - self.expected)


def try_pixels(model: Model, name: str, radiograph: Radiograph, pixels: Floats, expected: float) -> Trial:
    return Trial(name, expected, model.report_film(replace(radiograph, pixels=pixels)).max_cobb)


def changed(model: Model, radiograph: Radiograph, found: Spine) -> Iterator[Trial]:
    """Each change, against the model's angle on the plain film."""
    for name, change in CHANGES.items():
        yield try_pixels(model, name, radiograph, change(radiograph.pixels), find_curves(found)[1])


def bent(model: Model, radiograph: Radiograph, found: Spine, degrees: float) -> Iterator[Trial]:
    """The film with its major curve deepened by `degrees`, against the found endplates carried along by the warp."""
    major = max(find_curves(found)[0], key=lambda span: span.cobb, default=None)
    if major is None:
        return
    margin = len(radiograph.pixels) // 10
    pixels, corners = np.pad(radiograph.pixels, margin), found.corners + margin
    top, bottom = corners[[major.upper, major.lower], :, 1].mean(axis=1)
    along = (np.arange(len(pixels)) - top) / (bottom - top)
    # Beyond the end vertebrae the turn fades, as a compensatory curve's does.
    turn = np.sign(major.angle) * degrees / 2 * np.cos(np.pi * np.clip(along, -0.5, 1.5))
    bend = Bend(turn, float(corners[..., 0].mean()))
    expected = find_curves(replace(found, corners=bend.points(corners)))[1]
    yield try_pixels(model, "Bent", radiograph, bend.image(pixels), expected)
