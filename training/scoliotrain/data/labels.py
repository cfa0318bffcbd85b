"""Reads a data folder's labels."""

import json
from pathlib import Path

import numpy as np

from scolio.spine import C7_TO_L5
from scoliotrain.data.film import Film


def load_films(folder: Path) -> list[Film]:
    """Every labelled film of a folder. Raises `TrainingError`."""
    return [
        Film(folder / name, folder, str(e["case"]), e["split"], C7_TO_L5[-len(e["corners"]) :], np.array(e["corners"]))
        for name, e in json.loads((folder / "labels.json").read_bytes()).items()
    ]
