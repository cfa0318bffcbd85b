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
    """Fit a model's 90% intervals and warning thresholds to the `val` films."""
    from scolio.report.model import Model
    from scoliotrain.evaluate.calibration import calibrated, cross_fit, fit, fit_lateral, observe
    from scoliotrain.evaluate.lateral import score_laterals
    from scoliotrain.evaluate.validation_films import validation_films

    model = Model(folder)
    films = validation_films(model, data)
    observations = observe(model, films)
    click.echo(cross_fit(observations, model.manifest.thresholds))
    if folder:
        limits = fit_lateral(score_laterals(model, films), fit(observations, model.manifest.thresholds))
        manifest = calibrated(model.manifest, limits)
        manifest.save(folder)
        click.echo(f"\nThresholds are written to {folder / 'manifest.json'}. The model is now {manifest.version}.")
