"""Runtimes. Each maps one array to named arrays, and knows nothing else."""

from pathlib import Path
from typing import Literal, Protocol

from scolio.arrays import Floats
from scolio.runtime.cpu import CpuRuntime

Choice = Literal["auto", "tensorrt", "cpu"]


class Runtime(Protocol):
    name: str

    def run(self, images: Floats) -> dict[str, Floats]:
        """Outputs by name for float32 (batch, 1, rows, columns) images of exactly the graph's shape."""


def open_runtime(graph: Path, choice: Choice = "auto", threads: int | None = None) -> Runtime:
    """Load an ONNX graph. `threads` limits the CPU cores used. Raises `ModelError`."""
    return CpuRuntime(graph, threads)
