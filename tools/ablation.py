"""Measures the papers' claims at small size: `python -m tools.ablation --data DIR... --out DIR`.

Every run has the same films, steps and optimiser. Run again, it goes on where it stopped.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from scolio.landmarks.spine import Spine
from scolio.measurements.curves import THRESHOLD, Span, find_curves, severity
from scoliotrain.data.pool import Pool
from scoliotrain.data.splits import load_splits
from scoliotrain.errors import TrainingError
from scoliotrain.evaluate.challenge import three_curves
from scoliotrain.evaluate.running import Scored
from scoliotrain.evaluate.scoring import largest_angle, match_curves
from scoliotrain.evaluate.tables import markdown
from scoliotrain.finishing import finish
from scoliotrain.preset import load_preset
from scoliotrain.train.run import Run

Figures = dict[str, float]
"""One run's metrics by key."""

_BASE = "hrnet18-swin-small"
_VARIANTS = ("no-swin", "no-constraint", "heatmap-only", "vector-only", "resnet", "unet")
_RUNS = (
    (_BASE, 0),
    (_BASE, 1),
    (_BASE, 2),
    *((f"ablation/{name}", 0) for name in _VARIANTS),
)
_COLUMNS = {
    "measured": ("Measured", 0),
    "levels_off": ("Levels off", 0),
    "mpe_levels_right": ("MPE", 1),
    "endplate_mae_levels_right": ("MAE", 2),
    "mmae": ("MMAE", 2),
    "severity_accuracy": ("DA", 0),
    "cdr": ("CDR", 0),
    "fdr": ("FDR", 0),
}
"""Each metric's title and decimals."""
_RULES = {
    "three-curve rule": ("three", "svd"),
    "SVD, labels read by three curves": ("svd", "three"),
    "three-curve rule, labels read by it": ("three", "three"),
}
"""The rule for the found spine and for the labels. No label names curves, so a rule has to read them too."""


def ablate(data: Sequence[Path], out: Path, steps: int | None) -> str:
    """Train and score every run. Returns the table, which `table.md` holds as it grows."""
    splits = load_splits(data)
    if not splits.val:
        raise TrainingError("the comparison needs validation films")
    pool = Pool(load_preset(_BASE).networks["spine"], splits.train, (), splits.levels)
    runs: dict[str, list[Figures]] = defaultdict(list)
    rules: dict[str, list[Figures]] = defaultdict(list)
    for name, seed in _RUNS:
        preset = load_preset(name)
        run = Run(preset, splits.train, out / f"{preset.name}-{seed}", steps=steps, seed=seed)
        if not all(run.train(role, pool) for role in preset.networks):
            raise TrainingError("stopped at a checkpoint; the same command goes on from there")
        report, results = finish(run, splits.val, int8=False)
        if report is None:
            raise TrainingError("the comparison needs validation films that are no copies of training films")
        metrics = report.overall.metrics.items()
        runs[name].append({key: each.value for key, each in metrics if each and each.value is not None})
        for title, pair in _RULES.items() if name == _BASE else ():
            rules[title].append(_by_rules(results, *pair))
        (out / "table.md").write_text(table(runs | rules) + "\n")
    return table(runs | rules)


def table(rows: Mapping[str, Sequence[Figures]]) -> str:
    """Means over seeds, with the first row's range. Bold: further from the first row than that range is wide."""
    cells = {name: [name] for name in rows}
    for key, (_, digits) in _COLUMNS.items():
        values = {name: [run[key] for run in runs if key in run] for name, runs in rows.items()}
        base = next(iter(values.values()))
        for name, own in values.items():
            text = f"{np.mean(own):.{digits}f}" if own else "-"
            if own and own is base:
                text += f" ({min(own):.{digits}f} to {max(own):.{digits}f})"
            elif own and len(base) > 1 and round(abs(np.mean(own) - np.mean(base)) - np.ptp(base), 6) > 0:
                text = f"**{text}**"
            cells[name].append(text)
    return markdown([["Run", *(title for title, _ in _COLUMNS.values())], *cells.values()])


def _by_rules(results: Sequence[Scored], rule: str, reference: str) -> Figures:
    counts = []
    for result in results:
        if result.spine:
            found, largest = _curves(rule, result.spine, result.rows)
            truth, true = _curves(reference, result.labels, result.rows)[0], largest_angle(result.labels)
            agrees = severity(largest) == severity(true)
            counts.append((abs(largest - true), agrees, *match_curves(truth, found), len(truth), len(found)))
    if not counts:
        return {}
    error, right, detected, false, labelled, reported = np.mean(counts, axis=0)
    return {
        "mmae": error,
        "severity_accuracy": 100 * right,
        "cdr": 100 * detected / labelled,
        "fdr": 100 * false / reported,
    }


def _curves(rule: str, spine: Spine, rows: int) -> tuple[Sequence[Span], float]:
    if rule == "svd":
        return find_curves(spine)
    spans = three_curves(spine, rows)
    return [span for span in spans if span.cobb >= THRESHOLD], spans[0].cobb


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", action="extend", type=Path, required=True, metavar="DIR")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--steps", type=int, help="instead of the small presets' own")
    try:
        print(ablate(**vars(parser.parse_args())))
    except (TrainingError, OSError) as error:
        sys.exit(f"Error: {error}")
