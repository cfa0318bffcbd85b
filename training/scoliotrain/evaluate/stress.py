"""Runs the stability and refusal studies on labelled films, and tabulates them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from tqdm import tqdm

from scolio.image.reading import read
from scolio.model import Model
from scoliotrain.data.film import Film
from scoliotrain.evaluate import refusals, stability
from scoliotrain.evaluate.scoring import largest_angle
from scoliotrain.evaluate.stability import Trial
from scoliotrain.evaluate.tables import markdown

_BENDS = (10.0, 20.0, 30.0)
_SEVERE = 60.0
_SAME, _RIGHT = 2.0, 5.0


def stress(model: Model, films: Sequence[Film], negatives: Sequence[Path]) -> str:
    """Two Markdown tables. `negatives` are pictures of something other than a whole spine."""
    rng = np.random.default_rng(0)
    steady: list[Trial] = []
    doubtful: list[Trial] = []
    for index, film in enumerate(tqdm(films, "Stressing", leave=False, disable=None)):
        radiograph = read(film.path)
        labels, (assessment, finding) = film.spine(radiograph), model.examine(radiograph)
        if finding and assessment.status == "measured":
            steady += stability.changed(model, radiograph, finding.spine)
            steady += stability.bent(model, radiograph, finding.spine, _BENDS[index % len(_BENDS)])
        truth = assessment.max_cobb or largest_angle(labels)
        for name, pixels in refusals.misplaced(radiograph.pixels):
            doubtful.append(stability.try_pixels(model, name, radiograph, pixels, truth))
        for name, pixels in chain(refusals.parts(radiograph.pixels, labels), refusals.empty(rng)):
            doubtful.append(stability.try_pixels(model, name, radiograph, pixels, np.inf))
    doubtful += [Trial(path.parent.name, np.inf, model.assess(read(path)).max_cobb) for path in negatives]
    return f"Model {model.version}.\n\n{_stability_table(steady)}\n\n{_refusal_table(doubtful)}"


def _by_name(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.name].append(trial)
    return groups


def _stability_table(trials: Sequence[Trial]) -> str:
    groups = _by_name([trial for trial in trials if trial.name in stability.CHANGES])
    groups["All four"] = [trial for group in groups.values() for trial in group]
    groups["Bent by a known warp"] = bent = [trial for trial in trials if trial.name not in stability.CHANGES]
    groups[f"Bent to over {_SEVERE:.0f} deg"] = [trial for trial in bent if trial.expected > _SEVERE]
    rows = [["Change", "Films", "Refused", f"Within {_SAME:.0f} deg, %", "Mean error, deg", "Bias", "Largest"]]
    for name, group in groups.items():
        errors = np.array([trial.reported - trial.expected for trial in group if trial.reported is not None])
        if errors.size:
            close = 100 * np.mean([trial.error <= _SAME for trial in group])
            figures = f"{close:.1f}", f"{abs(errors).mean():.2f}", f"{errors.mean():+.2f}", f"{abs(errors).max():.1f}"
            rows.append([name, str(len(group)), str(len(group) - len(errors)), *figures])
    return markdown(rows)


def _refusal_table(trials: Sequence[Trial]) -> str:
    rows = [["Picture", "Count", "Refused", f"Measured, within {_RIGHT:.0f} deg", "Wrongly measured"]]
    for name, group in _by_name(trials).items():
        refused, right = sum(t.reported is None for t in group), sum(t.error <= _RIGHT for t in group)
        rows.append([name, *map(str, (len(group), refused, right, len(group) - refused - right))])
    return markdown(rows)
