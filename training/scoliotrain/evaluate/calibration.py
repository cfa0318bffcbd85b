"""Sets the width of a model's intervals and the thresholds of its warnings from labelled films."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from scolio.image.reading import read
from scolio.landmarks.finder import Finding
from scolio.landmarks.manifest import Thresholds
from scolio.measurements import doubts
from scolio.measurements.curves import find_curves
from scolio.model import Model
from scoliotrain.data.film import Film
from scoliotrain.errors import TrainingError
from scoliotrain.evaluate.metrics import LARGE_MISS
from scoliotrain.evaluate.scoring import score
from scoliotrain.evaluate.tables import markdown

_COVERAGE = 0.9
_QUIET = 0.95
"""The share of films on which each calibrated warning stays silent."""
_MIN_CASES = 20


@dataclass(frozen=True)
class Observation:
    """A measured film with at least one curve."""

    case: tuple[str, str]
    finding: Finding
    miss: float
    """Degrees between the reported angle and the labels' largest."""
    curves: tuple[doubts.Evidence, ...]
    """The major curve first."""


def observe(model: Model, films: Sequence[Film]) -> list[Observation]:
    observations = []
    for film in tqdm(films, "Measuring", leave=False, disable=None):
        radiograph = read(film.path)
        assessment, finding = model.examine(radiograph)
        if finding and assessment.curves:
            result = score(film.spine(radiograph), finding.spine, len(radiograph.pixels))
            spans = sorted(find_curves(finding.spine)[0], key=lambda span: -span.cobb)
            curves = tuple(doubts.evidence(finding, span) for span in spans)
            observations.append(Observation((str(film.folder), film.case), finding, abs(result.miss or 0), curves))
    cases = len({observation.case for observation in observations})
    if cases < _MIN_CASES:
        raise TrainingError(f"calibration needs {_MIN_CASES} unseen cases with a measured curve; these have {cases}")
    return observations


def fit(observations: Sequence[Observation], limits: Thresholds) -> Thresholds:
    """`limits` with the calibrated ones replaced."""
    spreads = [max(curve.spread or 0 for curve in seen.curves) for seen in observations]
    return limits.model_copy(
        update={
            "interval_scale": _bound([seen.miss / seen.curves[0].expected_error for seen in observations], _COVERAGE),
            "max_endplate_spread": _bound(spreads, _QUIET) or None,
            "max_disagreement": _bound([max(c.disagreement for c in seen.curves) for seen in observations], _QUIET),
        }
    )


def _bound(values: Sequence[float], share: float) -> float:
    """The conformal quantile: a new film stays under it with a probability of about `share`."""
    rank = min(len(values), round(share * (len(values) + 1)))
    return math.ceil(100 * sorted(values)[rank - 1]) / 100


def cross_fit(observations: Sequence[Observation], limits: Thresholds) -> str:
    """A Markdown table in which each film is judged by thresholds that its own case did not set."""
    widths, warned = [], []
    for seen in observations:
        fitted = fit([other for other in observations if other.case != seen.case], limits)
        widths.append((fitted.interval_scale or 0) * seen.curves[0].expected_error)
        warned.append(any(doubt.code != "levels-uncertain" for doubt in doubts.doubts(seen.finding, fitted)))
    misses = np.array([seen.miss for seen in observations])
    large = misses > LARGE_MISS
    return markdown(
        [
            ["Each case left out in turn", "Result"],
            ["Films with a curve", str(len(observations))],
            ["Inside the 90% interval, %", f"{100 * np.mean(misses <= widths):.1f}"],
            ["Median half width, deg", f"{np.median(widths):.1f}"],
            ["With a warning, %", f"{100 * np.mean(warned):.1f}"],
            [f"Off by over {LARGE_MISS:.0f} deg", str(large.sum())],
            ["  of those, unwarned", str((large & ~np.array(warned)).sum())],
        ]
    )
