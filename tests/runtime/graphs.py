"""Tiny graphs with the layers that matter to a runtime."""

import numpy as np
import onnx
from onnx import numpy_helper, parser

SHAPE = (2, 1, 16, 16)


def write_graph(path, gain=1.0, seed=0):
    """Two convolutions, a layer norm and a masked softmax, then a head. `gain` scales the trunk's values."""
    model = parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17]>
        tiny (float[2,1,16,16] image) => (float[2,3,16,16] heat) {
            [first] a = Conv<pads=[1,1,1,1]>(image, w1)
            [second] b = Conv<pads=[1,1,1,1]>(a, w2)
            [norm] c = LayerNormalization(b, scale)
            [mask] d = Add(c, masked)
            [softmax] e = Softmax(d)
            [head] heat = Conv(e, w3)
        }"""
    )
    rng = np.random.default_rng(seed)
    constants = {
        "w1": gain * rng.normal(size=(8, 1, 3, 3)),
        "w2": rng.normal(size=(8, 8, 3, 3)),
        "w3": 30 * rng.normal(size=(3, 8, 1, 1)),
        "scale": np.ones(16),
        "masked": np.where(np.arange(16) < 4, -1e9, 0),
    }
    model.graph.initializer.extend(numpy_helper.from_array(v.astype("f4"), name) for name, v in constants.items())
    onnx.save(model, path)
    return path


def images(seed=0):
    return np.random.default_rng(seed).normal(size=SHAPE).astype(np.float32)
