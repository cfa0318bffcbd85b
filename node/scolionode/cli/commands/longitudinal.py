"""`scolionode longitudinal`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from scolionode.cli.training import TrainingCommand


@click.command("longitudinal", cls=TrainingCommand)
@click.argument("visits", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def command(visits: Path, as_json: bool) -> None:
    """Correlate the first visit's VWI and Cobb angle with the later change.

    VISITS is the CSV that `report` writes, or a CSV or XLSX file with the columns patient, date, cobb and vwi, and
    optionally risser.
    """
    from scolionode.research.longitudinal import analyse
    from scolionode.research.visits_sheet import read_visits

    analysis = analyse(read_visits(visits))
    click.echo(json.dumps({"schema_version": 1} | asdict(analysis)) if as_json else analysis.text())
