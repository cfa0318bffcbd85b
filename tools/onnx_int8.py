"""ONNX Runtime's own INT8 form of a network, for the trial of runtimes."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnx

from scolio.arrays import Floats
from scolio.runtime.graphs import folded, heads


def quantise(graph: Path, batches: Sequence[Floats], target: Path) -> None:
    """`batches` are real inputs, which set the range of each layer.

    Only the convolutional trunk is quantised. It takes nearly all the time; attention and the heads stay float32.
    """
    # Imported after `graphs`, which switches ONNX Runtime's telemetry off.
    from onnxruntime import quantization

    class Batches(quantization.CalibrationDataReader):
        remaining = iter(batches)

        def get_next(self) -> dict[str, Floats] | None:
            return next(({"image": batch} for batch in self.remaining), None)

    model = folded(graph)
    onnx.helper.set_model_props(model, {"onnx.quant.pre_process": "onnxruntime.quant"})
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, source := f"{folder}/folded.onnx")
        quantization.quantize_static(
            source,
            target,
            Batches(),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            op_types_to_quantize=["Conv", "Relu", "Add", "MaxPool", "Resize"],
            nodes_to_quantize=_trunk(model.graph),
            extra_options={"CalibMovingAverage": True},
        )


def _trunk(graph: onnx.GraphProto) -> list[str]:
    """The convolutions, and the layers that only join their outputs."""
    kept = heads(graph)
    names: list[str] = []
    quantised: set[str] = set()
    for node in graph.node:
        inputs = node.input if node.op_type == "Add" else node.input[:1]
        joins = node.op_type in ("Relu", "Add", "MaxPool", "Resize") and quantised.issuperset(inputs)
        if node.name not in kept and (node.op_type == "Conv" or joins):
            names.append(node.name)
            quantised.update(node.output)
    return names
