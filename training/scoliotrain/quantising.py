"""Gives a model folder the INT8 graphs that the CPU runtime prefers."""

from collections.abc import Sequence
from pathlib import Path

from scolio.arrays import Floats
from scolio.model import Model
from scolio.reading import read
from scolio.runtime.cpu import CpuRuntime
from scolio.runtime.int8 import quantise

_FILMS = 12


class _Recorder(CpuRuntime):
    def __init__(self, graph: Path) -> None:
        super().__init__(graph)
        self.batches: list[Floats] = []

    def run(self, images: Floats) -> dict[str, Floats]:
        self.batches.append(images)
        return super().run(images)


def quantise_model(folder: Path, films: Sequence[Path]) -> None:
    """Each layer's range is taken from what the networks see while they measure a spread of the training films."""
    model = Model(folder, "cpu")
    recorders = {role: _Recorder(folder / f"{role}.onnx") for role in model.networks}
    for role, recorder in recorders.items():
        model.networks[role].runtime = recorder
    for path in films[:: max(1, len(films) // _FILMS)]:
        pixels = read(path).pixels
        model.finder.refine(pixels, model.finder.locate(pixels))
    for role, recorder in recorders.items():
        quantise(folder / f"{role}.onnx", recorder.batches)
