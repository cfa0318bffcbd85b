"""Measures the papers' claims at small size: `python -m scoliotrain.ablation --data DIR... --out DIR`.

Every run has the same films, steps and optimiser. Run again, it goes on where it stopped.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from scolio.curves import THRESHOLD, Span, find_curves
from scolio.model import Model
from scolio.spine import Spine
from scoliotrain.card import write_card
from scoliotrain.data.pool import Pool
from scoliotrain.data.splits import load_splits
from scoliotrain.errors import TrainingError
from scoliotrain.evaluation.challenge import three_curves
from scoliotrain.evaluation.metrics import TITLES
from scoliotrain.evaluation.report import Report
from scoliotrain.evaluation.running import Scored, score_films, unseen
from scoliotrain.evaluation.scoring import largest_angle, match_curves
from scoliotrain.evaluation.tables import markdown
from scoliotrain.preset import load_preset
from scoliotrain.run import Run

_BASE = "hrnet18-swin-small"
_VARIANTS = ("no-swin", "no-constraint", "heatmap-only", "vector-only", "resnet", "unet")
_RUNS = (
    (_BASE, 0),
    ("spinehrformer-small", 0),
    (_BASE, 1),
    (_BASE, 2),
    *((f"ablation/{name}", 0) for name in _VARIANTS),
)
_COLUMNS = (
    "measured",
    "major_mae",
    "mmae",
    "endplate_mae",
    "endplate_mae_levels_right",
    "mpe_levels_right",
    "levels_off",
    "severity_accuracy",
    "cdr",
    "fdr",
)
_RULES: dict[str, Callable[[Spine, int], Sequence[Span]]] = {
    "SVD": lambda spine, _: find_curves(spine)[0],
    "Three curves": lambda spine, rows: [span for span in three_curves(spine, rows) if span.cobb >= THRESHOLD],
}


def ablate(data: Sequence[Path], out: Path, steps: int | None) -> str:
    """Train and score every run. Returns two tables, which `tables.md` holds as they grow."""
    splits = load_splits(data)
    if not splits.val:
        raise TrainingError("the comparison needs validation films")
    pool = Pool(load_preset(_BASE).networks["spine"], splits.train, ())
    rows, base = [["Run", *(TITLES[key].strip() for key in _COLUMNS)]], []
    for name, seed in _RUNS:
        preset = load_preset(name)
        run = Run(preset, splits.train, out / f"{preset.name}-{seed}", steps=steps, seed=seed)
        if not all(run.train(role, pool) for role in preset.networks):
            raise TrainingError("stopped at a checkpoint; the same command goes on from there")
        run.export()
        model = Model(run.out, "cpu")
        results = score_films(model, unseen(model, splits.val))
        report = Report.of(model.version, results)
        report.save(run.out / "scores.json")
        write_card(run, report)
        estimates = (report.overall.metrics[key] for key in _COLUMNS)
        rows.append([run.out.name, *(f"{estimate.value:.2f}" if estimate else "-" for estimate in estimates)])
        base += results if name == _BASE else []
        tables = f"{markdown(rows)}\n\n{compare_rules(base)}"
        (out / "tables.md").write_text(tables + "\n")
    return tables


def compare_rules(results: Sequence[Scored]) -> str:
    """Each rule for curves on the same found spines. No label names curves, so each rule in turn reads the labels."""
    pairs = [(result.labels, result.spine, result.rows) for result in results if result.spine]
    table = [["Rule on the model", "Rule on the labels", "MMAE, deg", "CDR, %", "FDR, %"]]
    for (name, rule), (reference_name, reference) in product(_RULES.items(), repeat=2) if pairs else ():
        counts = []
        for labels, spine, rows in pairs:
            truth, found = reference(labels, rows), rule(spine, rows)
            largest = find_curves(spine)[1] if name == "SVD" else three_curves(spine, rows)[0].cobb
            counts.append((abs(largest - largest_angle(labels)), *match_curves(truth, found), len(truth), len(found)))
        error, detected, false, labelled, reported = np.mean(counts, axis=0)
        figures = (error, 100 * detected / labelled, 100 * false / reported)
        table.append([name, reference_name, *(f"{figure:.2f}" for figure in figures)])
    return markdown(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", action="extend", type=Path, required=True, metavar="DIR")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--steps", type=int, help="instead of the small presets' own")
    try:
        print(ablate(**vars(parser.parse_args())))
    except (TrainingError, OSError) as error:
        sys.exit(f"Error: {error}")
