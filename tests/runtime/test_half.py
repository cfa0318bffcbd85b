import numpy as np
import pytest

from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.runtime.cpu import CpuRuntime
from scolio.runtime.engines import TOLERANCE, deviation
from scolio.runtime.graphs import folded
from scolio.runtime.half import FLOAT, HALF, half_graph, retyped
from tests.runtime.graphs import images, write_graph
from tests.runtime.half_precision import in_half_precision


def types_by_layer(model):
    types = {value.name: value.type.tensor_type.elem_type for value in (*model.graph.value_info, *model.graph.output)}
    return [(node, types[node.output[0]]) for node in model.graph.node if node.op_type != "Cast"]


def test_only_the_trunk_is_in_half_precision(tmp_path):
    found = {node.name: kind for node, kind in types_by_layer(half_graph(write_graph(tmp_path / "graph.onnx")))}
    assert found == {"first": HALF, "second": HALF, "norm": FLOAT, "mask": FLOAT, "softmax": FLOAT, "head": FLOAT}


def test_the_cpu_really_rounds_and_overflows_as_half_precision_does(tmp_path):
    graph = write_graph(tmp_path / "graph.onnx")
    exact = CpuRuntime(graph, exact=True).run(images())["heat"]
    assert 1e-3 < np.abs(in_half_precision(half_graph(graph)).run(images())["heat"] - exact).max() < 0.2
    unrounded = in_half_precision(retyped(folded(graph), lambda node: FLOAT))
    assert np.abs(unrounded.run(images())["heat"] - exact).max() < 1e-3
    overflowing = half_graph(write_graph(graph, gain=5000))
    assert np.isfinite(CpuRuntime(graph, exact=True).run(images())["heat"]).all()
    assert not np.isfinite(in_half_precision(overflowing).run(images())["heat"]).all()


@pytest.mark.parametrize("role", Manifest.load(SHIPPED).graphs)
def test_a_shipped_graph_is_mostly_half_and_passes_the_check_of_a_new_engine(role):
    model = half_graph(graph := SHIPPED / f"{role}.onnx")
    convolutions = [kind for node, kind in types_by_layer(model) if node.op_type == "Conv"]
    assert convolutions.count(HALF) > 0.8 * len(convolutions)
    assert 0 < deviation(in_half_precision(model), CpuRuntime(graph, exact=True)) < TOLERANCE / 3
