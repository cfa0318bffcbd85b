"""From a graph to a TensorRT engine that has been checked against the CPU, built once for each GPU and cached."""

import hashlib
import importlib
import importlib.util
import logging
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from scolio.arrays import Floats
from scolio.errors import ModelError
from scolio.runtime import Runtime
from scolio.runtime.cpu import CpuRuntime
from scolio.runtime.cuda import Gpu
from scolio.runtime.digest import digest
from scolio.runtime.machine import driver_problem
from scolio.runtime.tensorrt import TensorRt, TensorRtRuntime

_RECIPE = 1
"""Raise this when the FP16 graph or the builder's settings change, so that sites build again."""
TOLERANCE = 0.03
"""Of an output's size. Half precision costs about a tenth of this; a broken layer costs far more."""
_INSTALL = "install it with `pip install 'scolionode[tensorrt]'`, or use the runtime cpu"

_log = logging.getLogger(__name__)


class NoGpuError(ModelError):
    """This machine is not set up for TensorRT, as against set up and failing."""


def open_engine(graph: Path, must_cache: bool = False) -> tuple[TensorRtRuntime, Path]:
    """The checked engine and its place in the cache. One that is damaged or disagrees is built again.

    Raises `ModelError`.
    """
    if problem := driver_problem():
        raise ModelError(problem)
    try:
        return _open(graph, find_gpu(), find_library(), must_cache)
    except (RuntimeError, TypeError, ValueError) as error:
        # TensorRT's bindings raise these where the GPU or its driver does not suit them.
        raise ModelError(f"TensorRT does not start ({' '.join(str(error).split())}); use the runtime cpu") from None


def _open(graph: Path, gpu: Gpu, library: TensorRt, must_cache: bool) -> tuple[TensorRtRuntime, Path]:
    reference = CpuRuntime(graph, exact=True)
    key = hashlib.sha256(f"{_RECIPE} {digest(graph)} {library.version} {gpu.name}".encode()).hexdigest()[:32]
    path = _cache_folder() / f"{graph.stem}-{key}.engine"
    with suppress(OSError, ModelError):
        return _started(library, gpu, _load(path), reference), path
    _log.info("Building a TensorRT engine of %s for the %s; this can take minutes", graph.name, gpu.name)
    try:
        plan = library.build(graph)
    except ImportError as error:
        raise ModelError(f"building an engine needs the package {error.name}; {_INSTALL}") from None
    runtime = _started(library, gpu, plan, reference)
    try:
        _save(path, plan)
    except OSError as error:
        problem = f"the engine cannot be saved in {path.parent}: {error.strerror}; set XDG_CACHE_HOME to another folder"
        if must_cache:
            raise ModelError(problem) from None
        _log.warning("Every start builds again, since %s", problem)
    return runtime, path


def find_gpu() -> Gpu:
    try:
        return Gpu(importlib.import_module("cuda.bindings.driver"))
    except ImportError:
        raise NoGpuError(f"TensorRT's CUDA bindings are not installed; {_INSTALL}") from None
    except RuntimeError:
        raise NoGpuError("no NVIDIA driver was found; install one, or use the runtime cpu") from None


@cache
def find_library() -> TensorRt:
    name = next(filter(importlib.util.find_spec, ("tensorrt", "tensorrt_rtx")), None)
    if name is None:
        raise NoGpuError(f"TensorRT is not installed; {_INSTALL}")
    try:
        module = importlib.import_module(name)
    except (ImportError, OSError) as error:
        raise ModelError(f"TensorRT does not load ({error}); {_INSTALL}") from None
    if name == "tensorrt" and int(module.__version__.split(".")[0]) < 10:
        raise ModelError(f"TensorRT {module.__version__} is older than version 10; {_INSTALL}")
    return TensorRt(module)


def deviation(runtime: Runtime, reference: CpuRuntime) -> float:
    """The worst output's root-mean-square error on a built-in input, as a share of that output's own size."""
    image = _probe(reference.shape)
    found = runtime.run(image)
    errors = [
        np.sqrt(np.mean((found[name] - expected) ** 2) / np.maximum(np.mean(expected**2), 1))
        for name, expected in reference.run(image).items()
    ]
    return float(np.max(errors))


def _probe(shape: tuple[int, ...]) -> Floats:
    """Noisy stacks of tilted blocks, a different one in each image of the batch."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[: shape[2], : shape[3]] - np.array(shape[2:])[:, None, None] / 2
    tilts = rng.uniform(-0.3, 0.3, (shape[0], 1, 1, 1))
    blocks = np.tanh(3 * np.cos((y - tilts * x) / 6) + 1.5) * (np.abs(x) < shape[3] / 4)
    return (blocks + rng.normal(0, 0.5, shape)).astype(np.float32)


def _started(library: TensorRt, gpu: Gpu, plan: bytes, reference: CpuRuntime) -> TensorRtRuntime:
    runtime = TensorRtRuntime(library, gpu, plan)
    if not (error := deviation(runtime, reference)) <= TOLERANCE:
        raise ModelError(f"the TensorRT engine differs from the CPU by {error:.0%} of its output; use the runtime cpu")
    return runtime


def _cache_folder() -> Path:
    # A service user may have no home; `Path.home` would raise.
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "scolionode")  # noqa: PTH111


def _save(path: Path, plan: bytes) -> None:
    """With a checksum in front, since TensorRT may crash on a damaged engine. A half-written file fails it too."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.write_bytes(hashlib.sha256(plan).digest() + plan)


def _load(path: Path) -> bytes:
    stored = path.read_bytes()
    if stored[:32] != hashlib.sha256(plan := stored[32:]).digest():
        raise ModelError(f"{path} is damaged")
    return plan
