"""Cobb lines that a person moved in OHIF and saved as an SR. They become a draft, which a reviewer still signs."""

from collections.abc import Iterator

import numpy as np
from pydicom import Dataset

from scolio.arrays import Floats
from scolio.image.values import items, numbers, text
from scolio.landmarks.spine import Spine
from scolio.measurements.film import FilmReport
from scolionode.pipeline.review.marks import Marks

_SAME_PIXELS = 0.25
"""A line that passes this near both ends of an endplate has not been moved."""


def cobb_tools(report: Dataset) -> dict[str, list[Floats]]:
    """For each film's SOP Instance UID, the (2, 2, 2) lines of its Cobb tools, in stored pixels."""
    tools: dict[str, list[Floats]] = {}
    for group in _descendants(report):
        if not any(text(item, "TextValue").endswith(":CobbAngle") for item in items(group, "ContentSequence")):
            continue
        for item in _descendants(group):
            points = np.array(numbers(item, "GraphicData"))
            images = [each for child in _descendants(item) for each in items(child, "ReferencedSOPSequence")]
            if text(item, "ValueType") == "SCOORD" and len(points) == 8 and images:
                # An SR puts (0, 0) at the first pixel's corner.
                tools.setdefault(text(images[0], "ReferencedSOPInstanceUID"), []).append(points.reshape(2, 2, 2) - 0.5)
    return tools


def marks_with(film: FilmReport, tools: list[Floats]) -> Marks:
    """The film's marks, with the nearest endplate laid along each line."""
    assert film.frame
    marks = Marks.of(film)
    pairs = [sorted(film.frame.upright(tool), key=lambda line: line[:, 1].mean()) for tool in tools]
    if not marks.vertebrae:
        return Marks.model_validate(dict(marks) | {"view": "frontal", "lines": np.round(pairs[-1], 3).tolist()})
    plates = np.array(marks.vertebrae).reshape(-1, 2, 2, 2)
    pitch = Spine(tuple(marks.levels), np.array(marks.vertebrae)).pitch
    curves = list(marks.curves or ())
    for pair in pairs:
        upper, lower = (
            _nearest(plates[:, side], pair[side], [curve[side] for curve in marks.curves or ()], pitch)
            for side in (0, 1)
        )
        plates[upper, 0], plates[lower, 1] = _along(plates[upper, 0], pair[0]), _along(plates[lower, 1], pair[1])
        curves = [each for each in curves if each[1] <= upper or each[0] >= lower] + [(upper, lower)]
    return Marks.model_validate(dict(marks) | {"vertebrae": plates.reshape(-1, 4, 2).tolist(), "curves": sorted(curves)})


def _descendants(item: Dataset) -> Iterator[Dataset]:
    for child in items(item, "ContentSequence"):
        yield child
        yield from _descendants(child)


def _nearest(plates: Floats, line: Floats, ends: list[int], pitch: float) -> int:
    """A long line may pass over several endplates, so an end vertebra stays one while the line is near it."""
    middles, along = plates.mean(axis=1), line[1] - line[0]
    share = np.clip((middles - line[0]) @ along / max(float(along @ along), 1e-9), 0, 1)
    distance = np.linalg.norm(middles - line[0] - share[:, None] * along, axis=1)
    distance[ends] -= 0.25 * pitch
    return int(distance.argmin())


def _along(plate: Floats, line: Floats) -> Floats:
    """The endplate at its own width, moved onto the line."""
    left, right = line[np.argsort(line[:, 0])]
    along = (right - left) / max(float(np.linalg.norm(right - left)), 1e-9)
    middle = left + ((plate.mean(axis=0) - left) @ along) * along
    moved: Floats = middle + np.outer([-0.5, 0.5], along * np.linalg.norm(plate[1] - plate[0]))
    return plate if np.abs(moved - plate).max() < _SAME_PIXELS else moved.round(3)
