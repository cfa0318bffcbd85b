"""`scolionode export`."""

from pathlib import Path

import click

from scolionode.cli.options import table_options
from scolionode.cli.record import open_record, user
from scolionode.cli.terminal import Printer, ResearchCommand


@click.command("export", cls=ResearchCommand)
@click.option("--config", "path", type=click.Path(path_type=Path), default="node.yaml", show_default=True)
@table_options
def command(path: Path, csv: Path | None, visits: Path | None, pseudonymise: bool) -> None:
    """Write the node's current reports as the tables of `report`, with the reviewed values.

    The node may be running. The key of the aliases is kept in its record.
    """
    from scolionode.research.export import export

    if not (csv or visits):
        raise click.UsageError("Give --visits FILE, --csv FILE, or both.")
    for line in export(open_record(path), csv, visits, pseudonymise=pseudonymise, user=user()):
        Printer().tell(line)
