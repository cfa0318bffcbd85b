"""`scolionode longitudinal`."""

import json
from pathlib import Path

import click

from scolionode.cli.options import FOLDER, SHEET, date_order_option
from scolionode.cli.terminal import Printer, ResearchCommand
from scolionode.research.batch.terminal import shown


@click.command("longitudinal", cls=ResearchCommand)
@click.argument("visits", type=SHEET)
@click.option("--sheet", type=SHEET, help="A CSV or XLSX file with further values of each patient, such as Risser.")
@date_order_option
@click.option("--out", type=FOLDER, help="Write longitudinal.html here.  [default: the current folder]")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON, and write the page only with --out.")
def command(visits: Path, sheet: Path | None, date_order: str | None, out: Path | None, as_json: bool) -> None:
    """Correlate the first visit's VWI, Cobb angle and other values with the later change of one curve.

    VISITS is a table that `report` or `export` wrote, or a CSV or XLSX file with the columns patient, date, cobb and
    vwi. Visits in a brace or after surgery are left out, and listed.
    """
    from scolionode.research.file_names import save_page
    from scolionode.research.longitudinal import result
    from scolionode.research.longitudinal.analysis import Analysis
    from scolionode.research.longitudinal.cohort import read_cohort

    printer = Printer()
    cohort = read_cohort(visits, sheet, date_order, printer.tell)
    for line in result.left_out_lines(cohort):
        printer.tell(line)
    analysis = Analysis(cohort)
    printer.show(json.dumps(analysis.to_dict()) if as_json else result.text(analysis))
    if out or not as_json:
        page = result.page(analysis, shown(visits.name))
        printer.tell(f"Wrote {save_page(page, (out or Path()) / 'longitudinal.html')}.")
