from itertools import chain
from pathlib import Path

import click

_COLOURS = {"warn": "yellow", "FAIL": "red"}


@click.command()
@click.option("--config", "path", type=click.Path(path_type=Path), default="node.yaml", show_default=True)
def command(path: Path) -> None:
    """Say what works in a configuration, and how to cure what does not.

    It loads the model, tries the store, ports and certificates, and asks each destination what it accepts. Run it as
    the user who runs the node; the node may be running. Exits 1 if anything fails.
    """
    from scolionode.config.loading import load

    config = load(path)

    from scolionode.setup.access_checks import check_access
    from scolionode.setup.check_line import Line
    from scolionode.setup.local_checks import check_machine
    from scolionode.setup.peer_checks import check_destination
    from scolionode.setup.store_checks import check_store

    failures = 0
    for line in chain(
        [Line("ok", "configuration", f"{path} is valid")],
        check_machine(config),
        check_store(config),
        check_access(config),
        *(check_destination(config, destination) for destination in config.destinations),
    ):
        click.secho(str(line), fg=_COLOURS.get(line.verdict))
        failures += line.verdict == "FAIL"
    click.echo(f"Checks that failed: {failures}." if failures else "Every check passed.")
    raise SystemExit(bool(failures))
