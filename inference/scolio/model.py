"""A loaded model folder: radiograph in, assessment out."""

from dataclasses import replace
from pathlib import Path

from scolio import judging
from scolio.assessing import assess_spine
from scolio.assessment import Assessment
from scolio.curves import find_curves
from scolio.finding.finder import Finder, Finding
from scolio.finding.network import Network
from scolio.manifest import SHIPPED, Manifest
from scolio.radiograph import Radiograph
from scolio.runtime import Choice, open_runtime


class Model:
    """The model in `folder`, or the shipped one. Raises `ModelError`."""

    def __init__(self, folder: Path | None = None, runtime: Choice = "auto", threads: int | None = None) -> None:
        self.folder = folder or SHIPPED
        self.manifest = Manifest.load(self.folder)
        self.networks = {
            role: Network(graph, open_runtime(self.folder / f"{role}.onnx", runtime, threads))
            for role, graph in self.manifest.graphs.items()
        }
        self.finder = Finder(self.networks, self.manifest.levels)

    @property
    def version(self) -> str:
        return self.manifest.version

    @property
    def runtime(self) -> str:
        return "+".join(dict.fromkeys(network.runtime.name for network in self.networks.values()))

    def assess(self, radiograph: Radiograph) -> Assessment:
        return self.examine(radiograph)[0]

    def examine(self, radiograph: Radiograph) -> tuple[Assessment, Finding | None]:
        """The assessment, and the finding behind it if the networks ran."""
        limits = self.manifest.thresholds
        if code := judging.film_refusal(radiograph):
            return self._refused(radiograph, code), None
        finding = self.finder.locate(radiograph.pixels)
        if not judging.finding_refusal(finding, radiograph, limits):
            finding = self.finder.refine(radiograph.pixels, finding)
        if code := judging.finding_refusal(finding, radiograph, limits):
            return self._refused(radiograph, code), finding
        assessment = assess_spine(finding.spine, radiograph, self.version)
        curves = tuple(
            replace(curve, uncertainty=judging.uncertainty(finding, span, limits))
            for curve, span in zip(assessment.curves, find_curves(finding.spine)[0], strict=True)
        )
        return replace(
            assessment, runtime=self.runtime, curves=curves, warnings=judging.doubts(finding, limits)
        ), finding

    def _refused(self, radiograph: Radiograph, code: str) -> Assessment:
        return Assessment(
            model_version=self.version,
            runtime=self.runtime,
            status="refused",
            reason=judging.REASONS[code],
            reason_code=code,
            conditions=radiograph.conditions,
        )
