"""The project's own `labels.json`."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from scolio.landmarks.spine import C7_TO_L5
from scolio.measurements.assessment import Point
from scoliotrain.data.film import SPLITS, Film, split_of
from scoliotrain.data.formats.files import case_of, read_json
from scoliotrain.errors import TrainingError, warn


class _Entry(BaseModel):
    corners: list[tuple[Point, Point, Point, Point]]
    case: str | int | None = None
    split: str | None = None
    ends: list[str] = []


def read(folder: Path) -> list[Film] | None:
    path = folder / "labels.json"
    if not path.is_file():
        return None
    entries = read_json(path)
    if not isinstance(entries, dict):
        raise TrainingError(f"{path} must map each file's name to its labels")
    if "annotations" in entries:
        return None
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


def _film(path: Path, folder: Path, entry: _Entry) -> Film:
    case = case_of(path, folder) if entry.case is None else str(entry.case).strip()
    split = split_of(case) if entry.split is None else SPLITS.get(entry.split.strip().lower())
    if split is None:
        raise ValueError(f"its split is {entry.split!r}, not train, val or test")
    levels, ends = C7_TO_L5[-len(entry.corners) :], {name.strip().upper() for name in entry.ends}
    if not ends <= set(levels):
        raise ValueError(f"its `ends` must be among {levels[0]} to L5")
    return Film(path, folder, case, split, np.array(entry.corners), tuple(sorted(map(levels.index, ends))) or None)
