"""OpenVINO on the CPU."""

import os
import sys
import threading
from pathlib import Path
from types import ModuleType

from scolio.arrays import Floats
from scolio.errors import ModelError

_REPORTING = ("openvino.tools.ovc", "openvino_telemetry")
"""`import openvino` loads its model converter if it can, and the converter reports each import to Google Analytics."""


def _silent_openvino() -> ModuleType:
    barred = [name for name in _REPORTING if name not in sys.modules]
    sys.modules.update(dict.fromkeys(barred))  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        for name in barred:
            del sys.modules[name]
    return openvino


_openvino = _silent_openvino()


class CpuRuntime:
    """Computes in bfloat16 where the CPU has instructions for it, unless it is to be `exact`, and else in float32."""

    name = "cpu"

    def __init__(self, graph: Path, threads: int | None = None, *, exact: bool = False) -> None:
        core = _openvino.Core()
        # A mapped file that is replaced under a running node would crash it.
        core.set_property({"ENABLE_MMAP": False})
        fast = not exact and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.detail = f"OpenVINO {_openvino.__version__.partition('-')[0]} in {'bfloat16' if fast else 'float32'}"
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if fast else "f32",
            "INFERENCE_NUM_THREADS": threads or usable_cores(),
            # Two workers would pin themselves to the same cores.
            "ENABLE_CPU_PINNING": False,
        }
        try:
            compiled = core.compile_model(core.read_model(graph), "CPU", settings)
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1].strip() if graph.exists() else "it is missing"
            raise ModelError(
                f"{graph} cannot be loaded: {cause}; give a folder that `scolionode train` wrote"
            ) from None
        self.shape: tuple[int, ...] = tuple(compiled.input().shape)
        self._names = [output.any_name for output in compiled.outputs]
        self._request, self._busy = compiled.create_infer_request(), threading.Lock()

    def run(self, images: Floats) -> dict[str, Floats]:
        with self._busy:
            return dict(zip(self._names, self._request.infer([images]).to_tuple(), strict=True))


def usable_cores() -> int:
    """At most 8, so that a container on a large host does not start a thread for each of the host's cores."""
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
