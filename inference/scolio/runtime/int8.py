"""`ROLE.int8.npz`: what turns a graph's convolutions into 8-bit ones as it is loaded. It holds no weights."""

import platform
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from scolio.arrays import Floats
from scolio.errors import ModelError
from scolio.runtime.digest import digest
from scolio.runtime.openvino_import import openvino

Bytes = NDArray[np.int8]

SUPPORTED = platform.machine() in ("x86_64", "AMD64")
"""The integers are chosen for, and checked on, x86's kernels alone."""
TOP = 255
"""A convolution reads integers from 0 to this."""
_FORMAT = 1


@dataclass(frozen=True, eq=False)
class Layer:
    """One convolution in integers."""

    steps: Floats
    """(inputs,) float32: what 1 stands for in each input channel."""
    scales: Floats
    """(outputs,) float32: what 1 stands for in each output channel's sum."""
    nudges: Bytes
    """(outputs, inputs, rows, columns): each integer weight less the nearest one, modulo 256. Most are 0."""

    def integers(self, weights: Floats) -> Bytes:
        return np.rint(in_steps(weights, self.steps, self.scales)).astype(np.int8) + self.nudges


def in_steps(weights: Floats, steps: Floats, scales: Floats) -> Floats:
    """The weights that act on a layer's integer inputs, before rounding. Every machine gets the same bits."""
    return weights * steps[:, None, None] / scales[:, None, None, None]


def path_of(graph: Path) -> Path:
    return graph.with_suffix(".int8.npz")


def save(graph: Path, layers: Mapping[str, Layer]) -> None:
    arrays = {f"{name}:{key}": value for name, layer in layers.items() for key, value in vars(layer).items()}
    np.savez_compressed(path_of(graph), format_version=_FORMAT, digest=digest(graph), layers=list(layers), **arrays)


def load(graph: Path) -> dict[str, Layer]:
    """By the convolution's name; empty if the graph has no such file. Raises `ModelError` if it cannot be used."""
    path = path_of(graph)
    try:
        with path.open("rb") as file, np.load(file) as stored:
            if stored["format_version"] != _FORMAT:
                raise ModelError(f"{path} was written by another release")
            if stored["digest"] != digest(graph):
                raise ModelError(f"{path} belongs to other weights")
            return {
                name: Layer(*(stored[f"{name}:{field.name}"] for field in fields(Layer)))
                for name in stored["layers"].tolist()
            }
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}") from None
    except (BadZipFile, EOFError, KeyError, RuntimeError, ValueError, zlib.error):
        raise ModelError(f"{path} is damaged") from None


def trunk(model: Any) -> dict[str, Any]:
    """An OpenVINO model's convolutions by name, but for the heads, which no batch norm follows."""
    norms = (node for node in model.get_ordered_ops() if node.get_type_name() == "BatchNormInference")
    nodes = (norm.input_value(0).get_node() for norm in norms)
    return {node.get_friendly_name(): node for node in nodes if node.get_type_name() == "Convolution"}


def weights_of(convolution: Any) -> Floats:
    """(outputs, inputs, rows, columns) in float32."""
    node = convolution.input_value(1).get_node()
    constant = node.input_value(0).get_node() if node.get_type_name() == "Convert" else node
    return np.array(constant.get_data(), np.float32)


def rewrite(model: Any, layers: Mapping[str, Layer]) -> None:
    """Give these convolutions integer inputs and weights. Their outputs, and so the shortcuts, stay float32."""
    ops, convolutions, rounded = openvino.opset13, trunk(model), {}
    for name, layer in layers.items():
        convolution, tops = convolutions[name], TOP * layer.steps[None, :, None, None]
        source = convolution.input_value(0)
        if source not in rounded:
            rounded[source] = ops.fake_quantize(source, 0 * tops, tops, np.float32(0), np.float32(TOP), TOP + 1)
        integers = ops.convert(ops.constant(layer.integers(weights_of(convolution))), "f32")
        convolution.input(0).replace_source_output(rounded[source].output(0))
        convolution.input(1).replace_source_output(ops.multiply(integers, layer.scales[:, None, None, None]).output(0))
