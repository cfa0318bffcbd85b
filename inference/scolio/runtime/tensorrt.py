"""TensorRT 10, 11 or TensorRT-RTX: builds an engine from a graph, and runs it."""

import logging
import threading
from pathlib import Path
from typing import Any

from scolio.arrays import Floats
from scolio.errors import ModelError
from scolio.runtime.cuda import Buffer, Gpu

_log = logging.getLogger(__name__)


class TensorRt:
    """The library, with the one logger that all its objects must share and that must outlive them."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.version = f"{module.__name__} {module.__version__}"
        errors = self._errors = ["no cause given"]

        # TensorRT's own logger prints, which would mix with JSON output and logs.
        class Logger(module.ILogger):
            def __init__(self) -> None:
                module.ILogger.__init__(self)

            def log(self, severity: Any, message: str) -> None:
                if severity in (module.ILogger.Severity.ERROR, module.ILogger.Severity.INTERNAL_ERROR):
                    errors[0] = " ".join(message.split())
                _log.debug("%s", message)

        self.logger = Logger()

    def build(self, graph: Path) -> bytes:
        """A serialised engine of the graph's FP16 form, for this machine's GPU."""
        from scolio.runtime.half import half_graph

        # The parser reads weights from these bytes until the engine is built.
        serialised = half_graph(graph).SerializeToString()
        builder = self.module.Builder(self.logger)
        # Version 10 needs the flag to obey the graph's types; version 11 always does.
        network = builder.create_network(1 << int(self.module.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = self.module.OnnxParser(network, self.logger)
        if not parser.parse(serialised):
            raise ModelError(f"{self.version} cannot parse {graph}: {' '.join(parser.get_error(0).desc().split())}")
        config = builder.create_builder_config()
        # TF32 would round the layers that are kept in float32 as coarsely as half precision does.
        config.clear_flag(self.module.BuilderFlag.TF32)
        return bytes(self.checked(builder.build_serialized_network(network, config), f"build an engine of {graph}"))

    def checked(self, result: Any, action: str) -> Any:
        """TensorRT reports a failure by None or False, and logs the cause."""
        if result is None or result is False:
            raise ModelError(f"{self.version} cannot {action}: {self._errors[0]}; use the runtime cpu")
        return result


class TensorRtRuntime:
    """An engine with fixed buffers. The copy in, the network and the copies out are one CUDA graph."""

    name = "tensorrt"

    def __init__(self, library: TensorRt, gpu: Gpu, plan: bytes) -> None:
        self.detail = f"{library.version} on the {gpu.name}"
        gpu.enter()
        runtime = library.module.Runtime(library.logger)
        engine = library.checked(runtime.deserialize_cuda_engine(plan), "load the engine")
        context = library.checked(engine.create_execution_context(), "start the engine")
        # A tuple is released from its end, and each of these must outlive those after it.
        self._alive = (gpu, library, runtime, engine, context)
        self._outputs: dict[str, Buffer] = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            self._outputs[name] = gpu.allocate(tuple(engine.get_tensor_shape(name)))
            library.checked(context.set_tensor_address(name, self._outputs[name].device), f"bind {name}")
        self._input = self._outputs.pop("image")

        def enqueue() -> None:
            gpu.upload(self._input)
            library.checked(context.execute_async_v3(gpu.stream), "run the engine")
            for buffer in self._outputs.values():
                gpu.download(buffer)

        # The first run finishes set-up work that a capture cannot hold.
        self._input.host[...] = 0
        enqueue()
        gpu.wait()
        self._graph = gpu.record(enqueue)
        self._busy = threading.Lock()

    def run(self, images: Floats) -> dict[str, Floats]:
        gpu = self._alive[0]
        # The buffers hold one film's views; a second thread would get another patient's outputs.
        with self._busy:
            gpu.enter()
            self._input.host[...] = images
            gpu.replay(self._graph)
            gpu.wait()
            return {name: buffer.host.copy() for name, buffer in self._outputs.items()}
