"""Loading a graph in INT8."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.runtime import int8
from scolio.runtime.cpu import CpuRuntime

pytestmark = pytest.mark.skipif(not int8.SUPPORTED, reason="needs an x86 processor")


@pytest.mark.parametrize("role", Manifest.load(SHIPPED).graphs)
def test_the_shipped_model_computes_in_int8_unless_it_is_to_be_exact(role):
    """After a change of the shipped weights, run `scolionode quantise`."""
    assert CpuRuntime(SHIPPED / f"{role}.onnx").detail.endswith(" in INT8")
    assert CpuRuntime(SHIPPED / f"{role}.onnx", exact=True).detail.endswith(" in float32")


def test_the_shipped_folder_stays_small():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 25 * 10**6


def other_weights(path):
    weights = path.with_name("vertebra.safetensors")
    content = bytearray(weights.read_bytes())
    content[-2] ^= 1
    weights.write_bytes(content)


def overwritten(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(100))


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (other_weights, "belongs to other weights"),
        (lambda path: shutil.copy(path.with_name("spine.int8.npz"), path), "belongs to other weights"),
        (lambda path: np.savez(path, format_version=2), "another release"),
        (lambda path: os.truncate(path, 5000), "damaged"),
        (lambda path: os.truncate(path, 0), "damaged"),
        (lambda path: path.write_text("text"), "damaged"),
        (overwritten, "damaged"),
    ],
)
def test_a_file_that_does_not_fit_is_named_and_left_unused(spoil, said, tmp_path, caplog):
    graph = shutil.copytree(SHIPPED, tmp_path / "model") / "vertebra.onnx"
    spoil(int8.path_of(graph))
    spoilt = CpuRuntime(graph)
    int8.path_of(graph).unlink()
    without = CpuRuntime(graph)
    (message,) = caplog.messages
    assert said in message and "scolionode quantise" in message
    assert spoilt.precision == without.precision != "INT8"


def test_int8_needs_no_package_of_the_extras():
    code = """
import sys
sys.modules.update(dict.fromkeys(["onnx", "onnxruntime", "torch", "safetensors", "nncf", "scoliotrain"]))
from scolio.report.model import Model
print({network.runtime.precision for network in Model(runtime="cpu").networks.values()})
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "{'INT8'}\n"
