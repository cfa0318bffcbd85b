"""Runtimes. Each maps one array to named arrays, and knows nothing else."""

import logging
from functools import cache
from pathlib import Path
from typing import Literal, Protocol

from scolio.arrays import Floats
from scolio.errors import ModelError

Choice = Literal["auto", "tensorrt", "cpu"]

_log = logging.getLogger(__name__)


class Runtime(Protocol):
    name: str
    detail: str
    """The library, and the precision or the GPU."""

    def run(self, images: Floats) -> dict[str, Floats]:
        """Outputs by name for float32 (batch, 1, rows, columns) images of exactly the graph's shape. Thread-safe."""


def open_runtime(graph: Path, choice: Choice = "auto", threads: int | None = None) -> Runtime:
    """Load an ONNX graph. `threads` limits the CPU cores used. Raises `ModelError`."""
    # Imported on use, so that a process that only names a runtime loads none.
    from scolio.runtime.cpu import CpuRuntime
    from scolio.runtime.engines import NoGpuError, open_engine

    if choice != "cpu":
        try:
            return open_engine(graph)[0]
        except ModelError as error:
            if choice == "tensorrt":
                raise
            _say_once(logging.INFO if isinstance(error, NoGpuError) else logging.WARNING, str(error))
    return CpuRuntime(graph, threads)


@cache
def _say_once(level: int, cause: str) -> None:
    _log.log(level, "Running on the CPU, not TensorRT: %s", cause)
