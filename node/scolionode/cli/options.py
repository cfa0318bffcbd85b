"""Options that several subcommands share."""

from pathlib import Path

import click

model_option = click.option(
    "--model",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A model folder that `train` wrote.  [default: the shipped model]",
)
runtime_option = click.option(
    "--runtime",
    type=click.Choice(["auto", "tensorrt", "cpu"]),
    default="auto",
    show_default=True,
    help="Where the networks run; auto takes TensorRT where it works.",
)
