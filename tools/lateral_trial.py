"""Cross-validates the lateral angles: `python -m tools.lateral_trial DATA --from MODEL --out DIR`."""

from pathlib import Path

import click

from scolio.landmarks.manifest import Manifest
from scolio.report.model import Model
from scolionode.cli.training import FOLDER, NEW_FOLDER
from scoliotrain.data.model_labels import with_model_labels
from scoliotrain.data.splits import load_splits
from scoliotrain.evaluate.lateral import LateralScore, lateral_table, score_laterals
from scoliotrain.export.model_folder import write_model
from scoliotrain.preset import Network, load_preset
from scoliotrain.train.run import Run


def _for_a_new_view(config: Network) -> Network:
    """A view takes a higher rate to learn than a site's films do."""
    optimiser = config.optimiser.model_copy(update={"fine_tuning_share": 0.6, "warmup": 40, "restarts": ()})
    return config.model_copy(update={"optimiser": optimiser})


@click.command()
@click.argument("data", type=FOLDER)
@click.option("--from", "start", required=True, type=FOLDER, help="A model that has seen no lateral film.")
@click.option("--out", required=True, type=NEW_FOLDER, help="Given again, the trial goes on.")
@click.option("--folds", type=click.IntRange(2), default=3, show_default=True)
@click.option("--steps", type=click.IntRange(1), default=600, show_default=True, help="For each network and fold.")
@click.option("--compile", "compiled", is_flag=True, help="Use `torch.compile`.")
def main(data: Path, start: Path, out: Path, folds: int, steps: int, compiled: bool) -> None:
    """Each film of DATA/lateral is scored by a model that learnt the view from the other folds and DATA/lumbar."""
    if Manifest.load(start).lateral_films:
        raise click.BadParameter("that model has trained on lateral films", param_hint="--from")
    preset, splits = load_preset("default"), load_splits([data / "lateral", data / "lumbar"], any_film=True)
    networks = {role: _for_a_new_view(preset.networks[role]) for role in ("spine", "vertebra")}
    preset = preset.model_copy(update={"networks": networks})
    films = [film for film in (*splits.train, *map(with_model_labels, splits.val)) if film.view == "lateral"]
    cases = sorted({film.case for film in films if film.scorable})
    scores: list[LateralScore] = []
    for fold in range(folds):
        held = [film for film in films if film.scorable and film.case in cases[fold::folds]]
        others = [film for film in films if film not in held]
        run = Run(preset, others, out / str(fold), start=start, steps=steps, compiled=compiled)
        if not all(run.train(role) for role in preset.networks):
            raise click.ClickException("stopped at a checkpoint; the same command goes on from there")
        write_model(run)
        scores += score_laterals(Model(run.out, "cpu"), held)
        click.echo(f"After fold {fold + 1} of {folds}\n{lateral_table(scores)}\n")


if __name__ == "__main__":
    main()
