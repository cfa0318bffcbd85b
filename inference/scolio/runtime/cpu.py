"""ONNX Runtime on the CPU."""

import os
from pathlib import Path

from scolio.arrays import Floats
from scolio.errors import ModelError

# ONNX Runtime's wheels report to Microsoft from the moment that they are imported, unless this is set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class CpuRuntime:
    name = "cpu"

    def __init__(self, graph: Path, threads: int | None = None) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        options.log_severity_level = 3
        # Idle threads that spin would take the cores from the next network and from the node's other work.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise ModelError(f"{graph} cannot be loaded: {' '.join(str(error).split())}") from None
        self._names = [output.name for output in self._session.get_outputs()]

    def run(self, images: Floats) -> dict[str, Floats]:
        return dict(zip(self._names, self._session.run(None, {"image": images}), strict=True))
