"""`scolionode report`."""

from pathlib import Path
from typing import Any

import click

from scolionode.cli.options import FOLDER, csv_option, paths_argument, reading_options


@click.command("report")
@paths_argument
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each study.")
@click.option(
    "--out", type=FOLDER, help="Save JSON, a picture, a PDF and DICOM results for each study, and a CSV, here."
)
@csv_option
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
def command(**options: Any) -> None:
    """Report whole studies: frontal, lateral and bending films, from files, folders or ZIP files.

    DICOM files are grouped by patient and study, and a patient's visits are compared. A picture is a study of its
    own. A folder also gives measurements.csv in the current folder, unless --json, --out or --csv is given. After an
    interruption, the same call goes on where it stopped. Exits 0 when every input was measured or refused, 1 when
    one was unreadable, and 2 for a wrong call.
    """
    from scolionode.research.batch.report_run import report_all
    from scolionode.research.batch.request import Request

    raise click.exceptions.Exit(report_all(Request(**options)))
