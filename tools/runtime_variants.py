"""The runtimes and precisions that a trial compares."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import onnx
from onnx import helper, numpy_helper

from scolio.arrays import Floats
from scolio.errors import ModelError
from scolio.runtime import Runtime, open_runtime
from scolio.runtime.cpu import CpuRuntime, usable_cores
from scolio.runtime.graphs import onnxruntime, session
from scolio.runtime.half import FLOAT, HALF, half_graph
from tools.onnx_int8 import quantise

Opener = Callable[[Path, Callable[[], Sequence[Floats]]], Runtime]
"""From a network's float32 graph, and a way to get real inputs of it."""


class OnnxRuntime:
    name = detail = "onnxruntime"

    def __init__(self, graph: Path | bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cores()
        # Threads that spin would take the cores from the next runtime in the trial.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = session(graph, options)
        self._names = [output.name for output in self._session.get_outputs()]

    def run(self, images: Floats) -> dict[str, Floats]:
        return dict(zip(self._names, self._session.run(None, {"image": images}), strict=True))


def in_half_precision(model: onnx.ModelProto) -> OnnxRuntime:
    """Runs an FP16 graph as a GPU's tensor cores do: a layer reads and writes half precision, and sums in float32.

    Given the graph as it is, ONNX Runtime would compute all of it in float32 and hide every rounding and overflow.
    So each half-precision tensor becomes a float32 one that is rounded through half precision.
    """
    graph = model.graph
    halves = {value.name for value in graph.value_info if value.type.tensor_type.elem_type == HALF}
    nodes = []
    for node in graph.node:
        nodes.append(node)
        for index, name in enumerate(list(node.output)):
            if name in halves:
                node.output[index] = f"{name}.exact"
                nodes.append(helper.make_node("Cast", [f"{name}.exact"], [f"{name}.rounded"], to=HALF))
                nodes.append(helper.make_node("Cast", [f"{name}.rounded"], [name], to=FLOAT))
                if node.op_type == "Cast":
                    node.attribute[0].i = FLOAT
    constants = [
        numpy_helper.from_array(numpy_helper.to_array(each).astype("f4"), each.name) if each.data_type == HALF else each
        for each in graph.initializer
    ]
    rounded = helper.make_graph(nodes, graph.name, graph.input, graph.output, constants)
    model = helper.make_model(rounded, opset_imports=model.opset_import, ir_version=model.ir_version)
    return OnnxRuntime(model.SerializeToString())


def _openvino_int8(graph: Path, _: object) -> Runtime:
    if (runtime := CpuRuntime(graph)).precision != "INT8":
        raise ModelError(f"{graph} does not compute in INT8 here; it needs x86 and `scolionode quantise`")
    return runtime


def _onnxruntime_int8(graph: Path, inputs: Callable[[], Sequence[Floats]]) -> Runtime:
    with tempfile.TemporaryDirectory() as folder:
        quantise(graph, inputs(), quantised := Path(folder, graph.name))
        return OnnxRuntime(quantised)


CONTROL = "fp32-cut"
"""Shows how far angles move for a reason that has nothing to do with precision."""

VARIANTS: dict[str, tuple[str, Opener]] = {
    "fp32": ("OpenVINO, float32", lambda graph, _: CpuRuntime(graph, exact=True)),
    CONTROL: ("OpenVINO, float32, the film's last row cut off", lambda graph, _: CpuRuntime(graph, exact=True)),
    "cpu": ("OpenVINO, as a node runs this model here", lambda graph, _: CpuRuntime(graph)),
    "int8": ("OpenVINO, INT8", _openvino_int8),
    "onnxruntime": ("ONNX Runtime, float32", lambda graph, _: OnnxRuntime(graph)),
    "onnxruntime-int8": ("ONNX Runtime, INT8", _onnxruntime_int8),
    "fp16": ("The FP16 graph, rounded as on a GPU", lambda graph, _: in_half_precision(half_graph(graph))),
    "tensorrt": ("TensorRT, FP16", lambda graph, _: open_runtime(graph, "tensorrt")),
}
