"""The weights that fine-tuning starts from, fitted to a model with other levels or outputs."""

from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor

from scolio.landmarks.manifest import Manifest
from scolio.landmarks.spine import C7_TO_S1
from scoliotrain.preset import Network

_OPTIONAL = ("film.", "view.")


def stem_weights(model: Path, own: dict[str, Tensor]) -> dict[str, Tensor]:
    """For a network that `model` lacks: its `own` weights, with the stem of that model's `spine` where it fits."""
    spine = load_file(model / "spine.safetensors")
    stem = [name for name in own if name.startswith("backbone.stem.")]
    fits = all(name in spine and spine[name].shape == own[name].shape for name in stem)
    return own | {name: spine[name] for name in stem if fits}


def starting_weights(path: Path, own: dict[str, Tensor], levels: tuple[str, ...], config: Network) -> dict[str, Tensor]:
    """Those in `path`. A new level starts as a copy of its neighbour, and a new output keeps its `own` weights."""
    weights = {name: value for name, value in load_file(path).items() if name in own or not name.startswith(_OPTIONAL)}
    old = Manifest.load(path.parent).levels
    places = [C7_TO_S1.index(level) - C7_TO_S1.index(old[0]) for level in levels]
    for name in weights.keys() & own.keys():
        if name.startswith("level."):
            # The first and the last row are the classes above and below the levels.
            weights[name] = weights[name][[0, *(place + 1 for place in places), -1]]
        elif name.startswith("direct.") or (name.startswith("maps.") and config.head == "landmarks"):
            rows = weights[name].unflatten(0, (len(old), -1))
            weights[name] = rows[[max(place, 0) for place in places]].flatten(0, 1)
    return {name: value for name, value in own.items() if name.startswith(_OPTIONAL)} | weights
