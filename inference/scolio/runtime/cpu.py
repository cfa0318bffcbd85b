"""ONNX Runtime on the CPU."""

import logging
import os
from pathlib import Path

from scolio.arrays import Floats
from scolio.errors import ModelError
from scolio.runtime.files import SOURCE_KEY, digest, int8_path

# ONNX Runtime's wheels report to Microsoft from the moment that they are imported, unless this is set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_log = logging.getLogger(__name__)


class CpuRuntime:
    """Runs exactly the graph that it is given, as a file or serialised."""

    name = "cpu"

    def __init__(self, graph: Path | bytes, threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or usable_cores()
        # Idle threads that spin would take the cores from the next network and from the node's other work.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        # Without VNNI, the fastest INT8 instructions saturate, and an angle would depend on the CPU.
        options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = session(graph, options)
        self._names = [output.name for output in self._session.get_outputs()]
        self.shape: tuple[int, ...] = tuple(self._session.get_inputs()[0].shape)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, images: Floats) -> dict[str, Floats]:
        return dict(zip(self._names, self._session.run(None, {"image": images}), strict=True))


def open_cpu(graph: Path, threads: int | None = None) -> CpuRuntime:
    """The network's INT8 form where the folder has one, and otherwise the graph itself."""
    if (quantised := int8_path(graph)).exists():
        runtime = CpuRuntime(quantised, threads)
        if runtime.metadata.get(SOURCE_KEY) == digest(graph):
            return runtime
        _log.warning("%s was made from other weights and is ignored", quantised)
    return CpuRuntime(graph, threads)


def session(graph: Path | bytes, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no other base
        name = graph if isinstance(graph, Path) else "the graph"
        raise ModelError(f"{name} cannot be loaded: {' '.join(str(error).split())}") from None


def usable_cores() -> int:
    """At most 8, past which these small networks gain little. Left to itself, ONNX Runtime pins a thread to every
    core of the host, also in a container that may use two."""
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
