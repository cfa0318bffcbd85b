"""A graph on its runtime."""

import time
from collections.abc import Sequence

import numpy as np

from scolio.arrays import Floats
from scolio.landmarks.manifest import Graph
from scolio.landmarks.maps import Maps
from scolio.landmarks.views import normalise, sample
from scolio.runtime import Runtime


class Network:
    def __init__(self, graph: Graph, runtime: Runtime) -> None:
        self.graph, self.runtime = graph, runtime
        self.seconds = 0.0
        """Spent in the runtime since loading."""

    def inputs(self, pixels: Floats, views: Sequence[Floats]) -> Floats:
        """(views, 1, rows, columns)."""
        images = [normalise(*sample(pixels, view, self.graph.size), self.graph.normalisation) for view in views]
        return np.array(images, np.float32)[:, None]

    def run(self, images: Floats) -> list[Maps]:
        """Each image's outputs, in batches of the graph's fixed size."""
        size, results = self.graph.batch, []
        for first in range(0, len(images), size):
            batch = images[first : first + size]
            padded = np.ascontiguousarray(batch[np.arange(size) % len(batch)])
            started = time.perf_counter()
            outputs = self.runtime.run(padded)
            self.seconds += time.perf_counter() - started
            results += [{name: values[index] for name, values in outputs.items()} for index in range(len(batch))]
        return results

    def run_mirrored(self, pixels: Floats, views: Sequence[Floats]) -> tuple[list[Maps], list[Maps]]:
        """The outputs for the views, and those for their mirror images."""
        images = self.inputs(pixels, views)
        outputs = self.run(np.concatenate([images, images[..., ::-1]]))
        return outputs[: len(views)], outputs[len(views) :]
