"""The runtimes and precisions that a trial compares. Each opens the float32 graph of one network."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
from onnx import helper, numpy_helper

from scolio.arrays import Floats
from scolio.errors import ModelError
from scolio.runtime import Runtime, open_runtime
from scolio.runtime.cpu import CpuRuntime, open_cpu, usable_cores
from scolio.runtime.files import SOURCE_KEY
from scolio.runtime.half import FLOAT, HALF, half_graph


def in_half_precision(model: onnx.ModelProto) -> CpuRuntime:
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
    return CpuRuntime(model.SerializeToString())


class OpenVino:
    name = "openvino"

    def __init__(self, graph: Path, precision: str) -> None:
        # Importing OpenVINO reports to Google Analytics through this package, which it installs.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        try:
            import openvino
        except ImportError:
            raise ModelError("install OpenVINO with `pip install --no-deps openvino`") from None
        settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": usable_cores()}
        self._request = openvino.Core().compile_model(graph, "CPU", settings).create_infer_request()

    def run(self, images: Floats) -> dict[str, Floats]:
        return {output.any_name: values for output, values in self._request.infer([images]).items()}


def _int8(graph: Path) -> Runtime:
    if SOURCE_KEY not in (runtime := open_cpu(graph)).metadata:
        raise ModelError(f"{graph} has no INT8 form")
    return runtime


VARIANTS: dict[str, tuple[str, Callable[[Path], Runtime]]] = {
    "fp32": ("ONNX Runtime, FP32", CpuRuntime),
    "int8": ("ONNX Runtime, INT8", _int8),
    "fp16": ("The FP16 graph, rounded as on a GPU", lambda graph: in_half_precision(half_graph(graph))),
    "openvino": ("OpenVINO, FP32", partial(OpenVino, precision="f32")),
    "openvino-bf16": ("OpenVINO, bfloat16", partial(OpenVino, precision="bf16")),
    "tensorrt": ("TensorRT, FP16", partial(open_runtime, choice="tensorrt")),
}
