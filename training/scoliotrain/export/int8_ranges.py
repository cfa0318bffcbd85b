"""What each convolution of a network reads from real films."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg.blas import ssyrk

from scolio.arrays import Floats
from scolio.runtime import int8
from scolio.runtime.cpu import compiled, read_graph
from scolio.runtime.openvino_import import openvino

_PATCHES = 20_000
"""For each convolution: several times the weights of its widest filter."""


class Observed:
    """One convolution's weights, and the statistics of its input."""

    def __init__(self, weights: Floats) -> None:
        self.weights = weights
        self.signed = False
        self.tops: Floats = np.zeros(weights.shape[1], np.float32)
        """(inputs,) each channel's largest value."""
        self._upper = np.zeros((weights[0].size,) * 2, np.float32, order="F")

    @property
    def products(self) -> Floats:
        """(weights of a filter,) * 2: over the patches that a filter met, the sum of each two values' product."""
        return self._upper + np.triu(self._upper, 1).T

    def add(self, features: Floats, count: int, rng: np.random.Generator) -> None:
        """Take in (batch, inputs, rows, columns) features, and `count` of their patches."""
        self.signed |= bool(features.min() < 0)
        if self.signed:
            return
        self.tops = np.maximum(self.tops, features.max(axis=(0, 2, 3)))
        kernel = self.weights.shape[2:]
        padded = np.pad(features, [(side // 2,) * 2 for side in (0, 0, *kernel)])
        image, row, column = (rng.integers(features.shape[axis], size=count) for axis in (0, 2, 3))
        patches = sliding_window_view(padded, kernel, (2, 3))[image, :, row, column].reshape(count, -1)
        self._upper = ssyrk(1.0, patches.T, beta=1.0, c=self._upper, overwrite_c=True)


def observe(graph: Path, batches: Sequence[Floats]) -> dict[str, Observed]:
    """The trunk's convolutions by name, from a float32 run on these inputs."""
    model = read_graph(graph)
    trunk = int8.trunk(model)
    inputs = [openvino.opset13.result(convolution.input_value(0)) for convolution in trunk.values()]
    request = compiled(openvino.Model(inputs, model.get_parameters()), "f32").create_infer_request()
    observed = {name: Observed(int8.weights_of(convolution)) for name, convolution in trunk.items()}
    rng = np.random.default_rng(0)
    for batch in batches:
        request.infer([batch], share_outputs=True)
        for index, each in enumerate(observed.values()):
            each.add(request.get_output_tensor(index).data, max(1, _PATCHES // len(batches)), rng)
    return observed
