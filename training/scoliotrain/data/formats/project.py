"""The project's own `labels.json`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from scolio.arrays import Floats
from scolio.image.radiograph import Side, View
from scolio.landmarks.landmarks import PointName
from scolio.landmarks.points import names_on
from scolio.landmarks.spine import C7_TO_L5
from scolio.measurements.anatomy import Point
from scoliotrain.data import model_labels
from scoliotrain.data.formats.files import case_of, read_json
from scoliotrain.data.labelled_film import SPLITS, LabelledFilm, split_of
from scoliotrain.errors import TrainingError, warn

_COLUMN = (*(f"C{n}" for n in range(1, 7)), *C7_TO_L5)


class _Entry(BaseModel):
    corners: list[tuple[Point, Point, Point, Point]]
    case: str | int | None = None
    split: str | None = None
    ends: list[str] = []
    metal: list[str] = []
    unsure: list[str] = []
    points: dict[PointName, Point | None] = {}
    levels: list[str] | None = None
    """Empty for vertebrae that have no names. Without the key, the last is L5."""
    view: View | None = None
    s1_upper: tuple[Point, Point] | None = None
    model_labelled: bool = False
    heart: Side | None = None
    front: Side | None = None
    c2_lower: tuple[Point, Point] | None = None
    """Not learnt. Only a lateral film shows this endplate, so it stands for `view`."""


def read(folder: Path) -> list[LabelledFilm] | None:
    path, added = folder / "labels.json", model_labels.entries(folder)
    if not (path.is_file() or any("corners" in labels for labels in added.values())):
        return None
    entries = read_json(path) if path.is_file() else {}
    if not isinstance(entries, dict):
        raise TrainingError(f"{path} must map each file's name to its labels")
    if "annotations" in entries:
        return None
    entries |= {name: entries.get(name, {}) | labels for name, labels in added.items()}
    films = []
    for name, entry in entries.items():
        try:
            films.append(_film(folder / name.replace("\\", "/"), folder, _Entry.model_validate(entry)))
        except ValidationError as error:
            first = error.errors()[0]
            warn(f"{folder / name}: left out: {'.'.join(map(str, first['loc'])) or 'its entry'}: {first['msg']}")
        except ValueError as error:
            warn(f"{folder / name}: left out: {error}")
    return films


def _film(path: Path, folder: Path, entry: _Entry) -> LabelledFilm:
    case = case_of(path, folder) if entry.case is None else str(entry.case).strip()
    split = split_of(case) if entry.split is None else SPLITS.get(entry.split.strip().lower())
    if split is None:
        raise ValueError(f"its split is {entry.split!r}, not train, val or test")
    corners, last = _named(entry)
    view = entry.view or ("lateral" if entry.c2_lower or entry.front else "frontal")
    film = LabelledFilm(
        path,
        folder,
        case,
        split,
        corners,
        last=last,
        counted=entry.levels is None,
        view=view,
        model_labelled=entry.model_labelled,
        s1=np.array(entry.s1_upper) if entry.s1_upper and last == "L5" else None,
        side=entry.heart if view == "frontal" else entry.front,
        points={
            name: None if at is None else np.array(at) for name, at in entry.points.items() if name in names_on(view)
        },
    )
    ends = tuple(map(film.levels.index, _among(film.levels, entry.ends, "ends")))
    levels = (*film.levels, "S1") if last == "L5" else film.levels
    metal, unsure = _among(levels, entry.metal, "metal"), _among(levels, entry.unsure, "unsure")
    return replace(film, ends=ends or None, metal=metal, unsure=unsure)


def _among(levels: tuple[str, ...], typed: list[str], key: str) -> tuple[str, ...]:
    names = {name.strip().upper() for name in typed}
    if not names <= set(levels):
        raise ValueError(f"its `{key}` must be among {levels[0]} to {levels[-1]}")
    return tuple(level for level in levels if level in names)


def _named(entry: _Entry) -> tuple[Floats, str | None]:
    """The corners from C7 down, and the last one's level."""
    corners = np.array(entry.corners)
    if not entry.levels:
        return corners, "L5" if entry.levels is None else None
    levels = tuple(name.strip().upper() for name in entry.levels)
    if len(levels) != len(corners):
        raise ValueError(f"it has {len(corners)} vertebrae and {len(levels)} `levels`")
    if levels[-1] not in C7_TO_L5 or _COLUMN[: _COLUMN.index(levels[-1]) + 1][-len(levels) :] != levels:
        raise ValueError("its `levels` must run from head to foot without a gap, and end between C7 and L5")
    return corners[np.isin(levels, C7_TO_L5)], levels[-1]
