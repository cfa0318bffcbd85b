"""Landmarks as COCO keypoints, laid out as CVAT imports and exports them, so that a site corrects instead of drawing.

Each vertebra is one skeleton of four corners and carries no level: levels are counted up from L5, so a miscount is
mended by deleting one skeleton and drawing one. Points lie on the upright picture, with (0, 0) at the outer corner
of its first pixel.
"""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from scolio.image.radiograph import Radiograph
from scolio.landmarks.spine import Spine

CATEGORY = "vertebra"
CORNERS = ("upper_left", "upper_right", "lower_left", "lower_right")
_EDGES = ((1, 2), (2, 4), (4, 3), (3, 1))
_ICON = ((20, 30), (80, 30), (20, 70), (80, 70))


class Keypoints:
    """A data set in `folder`: pictures in images/default, and labels in annotations once saved."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._images: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []

    @property
    def pictures(self) -> int:
        return len(self._images)

    def add(self, name: str, radiograph: Radiograph, spine: Spine | None) -> None:
        """Write NAME.png, since CVAT shows no DICOM, and note its vertebrae. With no spine, it is left to be drawn.

        `name` is the film's path under the folder that was measured; training finds the original again by it.
        """
        picture = self.folder / "images" / "default" / f"{name}.png"
        picture.parent.mkdir(parents=True, exist_ok=True)
        picture.write_bytes(cv2.imencode(".png", cv2.convertScaleAbs(radiograph.pixels, alpha=255))[1].tobytes())
        rows, columns = radiograph.pixels.shape
        image = len(self._images) + 1
        self._images.append({"id": image, "file_name": f"{name}.png", "width": columns, "height": rows})
        for corners in spine.corners + 0.5 if spine else ():
            size = np.ptp(corners, axis=0)
            self._annotations.append(
                {
                    "id": len(self._annotations) + 1,
                    "image_id": image,
                    "category_id": 1,
                    "keypoints": [value for x, y in corners.round(2).tolist() for value in (x, y, 2)],
                    "num_keypoints": len(CORNERS),
                    "bbox": np.r_[corners.min(axis=0), size].round(2).tolist(),
                    "area": round(float(size.prod()), 2),
                    "segmentation": [],
                    "iscrowd": 0,
                }
            )

    def save(self) -> Path:
        """Write the keypoints, and the label definition that a CVAT task needs first. Returns the keypoints' path."""
        path = self.folder / "annotations" / "person_keypoints_default.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        category = {"id": 1, "name": CATEGORY, "supercategory": "", "keypoints": CORNERS, "skeleton": _EDGES}
        content = {"categories": [category], "images": self._images, "annotations": self._annotations}
        path.write_text(json.dumps({"info": {"description": "Model-labelled by scolionode"}, "licenses": []} | content))
        (self.folder / "cvat-labels.json").write_text(json.dumps([_cvat_label()], indent=1))
        return path


def _cvat_label() -> dict[str, Any]:
    lines = [
        '<line x1="{}" y1="{}" x2="{}" y2="{}" '.format(*_ICON[a - 1], *_ICON[b - 1])
        + f'data-type="edge" data-node-from="{a}" data-node-to="{b}"></line>'
        for a, b in _EDGES
    ]
    circles = [
        f'<circle r="0.75" cx="{x}" cy="{y}" data-type="element node" data-element-id="{number}" '
        f'data-node-id="{number}" data-label-name="{name}"></circle>'
        for number, (name, (x, y)) in enumerate(zip(CORNERS, _ICON, strict=True), 1)
    ]
    end = {"name": "end", "input_type": "checkbox", "mutable": False, "values": ["false"], "default_value": "false"}
    return {
        "name": CATEGORY,
        "type": "skeleton",
        "attributes": [end],
        "sublabels": [{"name": name, "type": "points", "attributes": []} for name in CORNERS],
        "svg": "\n".join(lines + circles),
    }
