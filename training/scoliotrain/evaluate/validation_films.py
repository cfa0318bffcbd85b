"""The films that a study may use."""

from collections.abc import Sequence
from pathlib import Path

from scolio.report.model import Model
from scoliotrain.data.film import Film
from scoliotrain.data.labels import load_films
from scoliotrain.errors import TrainingError
from scoliotrain.evaluate.running import unseen


def validation_films(model: Model, folders: Sequence[Path]) -> list[Film]:
    films = unseen(model, [film for folder in folders for film in load_films(folder) if film.split == "val"])
    if not films:
        raise TrainingError("these folders hold no `val` film that the model did not train on")
    return films
