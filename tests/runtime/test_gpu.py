"""On a machine with an NVIDIA GPU and the `tensorrt` extra: `pytest -m gpu -s tests/runtime`."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from scolio.image.reading import read
from scolio.report.model import Model
from tests.films import dx, phantom
from tests.runtime.agreement import assert_keeps_the_major_angle

pytestmark = pytest.mark.gpu


def scolionode(*arguments):
    return subprocess.run([sys.executable, "-m", "scolionode", *arguments], stdout=subprocess.PIPE, check=True).stdout


@pytest.fixture(scope="module", autouse=True)
def engines(tmp_path_factory):
    """The time at which `build-engine` wrote each engine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache := tmp_path_factory.mktemp("cache")))
        scolionode("build-engine")
        yield {path: path.stat().st_mtime_ns for path in cache.rglob("*.engine")}


def test_auto_takes_the_engines_that_were_built_ahead(engines):
    model = Model()
    assert model.report_film(read(dx())).runtime == "tensorrt" and len(engines) == len(model.networks)
    assert engines == {path: path.stat().st_mtime_ns for path in engines}


def test_films_from_several_threads_keep_their_own_results():
    model, films = Model(runtime="tensorrt"), [read(dx()), read(dx(np.ascontiguousarray(phantom().pixels[:, ::-1])))]
    alone = [model.report_film(film) for film in films]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(model.report_film, films * 20)) == alone * 20 and alone[0] != alone[1]


def test_the_engines_keep_the_major_angle():
    assert_keeps_the_major_angle("tensorrt")


def test_the_benchmark_of_a_node_on_the_gpu():
    print(report := scolionode("bench", "--runtime", "tensorrt").decode())
    assert "PyTorch eager over TensorRT" in report
