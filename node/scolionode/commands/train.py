"""`scolionode train`."""

from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("train")
@click.option("--preset", default="default")
@click.option("--data", multiple=True, required=True, type=FOLDER)
@click.option("--negatives", multiple=True, type=FOLDER)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--steps", type=click.IntRange(1))
@click.option("--network")
@click.option("--seed", default=0)
def command(preset, data, negatives, out, steps, network, seed):
    from scoliotrain.data.labels import load_films
    from scoliotrain.preset import load_preset
    from scoliotrain.run import Run

    films = [film for folder in data for film in load_films(folder) if film.split == "train"]
    others = [path for folder in negatives for path in sorted(folder.iterdir())[::2]]
    Run(load_preset(preset), films, out, others, None, steps, seed).train(network)
