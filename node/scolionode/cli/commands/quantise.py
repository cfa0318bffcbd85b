"""`scolionode quantise`."""

from pathlib import Path

import click

from scolionode.cli.training import FOLDER, TrainingCommand


@click.command("quantise", cls=TrainingCommand)
@click.option("--data", multiple=True, required=True, type=FOLDER, metavar="DIR...", help="Folders of labelled films.")
@click.option("--model", "folder", required=True, type=FOLDER, help="The model folder to update.")
def command(data: tuple[Path, ...], folder: Path) -> None:
    """Make a model compute in INT8 on the CPU, from the `train` films. `scolionode train` ends with this."""
    from scoliotrain.data.splits import load_splits
    from scoliotrain.export.int8 import quantise

    change = quantise(folder, load_splits(data).train)
    click.echo(f"Wrote the INT8 files to {folder}. They move an endplate's angle by a median of {change:.2f} deg.")
