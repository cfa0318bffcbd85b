"""The FP16 form of a graph. TensorRT 11 computes in whatever types a graph states, so the graph must state them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from scolio.runtime.graphs import folded, heads

FLOAT, HALF = TensorProto.FLOAT, TensorProto.FLOAT16

_OVERFLOWING = {
    *("LayerNormalization", "InstanceNormalization", "BatchNormalization", "Softmax", "Exp", "Pow", "Sqrt"),
    *("ReduceSum", "ReduceMean", "GlobalAveragePool"),
}
"""These square, exponentiate or add up many values."""


def half_graph(graph: Path) -> onnx.ModelProto:
    """Half precision but for the input, the heads, layers that can overflow, and those with a constant that would."""
    model = folded(graph)
    largest = np.finfo(np.float16).max
    constants = model.graph.initializer
    huge = {each.name for each in constants if np.abs(numpy_helper.to_array(each)).max(initial=0) > largest}
    kept = heads(model.graph)

    def precision(node: onnx.NodeProto) -> int:
        safe = node.op_type not in _OVERFLOWING and node.name not in kept and huge.isdisjoint(node.input)
        return HALF if safe else FLOAT

    return retyped(model, precision)


def retyped(model: onnx.ModelProto, precision: Callable[[onnx.NodeProto], int]) -> onnx.ModelProto:
    """Rewrite a float32 graph in place so that each node computes in its `precision`, with casts in between."""
    graph = model.graph
    constants = {each.name: each for each in graph.initializer}
    floats = {each.name for each in (*graph.input, *graph.value_info, *graph.output) if _is_float(each)}
    floats |= {name for name, each in constants.items() if each.data_type == FLOAT}
    types: dict[str, int] = dict.fromkeys(floats, FLOAT)
    outputs = {each.name for each in graph.output}
    nodes: list[onnx.NodeProto] = []

    def as_type(name: str, wanted: int) -> str:
        if types.get(name, wanted) == wanted:
            return name
        cast = f"{name}.as{16 if wanted == HALF else 32}"
        if cast not in types and name in constants:
            constants[cast] = numpy_helper.from_array(numpy_helper.to_array(constants[name]).astype(np.float16), cast)
        elif cast not in types:
            nodes.append(helper.make_node("Cast", [name], [cast], cast, to=wanted))
        types[cast] = wanted
        return cast

    for node in graph.node:
        fixed = node.op_type == "Cast" or not outputs.isdisjoint(node.output)
        wanted = FLOAT if fixed else precision(node)
        # Resize takes its scales as float32 whatever the image is.
        for index, name in enumerate(node.input[:1] if node.op_type == "Resize" else list(node.input)):
            node.input[index] = as_type(name, wanted)
        types.update({name: wanted for name in node.output if name in floats})
        nodes.append(node)
    used = {name for node in nodes for name in node.input}
    kept = [each for name, each in constants.items() if name in used]
    rewritten = helper.make_graph(nodes, graph.name, graph.input, graph.output, kept)
    return onnx.shape_inference.infer_shapes(
        helper.make_model(rewritten, opset_imports=model.opset_import, ir_version=model.ir_version),
        check_type=True,
        strict_mode=True,
    )


def _is_float(value: onnx.ValueInfoProto) -> bool:
    return bool(value.type.tensor_type.elem_type == FLOAT)
