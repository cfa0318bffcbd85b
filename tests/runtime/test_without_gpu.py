"""NVIDIA's real libraries, as far as they go with no GPU."""

import os
import subprocess
import sys
from importlib.util import find_spec

import onnx
import pytest

from scolio.errors import ModelError
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.runtime.tensorrt import TensorRt
from tests.needs import require
from tests.runtime.graphs import write_graph


@pytest.fixture(scope="module")
def library():
    require(find_spec("tensorrt_rtx"), "the package tensorrt-rtx")
    import tensorrt_rtx

    return TensorRt(tensorrt_rtx)


@pytest.mark.parametrize("role", Manifest.load(SHIPPED).graphs)
def test_nvidias_builder_makes_an_engine_of_each_shipped_graph(role, library):
    plan = library.build(SHIPPED / f"{role}.onnx")
    assert len(plan) > (SHIPPED / f"{role}.safetensors").stat().st_size / 2


def test_a_graph_that_tensorrt_cannot_parse(library, tmp_path):
    model = onnx.load(path := write_graph(tmp_path / "graph.onnx"))
    model.graph.node.append(onnx.helper.make_node("Det", ["heat"], ["determinant"], "unsupported"))
    model.graph.output.append(onnx.helper.make_tensor_value_info("determinant", onnx.TensorProto.FLOAT, [2, 3]))
    onnx.save(model, path)
    with pytest.raises(ModelError, match="cannot parse"):
        library.build(path)


def without_gpu(*arguments):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=environment)


@pytest.mark.parametrize("arguments", ["measure film.dcm --runtime tensorrt", "build-engine"])
def test_tensorrt_fails_at_the_start_with_the_cure(arguments):
    result = without_gpu("-m", "scolionode", *arguments.split())
    assert result.returncode and not result.stdout and "Traceback" not in result.stderr
    assert "use the runtime cpu" in result.stderr or "nvidia-smi" in result.stderr


def test_auto_says_once_why_it_takes_the_cpu_and_needs_neither_pytorch_nor_onnx():
    program = """
import logging, sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "onnxruntime", "cuda", "tensorrt", "tensorrt_rtx"]))
logging.basicConfig(level="INFO")
from scolio.report.model import Model
print(Model().runtime)
"""
    result = without_gpu("-c", program)
    assert result.stdout == "cpu\n" and result.stderr.count("Running on the CPU") == 1
    assert "scolionode[tensorrt]" in result.stderr
