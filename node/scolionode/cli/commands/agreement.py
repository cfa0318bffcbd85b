"""`scolionode agreement`."""

from pathlib import Path
from typing import Any

import click

from scolionode.cli.options import FOLDER, paths_argument, reading_options


@click.command("agreement")
@paths_argument
@click.option(
    "--readings",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV or XLSX file with your own measurements.",
)
@click.option("--out", type=FOLDER, help="Write agreement.html here.  [default: the current folder]")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON, and write the page only with --out.")
@click.option("--key", metavar="COLUMN", help="The column that names the film, if its heading is not recognised.")
@click.option("--cobb", metavar="COLUMN", multiple=True, help="A column of Cobb angles. Repeat it for each reader.")
@reading_options
def command(readings: Path, key: str | None, cobb: tuple[str, ...], **options: Any) -> None:
    """Show how well the model agrees with your own readings of your own films, on one HTML page.

    The readings need a column for the file name, accession number or study UID, and one for the Cobb angle. Rows
    that match no film, or several, are listed and left out. Exits 1 when a matched film was unreadable, and 2 for a
    wrong call.
    """
    from scolionode.research.agreement.run import compare_all
    from scolionode.research.batch.request import Request

    raise click.exceptions.Exit(compare_all(Request(**options), readings, key, cobb))
