"""Options that several subcommands share."""

from collections.abc import Callable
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
FOLDER = click.Path(file_okay=False, path_type=Path)
paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False))
FILE = click.Path(dir_okay=False, path_type=Path)
SHEET = click.Path(exists=True, dir_okay=False, path_type=Path)
csv_option = click.option("--csv", type=FILE, help="Write the CSV to this new file.")
date_order_option = click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy", "ymd"]),
    help="The order of day, month and year, for dates such as 01/02/2024.",
)


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    """The tables of `report` and `export`."""
    csv = click.option("--csv", type=FILE, help="Write a row for each measurement to this new file.")
    visits = click.option("--visits", type=FILE, help="Write a row for each study to this new file.")
    pseudonymise = click.option(
        "--pseudonymise", is_flag=True, help="Give each patient an alias, and leave no ID, path or date in the tables."
    )
    return csv(visits(pseudonymise(command)))


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """How the commands for files decode and measure them."""
    orientation = click.option(
        "--ignore-orientation", is_flag=True, help="For a device whose Patient Orientation is wrong."
    )
    workers = click.option(
        "--workers",
        type=click.IntRange(1, 256),
        metavar="N",
        help="How many processes measure films.  [default: up to one for each core]",
    )
    words = click.option("--words", type=SHEET, help="A YAML file, such as a node's, with your own selection.words.")
    return orientation(words(model_option(runtime_option(workers(command)))))
