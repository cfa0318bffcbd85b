"""Whether another precision keeps the angles of float32 on the validation films."""

from functools import cache

import numpy as np

from scolio.image.reading import read
from scolio.report.model import Model
from scolio.runtime import open_runtime
from scolio.runtime.cpu import CpuRuntime
from scolio.runtime.half import half_graph
from tests.needs import validation_films
from tests.runtime.half_precision import in_half_precision

RUNTIMES = {
    "fp32": lambda graph: CpuRuntime(graph, exact=True),
    "int8": CpuRuntime,
    "fp16": lambda graph: in_half_precision(half_graph(graph)),
    "tensorrt": lambda graph: open_runtime(graph, "tensorrt"),
}


@cache
def _measured(precision):
    """Each film's report and finding, by its name."""
    model = Model(None, "cpu")
    for role, network in model.networks.items():
        network.runtime = RUNTIMES[precision](model.folder / f"{role}.onnx")
    films = validation_films("cropped") + validation_films("full-length")
    return {path.name: model.examine(read(path)) for path, _ in films}


def assert_keeps_the_major_angle(precision, degrees=0.5):
    """Within `degrees` of float32 on 95% of the validation films, and within 0.3 on average."""
    differences, endplates = {}, []
    for name, (report, finding) in _measured(precision).items():
        exact_report, exact = _measured("fp32")[name]
        assert report.status == exact_report.status, name
        differences[name] = abs((report.max_cobb or 0) - (exact_report.max_cobb or 0))
        if finding.spine.levels == exact.spine.levels:
            endplates.append(np.abs(finding.spine.angles - exact.spine.angles))
    apart = {name: each for name, each in differences.items() if each > degrees}
    print(f"{precision}: over {degrees} degrees from float32 on {len(apart)} of {len(differences)} films: {apart}")
    assert len(apart) <= 0.05 * len(differences), apart
    assert 0 < np.mean(list(differences.values())) <= 0.3
    assert np.median(np.concatenate(endplates)) < 0.15
