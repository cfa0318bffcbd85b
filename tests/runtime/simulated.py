"""A GPU in main memory, for the code round NVIDIA's libraries. It is no evidence about those libraries.

It keeps CUDA's rules that the code relies on: work waits in its stream until that is synchronised, a capture runs
nothing, and a thread needs a current context.
"""

import ctypes
import itertools
import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
import onnx
from cuda.bindings import driver

from scolio.runtime.half import half_graph
from scolio.runtime.tensorrt import TensorRt
from tests.runtime.half_precision import in_half_precision


class Driver:
    CUresult, CUstream_flags, CUstreamCaptureMode = driver.CUresult, driver.CUstream_flags, driver.CUstreamCaptureMode

    def __init__(self):
        self.name, self.failing = "Simulated GPU", None
        self.calls, self.memory, self.streams, self.graphs = {}, {}, {}, {}
        self._handles, self._thread = itertools.count(1), threading.local()

    def __getattr__(self, function):
        def call(*arguments):
            self.calls[function] = arguments
            if function == self.failing:
                return driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY, None
            if function.startswith(("cuMemAlloc", "cuMemcpy", "cuGraphLaunch")) and not vars(self._thread):
                return driver.CUresult.CUDA_ERROR_INVALID_CONTEXT, None
            result = self._do(function.removeprefix("cu"), *arguments)
            return (driver.CUresult.CUDA_SUCCESS, *([] if result is None else [result]))

        return call

    def _do(self, function, *arguments):
        match function, *arguments:
            case "DeviceGet", ordinal:
                return driver.CUdevice(ordinal)
            case "DeviceGetName", length, _:
                return self.name.encode().ljust(length, b"\0")
            case "DevicePrimaryCtxRetain", _:
                return driver.CUcontext(next(self._handles))
            case "CtxSetCurrent", context:
                self._thread.context = context
            case "StreamCreate", _:
                self.streams[handle := next(self._handles)] = []
                return driver.CUstream(handle)
            case "MemAlloc" | "MemAllocHost", size:
                block = ctypes.create_string_buffer(size)
                self.memory[address := ctypes.addressof(block)] = block
                return driver.CUdeviceptr(address) if function == "MemAlloc" else address
            case "MemFree" | "MemFreeHost", address:
                del self.memory[int(address)]
            case "MemcpyHtoDAsync" | "MemcpyDtoHAsync", target, source, size, stream:
                self.streams[int(stream)].append(partial(ctypes.memmove, target, source, size))
            case "StreamSynchronize", stream:
                while queue := self.streams[int(stream)]:
                    queue.pop(0)()
            case "StreamBeginCapture", stream, _:
                assert not self.streams[int(stream)]
            case "StreamEndCapture", stream:
                self.graphs[handle := next(self._handles)], self.streams[int(stream)] = self.streams[int(stream)], []
                return driver.CUgraph(handle)
            case "GraphInstantiate", graph, _:
                return driver.CUgraphExec(int(graph))
            case "GraphLaunch", graph, stream:
                self.streams[int(stream)] += self.graphs[int(graph)]
        return None


class Library(TensorRt):
    """Its engine is the FP16 graph itself, computed in half precision on the CPU."""

    def __init__(self, gpu):
        self.builds, self.error = 0, 0.0
        runtime = SimpleNamespace(deserialize_cuda_engine=partial(_Engine, self, gpu))
        super().__init__(SimpleNamespace(__name__="tensorrt", __version__="11", ILogger=object))
        self.module.Runtime = lambda logger: runtime

    def build(self, graph):
        self.builds += 1
        return half_graph(graph).SerializeToString()


class _Engine:
    def __init__(self, library, gpu, plan):
        model = onnx.load_from_string(plan)
        tensors = (*model.graph.input, *model.graph.output)
        shapes = {each.name: [size.dim_value for size in each.type.tensor_type.shape.dim] for each in tensors}
        self.num_io_tensors, self.get_tensor_name, self.get_tensor_shape = (
            len(shapes),
            [*shapes].__getitem__,
            shapes.get,
        )
        self._library, self._gpu, self._network, self._bound = library, gpu, in_half_precision(model), {}

    def create_execution_context(self):
        return self

    def set_tensor_address(self, name, address):
        self._bound[name] = np.frombuffer(self._gpu.memory[address], np.float32).reshape(self.get_tensor_shape(name))
        return True

    def execute_async_v3(self, stream):
        self._gpu.streams[stream].append(self._compute)
        return True

    def _compute(self):
        for name, values in self._network.run(self._bound["image"]).items():
            self._bound[name][...] = values + self._library.error
