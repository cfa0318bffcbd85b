"""`scolionode bench`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from scolionode.cli.options import model_option, runtime_option

if TYPE_CHECKING:
    from scolio.runtime import Choice


@click.command("bench")
@click.option("--repeats", type=click.IntRange(1, 99), default=9, show_default=True, help="Runs behind each median.")
@click.option(
    "--disk",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder on the disk that the spool will use.  [default: the temporary folder]",
)
@model_option
@runtime_option
def command(repeats: int, disk: Path | None, model: Path | None, runtime: "Choice") -> None:
    """Time a node on this machine, stage by stage and against other software, and print Markdown.

    It starts a node and an archive of its own on loopback, and sends them a synthetic film. Run it on an idle machine.
    """
    from scolionode.bench.receiver import BenchError
    from scolionode.bench.run import benchmark
    from scolionode.transport.peers import PeerError

    try:
        click.echo(benchmark(model, runtime, repeats, disk, partial(click.echo, err=True)), nl=False)
    except (BenchError, PeerError) as error:
        raise click.ClickException(str(error)) from None
