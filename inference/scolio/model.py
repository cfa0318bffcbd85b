"""A loaded model folder: radiograph in, assessment out."""

from dataclasses import replace
from pathlib import Path

from scolio.image.radiograph import Radiograph
from scolio.landmarks.finder import Finder, Finding
from scolio.landmarks.landmarks import AngleErrors, Landmarks
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.landmarks.network import Network
from scolio.measurements import doubts
from scolio.measurements.assessment import Assessment
from scolio.measurements.curves import find_curves
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.frontal import assess_spine
from scolio.measurements.measure_film import measure_film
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

    def report_film(self, radiograph: Radiograph) -> FilmReport:
        """A film of any view, whole or partial. To draw it, first apply its frame's `turns` and `negative`."""
        assessment, finding = self.examine(radiograph)
        frame = Frame.of(radiograph)
        if finding is None or assessment.status != "measured":
            film = FilmReport(
                status="refused", reason=assessment.reason, reason_code=assessment.reason_code, frame=frame
            )
        else:
            spine = finding.spine
            errors = AngleErrors(spine.levels, finding.looks, spine.spread, self.manifest.thresholds.interval_scale)
            landmarks = Landmarks("frontal", spine, errors=errors)
            film = measure_film(landmarks, frame, assessment.warnings, radiograph.posture)
        return replace(
            film,
            model_version=self.version,
            runtime=self.runtime,
            conditions=radiograph.conditions,
            posture=radiograph.posture,
        )

    def examine(self, radiograph: Radiograph) -> tuple[Assessment, Finding | None]:
        """The assessment, and the finding behind it if the networks ran."""
        limits = self.manifest.thresholds
        if code := doubts.film_refusal(radiograph):
            return self._refused(radiograph, code), None
        finding = self.finder.locate(radiograph.pixels)
        if not doubts.finding_refusal(finding, radiograph, limits):
            finding = self.finder.refine(radiograph.pixels, finding)
        if code := doubts.finding_refusal(finding, radiograph, limits):
            return self._refused(radiograph, code), finding
        assessment = assess_spine(finding.spine, radiograph, self.version)
        curves = tuple(
            replace(curve, uncertainty=doubts.uncertainty(finding, span, limits))
            for curve, span in zip(assessment.curves, find_curves(finding.spine)[0], strict=True)
        )
        return replace(
            assessment, runtime=self.runtime, curves=curves, warnings=doubts.doubts(finding, limits)
        ), finding

    def _refused(self, radiograph: Radiograph, code: str) -> Assessment:
        return Assessment(
            model_version=self.version,
            runtime=self.runtime,
            status="refused",
            reason=doubts.REASONS[code],
            reason_code=code,
            conditions=radiograph.conditions,
        )
