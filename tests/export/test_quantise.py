"""Making the INT8 form of a network and of a model folder."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser
from scipy.ndimage import gaussian_filter

from scolio.report.model import Model
from scolio.runtime import int8
from scolio.runtime.cpu import CpuRuntime
from scoliotrain.export import int8 as folder
from scoliotrain.export.int8_ranges import observe
from scoliotrain.export.int8_rounding import PAIR_LIMIT, rounded, suits
from tests.data.labelled import fails, succeeds, write_folder, write_preset

pytestmark = pytest.mark.skipif(not int8.SUPPORTED, reason="needs an x86 processor")


def write_graph(path, first, second):
    """Two convolutions with batch norm, and a head that passes their output on."""
    model = parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17]>
        tiny (float[2,1,32,32] image) => (float[2,16,32,32] heat) {
            [first] a = Conv<pads=[1,1,1,1]>(image, w1)
            b = BatchNormalization(a, ones, zeros, zeros, ones)
            c = Relu(b)
            [second] d = Conv<pads=[1,1,1,1]>(c, w2)
            e = BatchNormalization(d, ones, zeros, zeros, ones)
            [head] heat = Conv(e, w3)
        }"""
    )
    constants = {"w1": first, "w2": second, "w3": np.eye(16)[..., None, None], "ones": np.ones(16)}
    constants["zeros"] = np.zeros(16)
    model.graph.initializer.extend(numpy_helper.from_array(v.astype("f4"), name) for name, v in constants.items())
    onnx.save(model, path)
    return path


def smooth_images(seed):
    return gaussian_filter(np.random.default_rng(seed).normal(size=(2, 1, 32, 32)), 2, axes=(2, 3)).astype("f4")


def error(graph, layer, images):
    """Of the graph with this form of its second convolution, as a share of the output."""
    int8.save(graph, {"second": layer})
    found, exact = (CpuRuntime(graph, exact=exact).run(images)["heat"] for exact in (False, True))
    return np.linalg.norm(found - exact) / np.linalg.norm(exact)


def test_the_chosen_integers_are_closer_than_the_nearest_ones(tmp_path):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(16, 1, 3, 3)), rng.normal(size=(16, 16, 3, 3))
    first[3] = second[5] = 0
    graph = write_graph(tmp_path / "graph.onnx", first, second)
    observed = observe(graph, [smooth_images(seed) for seed in range(1, 9)])
    assert {name: suits(each) for name, each in observed.items()} == {"first": False, "second": True}
    layer = rounded(observed["second"])
    nearest = error(graph, replace(layer, nudges=0 * layer.nudges), smooth_images(0))
    assert 0 < error(graph, layer, smooth_images(0)) < min(0.02, 0.9 * nearest)
    integers = layer.integers(observed["second"].weights).astype(int)
    assert np.abs(integers[:, ::2] + integers[:, 1::2]).max() <= PAIR_LIMIT


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_inputs_on_the_largest_weights_do_not_saturate(sign, tmp_path):
    graph = write_graph(tmp_path / "graph.onnx", np.ones((16, 1, 3, 3)), np.full((16, 16, 3, 3), sign))
    white = np.ones((2, 1, 32, 32), "f4")
    assert error(graph, rounded(observe(graph, [white])["second"]), white) < 0.01


def test_a_run_ends_with_int8_from_its_training_films_if_that_keeps_the_angles(tmp_path, monkeypatch):
    def files():
        return [path.read_bytes() for path in out.glob("*.npz")]

    data, out = tmp_path / "data", tmp_path / "model"
    train = ["train", "--data", data, "--preset", write_preset(tmp_path / "tiny.yaml"), "--out", out]
    quantise = ["quantise", "--data", data, "--model", out]
    write_folder(data)
    monkeypatch.setattr(folder, "FEWEST_FILMS", 2)
    # A network that has learnt nothing gives any angle.
    monkeypatch.setattr(folder, "TOLERANCE", 360)
    succeeds(*train)
    assert Model(out, "cpu").networks["spine"].runtime.precision == "INT8"
    trained = files()
    write_folder(data, ("train", "train", "val", "test"))
    assert "Wrote the INT8 files" in succeeds(*quantise).stdout and files() == trained

    monkeypatch.setattr(folder, "FEWEST_FILMS", 3)
    assert "needs 3 training films, and there are 2" in fails(*quantise) and files() == trained
    assert "computes in floating point" in succeeds(*train, "--steps", 3).stderr and not files()

    monkeypatch.setattr(folder, "FEWEST_FILMS", 2)
    monkeypatch.setattr(folder, "TOLERANCE", -1)
    assert "would move endplate angles" in fails(*quantise) and not files()
