"""The checked films of a training run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scolio.errors import UnreadableError
from scolio.image.reading import read
from scolio.landmarks.spine import C7_TO_S1
from scoliotrain.data.check import checked, with_same_levels, without_leaks
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.data.labels import load_folders
from scoliotrain.data.model_labels import misplaced, with_model_labels
from scoliotrain.errors import TrainingError, warn


@dataclass(frozen=True)
class Splits:
    train: list[LabelledFilm]
    """At least one."""
    val: list[LabelledFilm]
    levels: tuple[str, ...]
    """Of the model."""

    @property
    def summary(self) -> str:
        cases = [len({(film.folder, film.case) for film in films}) for films in (self.train, self.val)]
        return (
            f"Training films: {len(self.train)} (cases: {cases[0]}). Validation films: {len(self.val)} "
            f"(cases: {cases[1]}). Levels: {self.levels[0]} to {self.levels[-1]}."
        )


def load_splits(folders: Sequence[Path], *, any_film: bool = False) -> Splits:
    """Warns of every fault that it finds. Raises `TrainingError` if nothing is left to train on."""
    listed = [film for film in load_folders(folders) if film.split != "test" and not misplaced(film)]
    films = without_leaks([film for film, _ in checked(listed, "Checking labels")])
    train, val = ([film for film in films if film.split == split] for split in ("train", "val"))
    train = list(map(with_model_labels, train)) if any_film else with_same_levels(train)
    if not train:
        shared = ", and all of them are one case: do they share a Patient ID?" * (len({f.case for f in val}) == 1)
        raise TrainingError(f"no usable film is in the training split; {len(val)} are for validation{shared}")
    if not val:
        warn("no film is in the validation split, so the model will not be scored")
    return Splits(train, val, C7_TO_S1 if any_film else train[0].levels)


def load_negatives(folders: Sequence[Path], *, unseen: bool = False) -> list[Path]:
    """The first, third and so on of each folder's files. The others stay `unseen`, to test refusal."""
    paths = []
    for folder in folders:
        for path in sorted(path for path in folder.rglob("[!.]*") if path.is_file())[unseen::2]:
            try:
                read(path)
                paths.append(path)
            except UnreadableError as error:
                warn(f"{path}: left out: {error}")
    return paths
