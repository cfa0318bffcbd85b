"""`scolionode report`."""

import json
from pathlib import Path
from typing import Any

import click

from scolionode.cli.options import FILE, FOLDER, paths_argument, reading_options, table_options
from scolionode.cli.terminal import Printer, ResearchCommand


@click.command("report", cls=ResearchCommand)
@paths_argument
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each study.")
@click.option(
    "--out", type=FOLDER, help="Save JSON, a picture, a PDF and DICOM results for each study, and a CSV, here."
)
@table_options
@click.option(
    "--key-file",
    type=FILE,
    help="The key of the aliases. It is made if it does not exist.  [default: alias.key among your own settings]",
)
@click.option(
    "--prior",
    "priors",
    metavar="FILE",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Compare with this earlier structured report or DICOM film of the same patient. May be repeated.",
)
@click.option("--one-study", is_flag=True, help="Report all the inputs together, as for pictures of one study.")
@reading_options
def command(pseudonymise: bool, key_file: Path | None, **options: Any) -> None:
    """Report whole studies: frontal, lateral and bending films, from files, folders or ZIP files.

    DICOM files are grouped by patient and study, and a patient's visits are compared. A picture is a study of its
    own. A folder also gives measurements.csv in the current folder, unless --json, --out or a table is given. After an
    interruption, the same call goes on where it stopped. Exits 0 when every input was measured or refused, 1 when
    one was unreadable, and 2 for a wrong call.
    """
    from scolio.report.study import StudyReport
    from scolionode.research.batch.report import report_all
    from scolionode.research.batch.request import Request
    from scolionode.research.batch.text import study_text

    if key_file and not pseudonymise:
        raise click.BadParameter("give --pseudonymise too", param_hint="--key-file")
    if pseudonymise and not key_file:
        # Apart from the tables, so that it is not sent with them.
        key_file = Path(click.get_app_dir("scolionode")) / "alias.key"
    request, printer = Request(key_file=key_file, **options), Printer()

    def show(report: StudyReport) -> None:
        printer.show(json.dumps(report.to_dict()) if request.as_json else study_text(report))

    summary = report_all(request, printer, show)
    printer.end_batch(summary.statuses, wrong_prior=summary.wrong_prior, as_json=request.as_json)
