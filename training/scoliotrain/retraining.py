"""From a site's reviews to its next model, and the answer to whether that is better."""

from collections.abc import Sequence
from pathlib import Path

from scolio.landmarks.manifest import Manifest, Role
from scolio.landmarks.points import NETWORKS, PLACES
from scolio.report.model import Model
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.data.splits import load_negatives, load_splits
from scoliotrain.errors import TrainingError, warn
from scoliotrain.evaluate.calibration import FEWEST_CASES
from scoliotrain.evaluate.comparison import Comparison, compare
from scoliotrain.evaluate.points import FEWEST_FILMS
from scoliotrain.evaluate.running import unseen
from scoliotrain.finishing import finish
from scoliotrain.preset import preset_of
from scoliotrain.train.run import Run, preset_for


def retrain(
    current: Model, data: Sequence[Path], negatives: Sequence[Path], out: Path, steps: int | None = None
) -> Comparison:
    """Fine-tune `current` into the folder `out`, calibrate it, and compare the two. Raises `TrainingError`."""
    preset = preset_of(current.folder)
    splits = load_splits(data, any_film=preset.any_film)
    preset, validation = preset_for(preset, splits.train, current.folder), unseen(current, splits.val)
    reasons = {role: why for role in preset.networks if (why := _unchecked(role, current.manifest, validation))}
    if reasons.keys() == preset.networks.keys():
        raise TrainingError(f"there are too few reviews to check a new model: {reasons['spine']}")
    for role, why in reasons.items():
        warn(f"the {role} network stays as it is: {why}")
    # A network that the current model lacks cannot stay as it is.
    networks = {role: each for role, each in preset.networks.items() if role in current.networks or role not in reasons}
    preset = preset.model_copy(update={"networks": networks})
    run = Run(preset, splits.train, out, load_negatives(negatives), current.folder, steps, kept=reasons.keys())
    if not all(run.train(role) for role in networks):
        raise TrainingError("stopped at a checkpoint; the same command goes on from there")
    finish(run, validation)
    return compare(current, Model(out, "cpu"), validation, load_negatives(negatives, unseen=True))


def _unchecked(role: Role, current: Manifest, validation: Sequence[LabelledFilm]) -> str | None:
    """Why these films could not check all that a network does, if they could not. It is then not trained."""
    if role not in NETWORKS.values():
        cases = len({(film.folder, film.case) for film in validation if film.view == "frontal"})
        why = f"{cases} of the patients that are kept for checking, one in five, have a frontal film"
        return f"{why}, and {FEWEST_CASES} are needed" if cases < FEWEST_CASES else None
    names = [name for name, (view, _) in PLACES.items() if NETWORKS[view] == role]
    shown = {name: sum(film.points.get(name) is not None for film in validation) for name in names}
    for name in [name for name in names if name in current.points] or [max(names, key=shown.__getitem__)]:
        if shown[name] < FEWEST_FILMS:
            return f"{shown[name]} of the films that are kept for checking show {name}, and {FEWEST_FILMS} are needed"
    return None
