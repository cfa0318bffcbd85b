"""OpenVINO on the CPU."""

import logging
import os
import threading
from functools import cache
from pathlib import Path
from typing import Any

from scolio.arrays import Floats
from scolio.errors import ModelError
from scolio.runtime import int8
from scolio.runtime.openvino_import import openvino

_log = logging.getLogger(__name__)


class CpuRuntime:
    """Computes in INT8 where the graph has a file for it, else in bfloat16 where the CPU has that, else in float32.

    An `exact` one always computes in float32.
    """

    name = "cpu"

    def __init__(self, graph: Path, threads: int | None = None, *, exact: bool = False) -> None:
        try:
            model, kind, self.precision = read_graph(graph), "f32", "float32"
            if not exact and (layers := _int8_layers(graph)):
                int8.rewrite(model, layers)
                self.precision = "INT8"
            elif not exact and "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
                kind, self.precision = "bf16", "bfloat16"
            network = compiled(model, kind, threads)
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1].strip() if graph.exists() else "it is missing"
            raise ModelError(
                f"{graph} cannot be loaded: {cause}; give a folder that `scolionode train` wrote"
            ) from None
        self.detail = f"OpenVINO {openvino.__version__.partition('-')[0]} in {self.precision}"
        self.shape: tuple[int, ...] = tuple(network.input().shape)
        self._names = [output.any_name for output in network.outputs]
        self._request, self._busy = network.create_infer_request(), threading.Lock()

    def run(self, images: Floats) -> dict[str, Floats]:
        with self._busy:
            return dict(zip(self._names, self._request.infer([images]).to_tuple(), strict=True))


@cache
def _core() -> Any:
    """Kept for good. The CPU plugin holds a thread's signal stack, so a signal after its unloading would crash."""
    core = openvino.Core()
    # A mapped file that is replaced under a running node would crash it.
    core.set_property({"ENABLE_MMAP": False})
    return core


def read_graph(graph: Path) -> Any:
    return _core().read_model(graph)


def compiled(model: Any, kind: str, threads: int | None = None) -> Any:
    """`kind` is the type of the layers that are not in integers: `f32` or `bf16`."""
    settings = {
        "INFERENCE_PRECISION_HINT": kind,
        "INFERENCE_NUM_THREADS": threads or usable_cores(),
        # Two workers would pin themselves to the same cores.
        "ENABLE_CPU_PINNING": False,
    }
    return _core().compile_model(model, "CPU", settings)


def _int8_layers(graph: Path) -> dict[str, int8.Layer]:
    try:
        return int8.load(graph) if int8.SUPPORTED else {}
    except ModelError as error:
        _log.warning("Not computing in INT8, since %s; run `scolionode quantise`", error)
        return {}


def usable_cores() -> int:
    """At most 8, so that a container on a large host does not start a thread for each of the host's cores."""
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
