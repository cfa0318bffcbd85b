"""`scolionode retrain`."""

from pathlib import Path

import click

from scolionode.cli.commands import export_reviewed
from scolionode.cli.training import FOLDER, NEW_FOLDER, TrainingCommand


@click.command("retrain", cls=TrainingCommand)
@click.option("--config", "path", type=click.Path(path_type=Path), default="node.yaml", show_default=True)
@click.option("--out", required=True, type=NEW_FOLDER, help="The model folder to write. Given again, its run goes on.")
@click.option(
    "--reviews", type=NEW_FOLDER, default="reviewed-films", show_default=True, help="Where the reviews are exported."
)
@click.option("--data", multiple=True, type=FOLDER, metavar="DIR...", help="Further folders of labelled films.")
@click.option("--negatives", multiple=True, type=FOLDER, metavar="DIR...", help="Films to refuse; every second trains.")
@click.option(
    "--steps", type=click.IntRange(1), help="Steps for each network, instead of a number that suits the data."
)
@click.pass_context
def command(
    ctx: click.Context,
    path: Path,
    out: Path,
    reviews: Path,
    data: tuple[Path, ...],
    negatives: tuple[Path, ...],
    steps: int | None,
) -> None:
    """Train the node's next model on its reviews, and say whether to switch to it.

    The node's own model and settings are not changed.
    """
    from scolio.report.model import Model
    from scolionode.config.loading import load
    from scoliotrain.retraining import retrain

    if (out / "model-card.md").exists() or ((out / "manifest.json").exists() and not (out / "training").exists()):
        raise click.BadParameter(f"{out} holds a finished model; give a new folder", param_hint="--out")
    current = Model(load(path).model, "cpu")
    ctx.invoke(export_reviewed.command, folder=reviews, path=path)
    comparison = retrain(current, [reviews, *data], negatives, out, steps)
    click.echo(comparison.text())
    if comparison.switch:
        click.echo(f"To do so, set `model: {out.resolve()}` in {path} and restart the node.")
