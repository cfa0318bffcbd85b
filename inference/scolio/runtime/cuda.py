"""The few CUDA driver calls that running an engine takes."""

import ctypes
import math
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from scolio.arrays import Floats
from scolio.errors import ModelError


@dataclass(frozen=True)
class Buffer:
    host: Floats
    """float32 in pinned memory, which the GPU copies from and to without the CPU."""
    device: int


class Gpu:
    """The first visible GPU, a stream of its own, and whatever is allocated through it, which is freed with it.

    `driver` is the module `cuda.bindings.driver`. Its functions return a status, then their results.
    """

    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self._owned = ExitStack()
        weakref.finalize(self, self._owned.close).atexit = False
        self._call("cuInit", 0)
        device = self._call("cuDeviceGet", 0)
        self.name = self._call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode()
        # The primary context is the one that TensorRT's own CUDA calls use.
        self._context = self._call("cuDevicePrimaryCtxRetain", device)
        self._owned.callback(driver.cuDevicePrimaryCtxRelease, device)
        self.enter()
        self._stream = self._call("cuStreamCreate", driver.CUstream_flags.CU_STREAM_NON_BLOCKING.value)
        self._owned.callback(driver.cuStreamDestroy, self._stream)

    @property
    def stream(self) -> int:
        return int(self._stream)

    def enter(self) -> None:
        """A context is current for one thread only, so each thread calls this before it uses the GPU."""
        self._call("cuCtxSetCurrent", self._context)

    def allocate(self, shape: tuple[int, ...]) -> Buffer:
        count = math.prod(shape)
        host = self._call("cuMemAllocHost", 4 * count)
        self._owned.callback(self._driver.cuMemFreeHost, host)
        device = self._call("cuMemAlloc", 4 * count)
        self._owned.callback(self._driver.cuMemFree, device)
        array = np.ctypeslib.as_array((ctypes.c_float * count).from_address(int(host)))
        return Buffer(array.reshape(shape), int(device))

    def upload(self, buffer: Buffer) -> None:
        self._call("cuMemcpyHtoDAsync", buffer.device, buffer.host.ctypes.data, buffer.host.nbytes, self._stream)

    def download(self, buffer: Buffer) -> None:
        self._call("cuMemcpyDtoHAsync", buffer.host.ctypes.data, buffer.device, buffer.host.nbytes, self._stream)

    def wait(self) -> None:
        self._call("cuStreamSynchronize", self._stream)

    def record(self, enqueue: Callable[[], None]) -> Any:
        """What `enqueue` puts on the stream, as a CUDA graph that `replay` launches with one call."""
        mode = self._driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        self._call("cuStreamBeginCapture", self._stream, mode)
        try:
            enqueue()
        finally:
            graph = self._call("cuStreamEndCapture", self._stream)
        self._owned.callback(self._driver.cuGraphDestroy, graph)
        executable = self._call("cuGraphInstantiate", graph, 0)
        self._owned.callback(self._driver.cuGraphExecDestroy, executable)
        return executable

    def replay(self, graph: Any) -> None:
        self._call("cuGraphLaunch", graph, self._stream)

    def _call(self, function: str, *arguments: Any) -> Any:
        status, *results = getattr(self._driver, function)(*arguments)
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise ModelError(f"{function} gave {status.name}; check the GPU and its driver with `nvidia-smi`")
        return results[0] if results else None
