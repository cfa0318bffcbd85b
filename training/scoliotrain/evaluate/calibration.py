"""Sets a model's intervals, the thresholds of its warnings and the points that it reports, from labelled films."""

import hashlib
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from scolio.image.reading import read
from scolio.landmarks.finding import Finding
from scolio.landmarks.manifest import Manifest, Role, Thresholds
from scolio.landmarks.points import NETWORKS
from scolio.measurements.curves import find_curves
from scolio.measurements.model_warnings import SAGITTAL_ENDS, angle_ends, spine_warnings
from scolio.report.model import Model
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.errors import warn
from scoliotrain.evaluate.lateral import ANGLES, LateralScore, score_laterals
from scoliotrain.evaluate.metrics import LARGE_MISS
from scoliotrain.evaluate.points import FEWEST_FILMS, points_table, score_points
from scoliotrain.evaluate.scoring import ANGLE_WARNINGS, largest_angle, named_after
from scoliotrain.evaluate.tables import markdown

_COVERAGE = 0.9
_QUIET = 0.95
"""The share of films on which each calibrated warning stays silent."""
FEWEST_CASES, FEWEST_LATERAL_FILMS = 20, 3


@dataclass(frozen=True)
class Observation:
    """A measured film with at least one curve."""

    case: tuple[str, str]
    finding: Finding
    miss: float
    """Degrees between the reported angle and the labels' largest."""
    expected_error: float
    """Of the major curve, up to the scale that calibration finds."""
    spread: float
    """The largest expected error of an endplate that ends a curve."""
    disagreement: float
    """The largest range of a curve's angle over the separate looks."""


def calibrate(model: Model, films: Sequence[LabelledFilm], roles: Collection[Role]) -> tuple[Manifest, list[str]]:
    """The model's manifest with all that these unseen films can set for the networks `roles`, and Markdown tables."""
    manifest, tables = model.manifest, []
    limits, reported = manifest.thresholds, manifest.points
    if set(roles) - set(NETWORKS.values()):
        observations = observe(model, films)
        if (cases := len({observation.case for observation in observations})) >= FEWEST_CASES:
            tables.append(cross_fit(observations, limits))
            limits = fit(observations, limits)
        else:
            warn(f"frontal intervals need {FEWEST_CASES} unseen cases with a measured curve, and these have {cases}")
        limits = fit_lateral(score_laterals(model, films), limits)
    if scores := score_points(model, [film for film in films if NETWORKS[film.view] in roles]):
        tables.append(points_table(scores))
        judged = {name: each.holds_up for each in scores for name in each.names if len(each.misses) >= FEWEST_FILMS}
        reported = tuple(name for name in manifest.learnt_points if judged.get(name, name in reported))
    if (limits, reported) == (manifest.thresholds, manifest.points):
        return manifest, tables
    # Both change results, so the version ends with a digest of them.
    digest = hashlib.sha256((limits.model_dump_json() + " ".join(reported)).encode()).hexdigest()[:4]
    version = f"{manifest.version.partition('+')[0]}+{digest}"
    changes = {"format_version": 3, "version": version, "thresholds": limits, "points": reported}
    return manifest.model_copy(update=changes), tables


def observe(model: Model, films: Sequence[LabelledFilm]) -> list[Observation]:
    """Of the frontal films among `films`."""
    observations = []
    frontal = [film for film in films if film.view == "frontal" and film.scorable]
    for film in tqdm(frontal, "Measuring", leave=False, disable=None):
        radiograph = read(film.path)
        report, finding = model.examine(radiograph)
        # The angle is the finding's, since the intervals that are being replaced can withhold the report's.
        if finding and (report.status, report.view) == ("measured", "frontal") and (angles := angle_ends(finding)):
            labels, errors, found = film.spine(radiograph), finding.errors(), find_curves(finding.vertebrae)[1]
            miss = abs(found - largest_angle(labels if film.last else named_after(labels, finding.vertebrae)))
            spread = max(errors.spread_at(end) or 0 for ends in angles for end in ends)
            evidence = errors.expected(*angles[0]), spread, max(errors.disagreement(*ends) for ends in angles)
            observations.append(Observation((str(film.folder), film.case), finding, miss, *evidence))
    return observations


def fit(observations: Sequence[Observation], limits: Thresholds) -> Thresholds:
    """`limits` with the calibrated ones replaced."""
    return limits.model_copy(
        update={
            "interval_scale": _bound([seen.miss / seen.expected_error for seen in observations], _COVERAGE),
            "max_endplate_spread": _bound([seen.spread for seen in observations], _QUIET) or None,
            "max_disagreement": _bound([seen.disagreement for seen in observations], _QUIET),
        }
    )


def fit_lateral(scores: Sequence[LateralScore], limits: Thresholds) -> Thresholds:
    """`limits` with the lateral interval's scale replaced, if there are enough angles to set it."""
    ratios = [
        abs(miss) / each.finding.errors().expected(*ends)
        for each in scores
        for name, ends in zip(ANGLES, [*SAGITTAL_ENDS, (("S1", 0),)], strict=True)
        if each.finding and (miss := each.miss(name)) is not None
    ]
    if len(ratios) < len(ANGLES) * FEWEST_LATERAL_FILMS:
        return limits
    return limits.model_copy(update={"lateral_interval_scale": _bound(ratios, _COVERAGE)})


def _bound(values: Sequence[float], share: float) -> float:
    """The conformal quantile: a new film stays under it with a probability of about `share`."""
    rank = min(len(values), round(share * (len(values) + 1)))
    return math.ceil(100 * sorted(values)[rank - 1]) / 100


def cross_fit(observations: Sequence[Observation], limits: Thresholds) -> str:
    """A Markdown table in which each film is judged by thresholds that its own case did not set."""
    widths, warned = [], []
    for seen in observations:
        fitted = fit([other for other in observations if other.case != seen.case], limits)
        widths.append((fitted.interval_scale or 0) * seen.expected_error)
        warned.append(any(warning.code in ANGLE_WARNINGS for warning in spine_warnings(seen.finding, fitted)))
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
