"""`scolionode agreement`."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from scolionode.cli.options import FOLDER, SHEET, date_order_option, paths_argument, reading_options
from scolionode.cli.terminal import Printer, ResearchCommand


@click.command("agreement", cls=ResearchCommand)
@paths_argument
@click.option("--readings", required=True, type=SHEET, help="A CSV or XLSX file with your own measurements.")
@click.option("--out", type=FOLDER, help="Write agreement.html here.  [default: the current folder]")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON, and write the page only with --out.")
@click.option("--key", metavar="COLUMN", help="The column that names the film, if its heading is not recognised.")
@click.option("--patient", metavar="COLUMN", help="The same for the patient's ID.")
@click.option("--date", metavar="COLUMN", help="The same for the study's date.")
@date_order_option
@click.option(
    "--cobb", metavar="COLUMN", multiple=True, help="A column of the largest Cobb angle. Repeat it for each reader."
)
@click.option(
    "--numbered", type=click.Choice(["readers", "curves"]), help="What columns such as Cobb 1 and Cobb 2 hold."
)
@reading_options
def command(readings: Path, **options: Any) -> None:
    """Show how well the model agrees with your own readings of your own films, on one HTML page.

    A PATH holds films, or the results of `report`: its --out folder, one of its tables, or its JSON lines. Those are
    not measured again. The readings name each film by its file, its accession number, its study UID, or a patient ID
    and a date. Rows that match no film, or several, are listed and left out. Exits 1 when a matched film was
    unreadable, and 2 for a wrong call.
    """
    from scolionode.research.agreement.columns import Hints
    from scolionode.research.agreement.run import AgreementRun
    from scolionode.research.batch.request import Request

    hints = Hints(**{each.name: options.pop(each.name) for each in fields(Hints)})
    request, printer = Request(**options), Printer()
    run = AgreementRun(request, readings, hints, printer)
    printer.show(json.dumps(run.result.to_dict()) if request.as_json else run.result.text())
    if request.out or not request.as_json:
        printer.tell(f"Wrote {run.write_page()}.")
    raise click.exceptions.Exit(int(any(pair.failed for pair in run.result.pairs)))
