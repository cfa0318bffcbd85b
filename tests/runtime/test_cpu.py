import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from scolio.errors import ModelError
from scolio.image.reading import read
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.report.model import Model
from scolio.report.network_inputs import inputs_of
from scolio.runtime.cpu import CpuRuntime
from tests.films import dx
from tests.runtime.graphs import images, write_graph


@pytest.mark.parametrize("role", Manifest.load(SHIPPED).graphs)
def test_this_cpus_precision_stays_near_float32_on_a_film(role):
    graph, batch = SHIPPED / f"{role}.onnx", inputs_of(Model(), [read(dx())])[role][-1]
    found, exact = (CpuRuntime(graph, exact=exact).run(batch) for exact in (False, True))
    for name, expected in exact.items():
        # A close-up is turned level, so its angles are near zero and their limit is in degrees.
        limit = 0.15 if name == "angle" else 0.03 * max(np.sqrt(np.mean(expected**2)), 1)
        assert np.sqrt(np.mean((found[name] - expected) ** 2)) < limit, name


def test_each_thread_gets_its_own_films_outputs(tmp_path):
    runtime = CpuRuntime(write_graph(tmp_path / "graph.onnx"))
    alone = [runtime.run(images(seed))["heat"].copy() for seed in range(100)]
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(lambda seed: runtime.run(images(seed))["heat"], range(100))), alone)


@pytest.mark.parametrize("damage", ["no graph", "no weights", "graph cut short", "weights cut short"])
def test_a_damaged_model_folder(damage, tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    path = folder / ("spine.onnx" if "graph" in damage else "spine.safetensors")
    path.unlink() if damage.startswith("no") else os.truncate(path, 5000)
    with pytest.raises(ModelError, match=r"^[^\n]*spine.onnx cannot be loaded[^\n]*$"):
        CpuRuntime(folder / "spine.onnx")


WATCHED = """
import json, sys
events = set()
sys.addaudithook(lambda event, _: event.startswith(("socket.", "urllib.", "os.fork")) and events.add(event))
from pathlib import Path
from scolio.runtime.cpu import CpuRuntime
CpuRuntime(Path(sys.argv[1]))
print(json.dumps([*events, *(name for name in sys.modules if "telemetry" in name or ".ovc" in name)]))
"""


def test_loading_the_runtime_loads_no_telemetry_and_leaves_no_trace(tmp_path):
    (home := tmp_path / "home").mkdir()
    command = [sys.executable, "-c", WATCHED, write_graph(tmp_path / "graph.onnx")]
    printed = subprocess.run(command, capture_output=True, check=True, env={"HOME": str(home)}).stdout
    assert json.loads(printed) == [] and not any(home.iterdir())


def test_a_signal_is_handled_after_another_thread_dropped_the_last_model():
    script = f"""
import signal, threading
from pathlib import Path
from scolio.runtime.cpu import CpuRuntime

held = [CpuRuntime(Path({str(SHIPPED / "vertebra.onnx")!r}))]
thread = threading.Thread(target=held.clear)
thread.start()
thread.join()
signal.signal(signal.SIGTERM, lambda *_: print("handled"))
signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "handled\n"
