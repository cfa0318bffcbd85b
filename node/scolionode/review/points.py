"""The points that a reviewer can place. The editor has one tool for all, so a new point needs only a line here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from scolio.arrays import Floats
from scolio.image.radiograph import View
from scolio.landmarks.landmarks import PointName

MarkName = PointName | Literal["hip-centre-1", "hip-centre-2"]
"""A person marks the centre of each femoral head, and the hip axis lies between them."""
HIP_CENTRES: tuple[MarkName, MarkName] = ("hip-centre-1", "hip-centre-2")


@dataclass(frozen=True)
class PointSet:
    """Points that are placed one after the other."""

    title: str
    label: str
    """Beside each point on the film."""
    view: View
    places: dict[MarkName, str]
    """Where each belongs, in words."""


def _tops(title: str, bone: str, left: PointName, right: PointName) -> PointSet:
    place = f"the highest point of the {bone} on the image's"
    return PointSet(title, bone.capitalize(), "frontal", {left: f"{place} left", right: f"{place} right"})


POINT_SETS = (
    _tops("Clavicles", "clavicle", "clavicle-left", "clavicle-right"),
    _tops("Iliac crests", "iliac crest", "iliac-crest-left", "iliac-crest-right"),
    _tops("Femoral heads", "femoral head", "femoral-head-left", "femoral-head-right"),
    PointSet(
        "Femoral heads",
        "Hip",
        "lateral",
        {
            "hip-centre-1": "the centre of one femoral head",
            "hip-centre-2": "the centre of the other, or the same point if they overlap",
        },
    ),
)


def landmark_points(marked: Mapping[MarkName, tuple[float, float]], view: View) -> dict[PointName, Floats]:
    """Those of the view. The others stay in the marks, in case the view is set back."""
    names = [name for each in POINT_SETS if each.view == view for name in each.places if name in marked]
    points = {cast(PointName, name): np.array(marked[name]) for name in names if name not in HIP_CENTRES}
    if hips := [marked[name] for name in names if name in HIP_CENTRES]:
        points["hip-axis"] = np.mean(hips, axis=0)
    return points


def left_and_right() -> list[tuple[PointSet, MarkName, MarkName]]:
    """The pairs whose names say on which side of the image each lies."""
    return [
        (each, *pair) for each in POINT_SETS if (pair := tuple(each.places))[0].endswith("-left") and len(pair) == 2
    ]
