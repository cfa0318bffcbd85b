"""Cross-validates the lateral view: `python -m tools.lateral_trial FOLDER --from MODEL --out DIR`."""

from pathlib import Path

import click

from scolio.landmarks.manifest import Manifest
from scolio.report.model import Model
from scolionode.cli.training import FOLDER
from scoliotrain.data.splits import load_splits
from scoliotrain.evaluate.lateral import LateralScore, lateral_table, score_laterals
from scoliotrain.export.model_folder import write_model
from scoliotrain.preset import load_preset
from scoliotrain.train.run import Run


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--from", "start", required=True, type=FOLDER, help="A model that has seen no lateral film.")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="Given again, the trial goes on.")
@click.option("--folds", type=click.IntRange(2), default=3, show_default=True)
@click.option("--steps", type=click.IntRange(1), default=400, show_default=True, help="For each network and fold.")
def main(folder: Path, start: Path, out: Path, folds: int, steps: int) -> None:
    """Every film of FOLDER is scored by a copy of the model that was fine-tuned on the other folds' cases."""
    if Manifest.load(start).lateral_films:
        raise click.BadParameter("that model has trained on lateral films", param_hint="--from")
    splits, preset = load_splits([folder], any_film=True), load_preset("any-film")
    films = splits.train + splits.val
    cases = sorted({film.case for film in films})
    scores: list[LateralScore] = []
    for fold in range(folds):
        held = cases[fold::folds]
        run = Run(preset, [film for film in films if film.case not in held], out / str(fold), start=start, steps=steps)
        if not all(run.train(role) for role in preset.networks):
            raise click.ClickException("stopped at a checkpoint; the same command goes on from there")
        write_model(run)
        scores += score_laterals(Model(run.out, "cpu"), [film for film in films if film.case in held])
        click.echo(f"After fold {fold + 1} of {folds}\n{lateral_table(scores)}\n")


if __name__ == "__main__":
    main()
