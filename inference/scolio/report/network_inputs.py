"""What a model's networks are given while it measures."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from scolio.arrays import Floats
from scolio.image.radiograph import Radiograph
from scolio.landmarks.finder import Finder
from scolio.landmarks.manifest import Role
from scolio.landmarks.network import Network
from scolio.report.model import Model
from scolio.runtime import Runtime


@dataclass
class _Recorder:
    runtime: Runtime
    name: str = "recorder"
    detail: str = ""
    batches: list[Floats] = field(default_factory=list)

    def run(self, images: Floats) -> dict[str, Floats]:
        self.batches.append(images)
        return self.runtime.run(images)


def inputs_of(model: Model, radiographs: Iterable[Radiograph]) -> dict[Role, list[Floats]]:
    """The batches that each network is given while the model measures these films."""
    recorders = {role: _Recorder(network.runtime) for role, network in model.networks.items()}
    networks = {role: Network(model.networks[role].graph, recorder) for role, recorder in recorders.items()}
    finder = Finder(networks, model.manifest.levels, model.manifest.learnt_points)
    for radiograph in radiographs:
        finder.refine(radiograph.pixels, finder.locate(radiograph.pixels))
    return {role: recorder.batches for role, recorder in recorders.items()}
