"""`scolionode build-engine`."""

from pathlib import Path

import click

from scolionode.cli.options import model_option


@click.command("build-engine")
@model_option
def command(model: Path | None) -> None:
    """Build the TensorRT engines for this machine's GPU, so that the node need not at its start.

    Each engine is compared with the CPU, then saved under XDG_CACHE_HOME or ~/.cache. Run this as the node's user.
    """
    from scolio.landmarks.manifest import SHIPPED, Manifest
    from scolio.runtime.engines import open_engine

    folder = model or SHIPPED
    for role in Manifest.load(folder).graphs:
        click.echo(f"{role}: building, which can take minutes, unless the cache has it", err=True)
        _, path = open_engine(folder / f"{role}.onnx", must_cache=True)
        click.echo(f"{role}: agrees with the CPU; {path}")
