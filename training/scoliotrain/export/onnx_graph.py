"""Writes a trained network as a static ONNX graph and its weights.

The weights are stored once, in half precision: the graph reads them from the same safetensors file that
fine-tuning loads.
"""

import io
import json
import warnings
from pathlib import Path

import onnx
import torch
from onnx import TensorProto, helper
from safetensors.torch import save
from torch import Tensor, nn

from scolio.landmarks.manifest import Graph
from scolio.runtime import int8


class _Named(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(image).values())


def export_network(network: nn.Module, graph: Graph, path: Path) -> None:
    """Write `path`, an ONNX file, and the safetensors file beside it. An earlier network's INT8 file goes."""
    network = network.cpu().eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    weights = path.with_suffix(".safetensors")
    int8.path_of(path).unlink(missing_ok=True)
    # safetensors' own writer leaves a file that only its owner can read, and the node runs as another user.
    weights.write_bytes(save({name: _stored(value) for name, value in network.state_dict().items()}))
    image = torch.zeros(graph.batch, 1, *graph.size)
    traced = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        # Without folding, the graph's parameters keep their names; a runtime folds them when it loads.
        torch.onnx.export(
            _Named(network).eval(),
            (image,),
            traced,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=list(network(image[:1])),
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    _point_at(model, weights)
    for node in model.graph.node:
        node.doc_string = ""
    path.write_bytes(model.SerializeToString())


def _stored(value: Tensor) -> Tensor:
    """Small tensors stay float32: a variance can fall outside half precision's range."""
    return value.half().contiguous() if value.ndim > 1 else value


def _point_at(model: onnx.ModelProto, weights: Path) -> None:
    """Replace each half-precision parameter in the graph by its place in the safetensors file, and a cast."""
    with weights.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        index = json.loads(file.read(length))
    casts = []
    for tensor in model.graph.initializer:
        entry = index.get(tensor.name.removeprefix("network."))
        if entry is None or entry["dtype"] != "F16":
            continue
        start, end = entry["data_offsets"]
        casts.append(helper.make_node("Cast", [f"{tensor.name}.half"], [tensor.name], to=TensorProto.FLOAT))
        tensor.name += ".half"
        tensor.data_type, tensor.data_location = TensorProto.FLOAT16, TensorProto.EXTERNAL
        tensor.ClearField("raw_data")
        for key, value in {"location": weights.name, "offset": 8 + length + start, "length": end - start}.items():
            tensor.external_data.add(key=key, value=str(value))
    nodes = [*casts, *model.graph.node]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
