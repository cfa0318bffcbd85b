"""`scolionode measure`."""

import json
from pathlib import Path
from typing import Any

import click

from scolionode.cli.options import FOLDER, csv_option, paths_argument, reading_options
from scolionode.cli.terminal import Printer, ResearchCommand
from scolionode.research.batch.terminal import shown


@click.command("measure", cls=ResearchCommand)
@paths_argument
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each input.")
@click.option("--out", type=FOLDER, help="Save JSON, an overlay and DICOM results for each input, and a CSV, here.")
@csv_option
@click.option("--coco", type=FOLDER, help="Save pictures and landmarks here as COCO keypoints, to correct in CVAT.")
@click.option(
    "--prior",
    metavar="REPORT",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Compare with this earlier structured report of the same patient.",
)
@reading_options
def command(prior: Path | None, **options: Any) -> None:
    """Measure each film as a study of its own: DICOM files, pictures, or folders or ZIP files of them.

    A folder also gives measurements.csv in the current folder, unless --json, --out or --csv is given. No file is
    ever overwritten. Exits 0 when every input was measured or refused, 1 when one was unreadable, and 2 for a
    wrong call.
    """
    from scolio.report.study import LoneFilmReport
    from scolionode.research.batch.measure import measure_all
    from scolionode.research.batch.request import Request
    from scolionode.research.batch.text import as_text

    request, printer = Request(priors=(prior,) if prior else (), **options), Printer()

    def show(film: LoneFilmReport) -> None:
        printer.show(json.dumps(film.to_dict()) if request.as_json else f"{shown(film.source or '')}: {as_text(film)}")

    summary = measure_all(request, printer, show)
    printer.end_batch(summary.statuses, wrong_prior=summary.wrong_prior, as_json=request.as_json)
