"""COCO keypoints, as `scolio.landmarks.coco` writes them and CVAT exports them.

A skeleton is one vertebra's four corners, or a whole spine's from head to foot.
"""

from collections import defaultdict
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from pydantic import BaseModel, PositiveInt, ValidationError

from scolio.landmarks.coco import CORNERS
from scoliotrain.data.formats.files import case_of, read_json
from scoliotrain.data.labelled_film import SPLITS, LabelledFilm, split_of
from scoliotrain.errors import TrainingError, warn


class _Image(BaseModel):
    id: int
    file_name: str
    width: PositiveInt
    height: PositiveInt


class _Category(BaseModel):
    id: int
    keypoints: list[str] = []


class _Annotation(BaseModel):
    image_id: int
    category_id: int
    keypoints: list[float] = []
    attributes: dict[str, Any] = {}


class _File(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read(folder: Path) -> list[LabelledFilm] | None:
    paths = sorted(folder.glob("annotations/[!.]*.json")) or sorted(folder.glob("[!.]*.json"))
    contents = {path: found for path in paths if isinstance(found := read_json(path), dict) and "annotations" in found}
    if not contents:
        return None
    files = defaultdict(list)
    for file in sorted(folder.rglob("*")):
        if file.is_file():
            files[file.name].append(file)
    films = [film for path, content in contents.items() for film in _films(path, content, folder, files)]
    seen: set[Path] = set()
    for film in films:
        if film.path in seen:
            raise TrainingError(f"{film.path} is labelled twice in {paths[0].parent}; keep only the newest export")
        seen.add(film.path)
    return films


def _films(path: Path, content: dict[str, Any], folder: Path, files: dict[str, list[Path]]) -> list[LabelledFilm]:
    try:
        labels = _File.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise TrainingError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    names = {category.id: category.keypoints for category in labels.categories}
    skeletons = defaultdict(list)
    for annotation in labels.annotations:
        if annotation.keypoints:
            skeletons[annotation.image_id].append(annotation)
    if not skeletons:
        raise TrainingError(f"{path} holds no keypoints; in CVAT, draw skeletons and export as COCO Keypoints 1.0")
    split = SPLITS.get(path.stem.rpartition("_")[2].lower())
    films = []
    for image in labels.images:
        try:
            corners, ends = _vertebrae(skeletons[image.id], names)
            file = _find(image.file_name, files)
        except ValueError as error:
            warn(f"{folder / image.file_name}: left out: {error}")
            continue
        case = case_of(file, folder)
        films.append(
            LabelledFilm(file, folder, case, split or split_of(case), corners, ends, (image.width, image.height))
        )
    return films


def _vertebrae(skeletons: list[_Annotation], names: dict[int, list[str]]) -> tuple[np.ndarray, tuple[int, ...] | None]:
    """Corners from head to foot, and the indices of those marked as end vertebrae."""
    if not skeletons:
        raise ValueError("it has no labels")
    parts = []
    for skeleton in skeletons:
        if len(skeleton.keypoints) % 12:
            raise ValueError("a skeleton does not have four corners for each vertebra")
        points = np.reshape(skeleton.keypoints, (-1, 4, 3))
        if not points[..., 2].any():
            continue
        if not points[..., 2].all():
            raise ValueError("a corner is marked as outside or is not placed")
        own = names.get(skeleton.category_id, [])
        order = [own.index(name) for name in CORNERS] if sorted(own) == sorted(CORNERS) else [0, 1, 2, 3]
        parts.append((points[:, order, :2], str(skeleton.attributes.get("end")).lower() == "true"))
    if not parts:
        raise ValueError("it has no labels")
    parts.sort(key=lambda part: part[0][..., 1].mean())
    ends = tuple(index for index, (points, end) in enumerate(parts) if end and len(points) == 1)
    return np.concatenate([points for points, _ in parts]), ends or None


def _find(name: str, files: dict[str, list[Path]]) -> Path:
    """The film that a picture was made from, or else the picture. CVAT may add folders to a name, or drop them."""
    for wanted in (name.removesuffix(".png"), name):
        parts = PurePosixPath(wanted.replace("\\", "/")).parts[::-1]
        shared = {file: sum(takewhile(bool, map(eq, file.parts[::-1], parts))) for file in files[parts[0]]}
        best = [file for file, length in shared.items() if length == max(shared.values())]
        if len(best) > 1:
            raise ValueError(f"its name fits both {best[0]} and {best[1]}")
        if best:
            return best[0]
    raise ValueError("there is no such file in the data folder")
