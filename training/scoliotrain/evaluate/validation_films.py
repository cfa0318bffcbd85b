"""The films that a study may use."""

from collections.abc import Sequence
from pathlib import Path

from scolio.report.model import Model
from scoliotrain.data.check import without_leaks
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.data.labels import load_folders
from scoliotrain.errors import TrainingError
from scoliotrain.evaluate.running import unseen


def validation_films(model: Model, folders: Sequence[Path]) -> list[LabelledFilm]:
    films = unseen(model, [film for film in without_leaks(load_folders(folders)) if film.split == "val"])
    if not films:
        raise TrainingError("these folders hold no `val` film that the model did not train on")
    return films
