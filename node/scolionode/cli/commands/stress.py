"""`scolionode stress`."""

from pathlib import Path

import click

from scolionode.cli.training import FOLDER, TrainingCommand


@click.command("stress", cls=TrainingCommand)
@click.option("--data", multiple=True, required=True, type=FOLDER, metavar="DIR...", help="Folders of labelled films.")
@click.option(
    "--negatives",
    multiple=True,
    type=FOLDER,
    metavar="DIR...",
    help="Folders of films that must be refused. Every second file is used, those that `train` leaves out.",
)
@click.option("--frontal", multiple=True, type=FOLDER, metavar="DIR...", help="Unlabelled films that must be measured.")
@click.option("--model", "folder", type=FOLDER, help="A model folder, instead of the shipped model.")
def command(
    data: tuple[Path, ...], negatives: tuple[Path, ...], frontal: tuple[Path, ...], folder: Path | None
) -> None:
    """Turn, bend, cut and invert the `val` films, and show what stays right and what is refused."""
    from scolio.report.model import Model
    from scoliotrain.data.splits import load_negatives
    from scoliotrain.evaluate.stress import stress
    from scoliotrain.evaluate.validation_films import validation_films

    model = Model(folder)
    others = load_negatives(negatives, unseen=True)
    unlabelled = [path for source in frontal for path in sorted(source.iterdir()) if path.suffix != ".json"]
    click.echo(stress(model, validation_films(model, data), others, unlabelled))
