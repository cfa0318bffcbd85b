"""`scolionode calibrate`."""

from pathlib import Path

import click

from scolionode.cli.training import FOLDER, TrainingCommand


@click.command("calibrate", cls=TrainingCommand)
@click.option("--data", multiple=True, required=True, type=FOLDER, metavar="DIR...", help="Folders of labelled films.")
@click.option(
    "--model",
    "folder",
    type=FOLDER,
    help="The model folder to update. Without it, only the shipped model's figures are shown.",
)
def command(data: tuple[Path, ...], folder: Path | None) -> None:
    """Fit a model's 90% intervals, its warning thresholds and the points that it reports to the `val` films."""
    from scolio.report.model import Model
    from scoliotrain.evaluate.calibration import calibrate
    from scoliotrain.evaluate.validation_films import validation_films

    model = Model(folder)
    manifest, tables = calibrate(model, validation_films(model, data), model.networks)
    if not tables and manifest == model.manifest:
        raise click.ClickException("these films are too few to calibrate anything")
    click.echo("\n\n".join(tables))
    if folder:
        manifest.save(folder)
        click.echo(f"\nThresholds are written to {folder / 'manifest.json'}. The model is now {manifest.version}.")
