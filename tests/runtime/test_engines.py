"""The choice of runtime, the check against the CPU and the cache, on a simulated GPU."""

import gc
import logging
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from scolio import runtime
from scolio.errors import ModelError
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.runtime import engines, open_runtime
from scolio.runtime.cpu import CpuRuntime
from scolio.runtime.cuda import Gpu
from scolionode.cli import main
from tests.runtime.graphs import images, write_graph

bindings = pytest.importorskip("cuda.bindings.driver", reason="NVIDIA's libraries are for Linux")
from tests.runtime.simulated import Driver, Library  # noqa: E402


@pytest.fixture
def site(tmp_path, monkeypatch):
    gpu = Driver()
    library = Library(gpu)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(engines, "find_gpu", lambda: Gpu(gpu))
    monkeypatch.setattr(engines, "find_library", lambda: library)
    runtime._say_once.cache_clear()
    graph = write_graph(tmp_path / "spine.onnx")
    return SimpleNamespace(gpu=gpu, library=library, graph=graph, cache=tmp_path / "cache" / "scolionode")


def test_each_thread_gets_its_own_films_outputs(site):
    engine, exact = open_runtime(site.graph, "auto"), CpuRuntime(site.graph, exact=True)
    with ThreadPoolExecutor(4) as threads:
        outputs = list(threads.map(lambda seed: engine.run(images(seed)), range(40)))
    assert engine.name == "tensorrt" and "cuGraphLaunch" in site.gpu.calls
    for seed, found in enumerate(outputs):
        assert np.allclose(found["heat"], exact.run(images(seed))["heat"], atol=0.2)


def test_cpu_leaves_the_gpu_alone(site):
    assert open_runtime(site.graph, "cpu").name == "cpu" and not site.gpu.calls


def test_an_engine_is_built_once_for_each_model_version_and_gpu(site):
    def builds():
        open_runtime(site.graph, "tensorrt")
        return site.library.builds

    assert (builds(), builds()) == (1, 1)
    site.gpu.name = "Another GPU"
    assert builds() == 2
    site.library.version = "tensorrt 12"
    assert builds() == 3
    write_graph(site.graph, seed=1)
    assert builds() == 4
    site.graph.with_suffix(".safetensors").write_bytes(b"other weights")
    assert (builds(), builds()) == (5, 5)


def test_a_damaged_engine_is_built_again(site):
    _, path = engines.open_engine(site.graph)
    whole = path.read_bytes()
    path.write_bytes(whole[:-10])
    engines.open_engine(site.graph)
    assert site.library.builds == 2 and path.read_bytes() == whole


@pytest.mark.parametrize("error", [1.0, np.nan])
def test_an_engine_that_differs_from_the_cpu_never_serves(error, site, caplog):
    site.library.error = error
    with pytest.raises(ModelError, match=r"differs from the CPU.*use the runtime cpu"):
        open_runtime(site.graph, "tensorrt")
    assert open_runtime(site.graph, "auto").name == "cpu" and not site.cache.exists()
    assert caplog.records[-1].levelno == logging.WARNING and "differs from the CPU" in caplog.text


def test_a_failing_gpu_is_named(site, caplog):
    site.gpu.failing = "cuMemAlloc"
    assert open_runtime(site.graph, "auto").name == "cpu"
    assert "CUDA_ERROR_OUT_OF_MEMORY" in caplog.text and "nvidia-smi" in caplog.text


def test_a_cache_that_cannot_be_written_stops_only_build_engine(site, caplog):
    site.cache.parent.touch()
    assert open_runtime(site.graph, "tensorrt").name == "tensorrt" and "Every start builds again" in caplog.text
    with pytest.raises(ModelError, match="XDG_CACHE_HOME"):
        engines.open_engine(site.graph, must_cache=True)


def test_build_engine_fills_the_cache(site):
    manifest = Manifest.load(SHIPPED)
    manifest.model_copy(update={"graphs": {"spine": manifest.graphs["spine"]}}).save(site.graph.parent)
    result = CliRunner().invoke(main, ["build-engine", "--model", str(site.graph.parent)])
    (engine,) = site.cache.iterdir()
    assert result.exit_code == 0 and str(engine) in result.stdout
    open_runtime(site.graph, "tensorrt")
    assert site.library.builds == 1


def test_all_is_freed_and_nvidias_bindings_take_every_calls_arguments(site):
    open_runtime(site.graph, "tensorrt").run(images())
    gc.collect()
    assert not site.gpu.memory and len(site.gpu.calls) == 21
    try:
        bindings.cuInit(0)
    except RuntimeError:
        # With no driver, a binding converts its arguments, which raises a TypeError if one is wrong, and then gives up.
        for function, arguments in site.gpu.calls.items():
            with pytest.raises(RuntimeError):
                getattr(bindings, function)(*arguments)
