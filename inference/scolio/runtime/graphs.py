"""Prepares a graph for a change of precision. Needs the packages of the `tensorrt` extra."""

import os
import tempfile
from pathlib import Path

import onnx

# ONNX Runtime's wheels report to Microsoft from the moment that they are imported, unless this is set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

WEIGHTED = {"Conv", "ConvTranspose", "Gemm", "MatMul"}


def session(graph: Path | bytes, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def folded(graph: Path) -> onnx.ModelProto:
    """The graph with its weights inside, constants computed and batch norm folded, in standard operators alone."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = f"{folder}/folded.onnx"
        session(graph, options)
        model = onnx.load(options.optimized_model_filepath)
    standard = [opset for opset in model.opset_import if not opset.domain]
    del model.opset_import[:], model.graph.value_info[:]
    model.opset_import.extend(standard)
    return onnx.shape_inference.infer_shapes(model)


def heads(graph: onnx.GraphProto) -> set[str]:
    """The names of the last weighted layers and of all that follows them: they compute positions and angles."""
    names: set[str] = set()
    inner: set[str] = set()
    for node in reversed(graph.node):
        feeds_weights = not inner.isdisjoint(node.output)
        if feeds_weights or node.op_type in WEIGHTED:
            inner.update(node.input)
        if not feeds_weights:
            names.add(node.name)
    return names
