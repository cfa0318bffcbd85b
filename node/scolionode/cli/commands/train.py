"""`scolionode train`."""

from pathlib import Path

import click

from scolionode.cli.training import FOLDER, NEW_FOLDER, TrainingCommand


@click.command("train", cls=TrainingCommand)
@click.option("--preset", metavar="NAME", help="A preset or a YAML file.  [default: default, or the model's]")
@click.option("--data", multiple=True, required=True, type=FOLDER, metavar="DIR...", help="Folders of labelled films.")
@click.option("--out", type=NEW_FOLDER, help="The model folder to write. Given again, its run goes on.")
@click.option("--from", "source", metavar="MODEL", help="Fine-tune this model folder, or `shipped`.")
@click.option("--resume", metavar="MODEL", help="Lengthen the run of this model folder, or of `shipped`.")
@click.option("--steps", type=click.IntRange(1), help="Steps for each network, instead of the preset's.")
@click.option("--negatives", multiple=True, type=FOLDER, metavar="DIR...", help="Films to refuse; every second trains.")
@click.option("--network", metavar="ROLE", help="Train only this network of the preset, and write no model yet.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@click.option("--compile", "compiled", is_flag=True, help="Spend minutes on compiling, for faster steps. Needs g++.")
@click.option("--check", is_flag=True, help="Only check the labels.")
def command(
    preset: str | None,
    data: tuple[Path, ...],
    out: Path | None,
    source: str | None,
    steps: int | None,
    negatives: tuple[Path, ...],
    network: str | None,
    seed: int,
    check: bool,
    compiled: bool,
    resume: str | None,
) -> None:
    """Train a model on labelled films, or fine-tune one."""
    from scoliotrain.data.splits import load_negatives, load_splits
    from scoliotrain.preset import load_preset, preset_of

    if check:
        return click.echo(load_splits(data, any_film=load_preset(preset or "default").any_film).summary)
    if out is None:
        raise click.UsageError("Missing option '--out'.")
    if source and resume:
        raise click.UsageError("Give either --from or --resume.")

    from scolio.landmarks.manifest import SHIPPED, Manifest
    from scoliotrain.finishing import finish
    from scoliotrain.train.run import Run, preset_for
    from scoliotrain.train.trainer import processes

    start, resumed = (SHIPPED if name == "shipped" else Path(name) if name else None for name in (source, resume))
    model = start or resumed
    recipe = preset_of(model) if model and not preset else load_preset(preset or "default")
    foreign = (out / "manifest.json").exists() and not (out / "training").exists()
    if foreign or (model and model.resolve() == out.resolve()):
        raise click.BadParameter(f"{out} holds a model that this run would overwrite", param_hint="--out")
    splits = load_splits(data, any_film=recipe.any_film)
    recipe = preset_for(recipe, splits.train, model)
    roles = [role for role in recipe.networks if network in (None, role)]
    if not roles:
        raise click.BadParameter(f"the preset's networks are {', '.join(recipe.networks)}", param_hint="--network")
    run = Run(recipe, splits.train, out, load_negatives(negatives), start, steps, seed, compiled, resumed)
    with processes() as rank:
        if rank == 0:
            click.echo(splits.summary, err=True)
        if not all(run.train(role) for role in roles):
            raise click.ClickException("stopped at a checkpoint; the same command goes on from there")
        if rank == 0 and network is None:
            if report := finish(run, splits.val)[0]:
                click.echo(f"{report.tables()}\n")
            click.echo(f"Wrote the model {Manifest.load(out).version} and its card to {out}.")
