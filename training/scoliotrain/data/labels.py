"""Reads a data folder's labels, in whichever format it has them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from scolio.landmarks.spine import C7_TO_L5
from scoliotrain.data.formats import aasce, coco, project
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.errors import TrainingError, warn

_FEWEST, _FEWEST_NAMED = 8, 4
"""Vertebrae on a film. Named ones may be those of a lumbar film."""


def load_films(folder: Path) -> list[LabelledFilm]:
    """Every labelled film of a folder. Warns of each that it leaves out. Raises `TrainingError`."""
    listed = next((films for kind in (project, aasce, coco) if (films := kind.read(folder)) is not None), None)
    if listed is None:
        raise TrainingError(
            f"{folder} has no labels: it needs labels.json, AASCE's data and labels folders, "
            "or the annotations folder of an unpacked COCO Keypoints export"
        )
    films = []
    for film in _unnamed_if_cut(listed):
        fewest = _FEWEST_NAMED if film.last and not film.counted else _FEWEST
        if not film.path.is_file():
            warn(f"{film.path}: left out: there is no such file")
        elif not fewest <= len(film.corners) <= len(C7_TO_L5):
            warn(f"{film.path}: left out: it has {len(film.corners)} vertebrae, not {fewest} to 18 (C7 to L5)")
        elif not all(at is None or np.isfinite(at).all() for at in (film.corners, film.s1, *film.points.values())):
            warn(f"{film.path}: left out: a corner or a point is not a number")
        else:
            films.append(film)
    if any(film.split == "val" for film in films):
        return films
    return [replace(film, split="val") if film.split == "test" else film for film in films]


def _unnamed_if_cut(films: list[LabelledFilm]) -> list[LabelledFilm]:
    """Without names, 17 or 18 vertebrae count up from L5, and fewer cannot be named.

    Where many films of a folder have fewer, it was labelled by what each film shows, and 17 may be any 17.
    """
    short = [film for film in films if film.counted and _FEWEST <= len(film.corners) < 17]
    cut = len(short) > max(2, len(films) / 5)
    for film in () if cut else short:
        warn(f"{film.path}: it has {len(film.corners)} vertebrae and no `levels`, so they are used without names")
    return [replace(film, last=None) if film.counted and (cut or film in short) else film for film in films]


def load_folders(folders: Sequence[Path]) -> list[LabelledFilm]:
    """The films of several folders. A folder that is named twice counts once."""
    return [film for folder in {folder.resolve(): folder for folder in folders}.values() for film in load_films(folder)]
