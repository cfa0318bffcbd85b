"""Gives a model folder its INT8 files, if they keep the angles."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from scolio.arrays import Floats
from scolio.image.reading import read
from scolio.landmarks.manifest import Manifest, Role
from scolio.report.model import Model
from scolio.report.network_inputs import inputs_of
from scolio.runtime import int8
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.errors import TrainingError
from scoliotrain.export.int8_ranges import observe
from scoliotrain.export.int8_rounding import rounded, suits

FEWEST_FILMS, _MOST_FILMS = 20, 40
_CHECK_EVERY = 5
"""One film in this many sets nothing, and checks the result."""
TOLERANCE = 0.15
"""Degrees, for the median change of an endplate's angle."""


def quantise(folder: Path, films: Sequence[LabelledFilm], roles: Sequence[Role] = ()) -> float:
    """From the training films among `films`. `roles` are the networks to convert, by default all.

    Returns the median change of an endplate's angle, in degrees.
    Raises `TrainingError` if that cannot be done. A change that is too large leaves the folder without INT8.
    """
    if not int8.SUPPORTED:
        raise TrainingError("INT8 needs an x86 processor")
    chosen = _spread([film for film in films if film.split == "train"])
    if len(chosen) < FEWEST_FILMS:
        raise TrainingError(f"INT8 needs {FEWEST_FILMS} training films, and there are {len(chosen)}")
    graphs = {role: folder / f"{role}.onnx" for role in roles or Manifest.load(folder).graphs}

    def remove() -> None:
        for graph in graphs.values():
            int8.path_of(graph).unlink(missing_ok=True)

    remove()
    model, checks = Model(folder, "cpu"), chosen[::_CHECK_EVERY]
    before = _angles(model, checks)
    others = tqdm([film for film in chosen if film not in checks], "Quantising", leave=False, disable=None)
    batches = inputs_of(model, (read(film.path) for film in others))
    try:
        for role, graph in graphs.items():
            observed = observe(graph, batches[role])
            int8.save(graph, {name: rounded(each) for name, each in observed.items() if suits(each)})
        change = float(np.nanmedian(np.abs(_angles(Model(folder, "cpu"), checks) - before)))
        if not change <= TOLERANCE:
            raise TrainingError(f"INT8 would move endplate angles by a median of {change:.2f} deg, over {TOLERANCE}")
    except BaseException:
        remove()
        raise
    return change


def _spread(films: Sequence[LabelledFilm]) -> list[LabelledFilm]:
    """Evenly through each data folder, and as many from a small folder as from a large one."""
    folders = defaultdict(list)
    for film in films:
        folders[film.folder].append(film)
    chosen: list[LabelledFilm] = []
    for done, own in enumerate(sorted(folders.values(), key=len)):
        count = min(len(own), (_MOST_FILMS - len(chosen)) // (len(folders) - done))
        chosen += [own[index * len(own) // count] for index in range(count)]
    return chosen


def _angles(model: Model, films: Sequence[LabelledFilm]) -> Floats:
    """(films, levels, 2), and not a number at a level that a film does not show."""
    angles = np.full((len(films), len(model.manifest.levels), 2), np.nan)
    for row, film in zip(angles, films, strict=True):
        pixels = read(film.path).pixels
        spine = model.finder.refine(pixels, model.finder.locate(pixels)).spine
        row[np.isin(model.manifest.levels, spine.levels)] = spine.angles
    return angles
