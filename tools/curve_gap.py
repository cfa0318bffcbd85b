"""Why found and labelled curves differ: `python -m tools.curve_gap --data DIR`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from scolio.landmarks.spine import Spine, corners_of, direction, half_plates, midpoints
from scolio.measurements.curves import THRESHOLD, Span, find_curves
from scolio.report.model import Model
from scolionode.cli.training import FOLDER
from scoliotrain.evaluate.metrics import summarise
from scoliotrain.evaluate.running import score_films
from scoliotrain.evaluate.scoring import match_curves, score
from scoliotrain.evaluate.tables import markdown
from scoliotrain.evaluate.validation_films import validation_films

_NEAR, _REPEATS = 2.0, 20
_CAUSES = (f"Under {THRESHOLD + _NEAR:.0f} deg", "Other end vertebrae", "No such curve")
_SHARES = (1, 0.8, 0.6)


def causes(spine: Spine, other: Spine) -> Iterator[str]:
    """For each curve of `spine` that `other` lacks, the first of the causes that fits."""
    shared = next(level for level in spine.levels if level in other.levels)
    shift, others = spine.levels.index(shared) - other.levels.index(shared), find_curves(other)[0]

    def overlaps(own: Span, span: Span) -> bool:
        return (
            own.convex_right == span.convex_right and own.upper < span.lower + shift and span.upper + shift < own.lower
        )

    for own in find_curves(spine)[0]:
        if not match_curves([own], others, shift)[0]:
            yield _CAUSES[0 if own.cobb < THRESHOLD + _NEAR else 1 if any(overlaps(own, s) for s in others) else 2]


def relabelled(found: Spine, labels: Spine, share: float, rng: np.random.Generator) -> Spine:
    """`found` as a person might label it: each vertebra errs by `share` of its present difference, either way."""
    shared = [level for level in labels.levels if level in found.levels]
    corners = found.corners[[found.levels.index(level) for level in shared]]
    truth = Spine(tuple(shared), corners)
    noise = labels.angles[[labels.levels.index(level) for level in shared]] - truth.angles
    angles = truth.angles + share * noise * rng.choice([-1, 1], (len(shared), 1))
    halves = direction(angles) * np.linalg.norm(half_plates(corners), axis=-1, keepdims=True)
    return replace(truth, corners=corners_of(midpoints(corners), halves))


@click.command()
@click.option("--data", multiple=True, required=True, type=FOLDER, help="Given once for each folder.")
@click.option("--model", "folder", type=FOLDER, help="By default the shipped one.")
def main(data: Sequence[Path], folder: Path | None) -> None:
    """Sorts the missed and the false curves by cause, and scores a perfect model against noisy labels."""
    model, rng = Model(folder, "cpu"), np.random.default_rng(0)
    measured = [(each, each.spine) for each in score_films(model, validation_films(model, data)) if each.spine]
    missed = Counter(cause for each, found in measured for cause in causes(each.labels, found))
    false = Counter(cause for each, found in measured for cause in causes(found, each.labels))
    click.echo(markdown([["Cause", "Missed", "False"], *([c, str(missed[c]), str(false[c])] for c in _CAUSES)]))

    counted = [(each, found) for each, found in measured if each.score.errors and not each.score.errors.levels_off]
    rows = {"As measured": [each.score for each, _ in counted]}
    for share in _SHARES:
        rows[f"Perfect, if the labels' noise is {share} of the difference"] = [
            score(relabelled(found, each.labels, share, rng), found, each.rows) for each, found in counted * _REPEATS
        ]
    table = [[f"{len(counted)} films with levels right", "CDR, %", "FDR, %", "r, VWI", "MMAE, deg", "Bias, deg"]]
    for name, scores in rows.items():
        summary, digits = (
            summarise(scores, ["all"] * len(scores)),
            {"cdr": 0, "fdr": 0, "r_vwi": 2, "mmae": 2, "bias": 2},
        )
        table.append([name, *(f"{e.value:.{n}f}" if (e := summary[key]) else "-" for key, n in digits.items())])
    click.echo(f"\n{markdown(table)}")


if __name__ == "__main__":
    main()
