"""The networks alone: a runtime against PyTorch eager, on the very batches that a film gives them."""

import statistics
import time
from collections.abc import Callable, Mapping
from importlib.util import find_spec

from scolio.arrays import Floats
from scolio.image.radiograph import Radiograph
from scolio.landmarks.manifest import Role
from scolio.report.model import Model
from scolio.report.network_inputs import inputs_of
from scolio.runtime.cpu import usable_cores

_SETTLE_SECONDS = 0.05
"""A runtime's threads spin for a moment after their work, on the cores that the other one is about to use."""


def against_pytorch(model: Model, radiograph: Radiograph, repeats: int) -> tuple[float, float] | None:
    """Median seconds for one film in PyTorch and in the model's runtime, on the same device. None without PyTorch."""
    if not (find_spec("torch") and find_spec("safetensors")):
        return None
    import torch

    device = "cpu" if model.runtime == "cpu" else "cuda"
    if device == "cuda" and not torch.cuda.is_available():
        return None
    batches = inputs_of(model, [radiograph])

    def timed(runs: Mapping[Role, Callable[[Floats], object]]) -> float:
        time.sleep(_SETTLE_SECONDS)
        started = time.perf_counter()
        for role, run in runs.items():
            for batch in batches[role]:
                run(batch)
        return time.perf_counter() - started

    eager = {role: _eager(model, role, device) for role in model.networks}
    shipped = {role: network.runtime.run for role, network in model.networks.items()}
    theirs, ours = zip(*[(timed(eager), timed(shipped)) for _ in range(1 + repeats)][1:], strict=True)
    return statistics.median(theirs), statistics.median(ours)


def _eager(model: Model, role: Role, device: str) -> Callable[[Floats], object]:
    """The network in float32, from and to arrays in main memory, as a runtime is."""
    import torch
    from safetensors.torch import load_file

    from scoliotrain.networks import build_network
    from scoliotrain.preset import preset_of

    torch.set_num_threads(usable_cores())
    network = build_network(preset_of(model.folder).networks[role], len(model.manifest.levels))
    network.load_state_dict(load_file(model.folder / f"{role}.safetensors"))
    network.to(device).eval()

    def run(images: Floats) -> object:
        with torch.inference_mode():
            return [output.cpu().numpy() for output in network(torch.from_numpy(images).to(device)).values()]

    return run
