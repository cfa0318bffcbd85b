"""The AASCE 2019 challenge's files: images in data/SPLIT, and labels in labels/SPLIT.

Labels are `filenames.csv` with `landmarks.csv`, whose rows hold every x and then every y as shares of the image's
width and height; or one `IMAGE.mat` for each image, whose `p2` holds pixels.
"""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from scoliotrain.data.labelled_film import SPLITS, LabelledFilm
from scoliotrain.errors import TrainingError, warn

_CASE = re.compile(r".*-\d{4}-\d+")
"""`sunhl-1th-02-Jan-2017-162 A AP.jpg` and `sunhl-1th-02-Jan-2017-162 B AP.jpg` show one patient."""


def read(folder: Path) -> list[LabelledFilm] | None:
    parts = [part for part in sorted(folder.glob("labels/*/")) if part.name.lower() in SPLITS]
    films = []
    for part in parts:
        tabled = (part / "landmarks.csv").is_file()
        for name, points in _tables(part) if tabled else _matrices(part):
            path = folder / "data" / part.name / name
            if points is None or points.size % 8:
                warn(f"{path}: left out: its labels are not four corners for each vertebra")
                continue
            case = match[0] if (match := _CASE.match(name)) else name
            split, canvas = SPLITS[part.name.lower()], (1.0, 1.0) if tabled else None
            films.append(LabelledFilm(path, folder, case, split, points.reshape(-1, 4, 2), canvas=canvas))
    return films if parts else None


def _rows(path: Path) -> list[list[str]]:
    try:
        rows = csv.reader(path.read_text("utf-8-sig").splitlines())
        return [cells for row in rows if (cells := [cell.strip() for cell in row if cell.strip()])]
    except (UnicodeDecodeError, csv.Error):
        raise TrainingError(f"{path} is not CSV in UTF-8") from None


def _tables(part: Path) -> Iterator[tuple[str, np.ndarray | None]]:
    names, rows = _rows(part / "filenames.csv"), _rows(part / "landmarks.csv")
    if len(names) != len(rows):
        raise TrainingError(f"{part}: filenames.csv has {len(names)} rows, and landmarks.csv has {len(rows)}")
    for (name, *_), row in zip(names, rows, strict=True):
        try:
            yield name, np.array(row, float).reshape(2, -1).T
        except ValueError:
            yield name, None


def _matrices(part: Path) -> Iterator[tuple[str, np.ndarray | None]]:
    for path in sorted(part.glob("[!.]*.mat")):
        try:
            yield path.stem, np.array(loadmat(path)["p2"], float)
        except (MatReadError, KeyError, ValueError, OSError):
            yield path.stem, None
