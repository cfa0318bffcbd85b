"""A loaded model folder: radiograph in, report of that film out."""

from dataclasses import replace
from pathlib import Path

from scolio.image.radiograph import Radiograph
from scolio.landmarks.finder import Finder
from scolio.landmarks.finding import Finding
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.landmarks.network import Network
from scolio.landmarks.uprighting import locate_upright
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from scolio.measurements.model_warnings import model_warnings
from scolio.measurements.refusals import Refusal, film_refusal, finding_refusal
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
        self.finder = Finder(self.networks, self.manifest.levels, self.manifest.points)

    @property
    def version(self) -> str:
        return self.manifest.version

    @property
    def runtime(self) -> str:
        return "+".join(dict.fromkeys(network.runtime.name for network in self.networks.values()))

    def report_film(self, radiograph: Radiograph) -> FilmReport:
        """A film of any view, whole or partial. To draw it, first apply its frame's `turns` and `negative`."""
        return self.examine(radiograph)[0]

    def examine(self, radiograph: Radiograph) -> tuple[FilmReport, Finding | None]:
        """The film's report, and the finding behind it if the networks ran."""
        film, finding = self._examine(radiograph)
        return replace(
            film,
            model_version=self.version,
            runtime=self.runtime,
            posture=radiograph.posture,
            conditions=radiograph.conditions,
            stitched=radiograph.stitched,
            parts=radiograph.parts,
            screen_capture=radiograph.screen_capture,
            copy_of=radiograph.copy_of,
        ), finding

    def _examine(self, radiograph: Radiograph) -> tuple[FilmReport, Finding | None]:
        limits = self.manifest.thresholds
        if refusal := film_refusal(radiograph, knows_views="S1" in self.manifest.levels):
            return _refused(refusal, Frame.of(radiograph)), None
        found = locate_upright(self.finder, radiograph)
        upright, frame = found.radiograph, Frame.of(found.radiograph, found.turns, found.negative)
        if not finding_refusal(found.finding, upright, limits):
            found = replace(found, finding=self.finder.refine(upright.pixels, found.finding))
        finding = found.finding
        if refusal := finding_refusal(finding, upright, limits):
            return _refused(refusal, frame), finding
        scale = limits.interval_scale
        if finding.view == "lateral":
            frame, scale = replace(frame, right_side=None), limits.lateral_interval_scale
        landmarks, warnings = finding.landmarks(scale, limits.metal_probability), model_warnings(found, self.manifest)
        return measure_film(landmarks, frame, warnings, radiograph.posture), finding


def _refused(refusal: Refusal, frame: Frame) -> FilmReport:
    return FilmReport(status="refused", reason=refusal.reason, reason_code=refusal.code, view=refusal.view, frame=frame)
