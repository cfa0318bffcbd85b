"""`scolionode measure`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from scolionode.cli.options import model_option, runtime_option

if TYPE_CHECKING:
    from scolio.runtime import Choice

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command("measure")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each input.")
@click.option("--out", type=_FOLDER, help="Save JSON, an overlay and DICOM results for each input, and a CSV, here.")
@click.option("--csv", type=click.Path(dir_okay=False, path_type=Path), help="Write the CSV to this new file.")
@click.option("--coco", type=_FOLDER, help="Save pictures and landmarks here as COCO keypoints, to correct in CVAT.")
@click.option(
    "--prior",
    metavar="REPORT",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Compare with this earlier structured report of the same patient.",
)
@click.option("--ignore-orientation", is_flag=True, help="For a device whose Patient Orientation is wrong.")
@model_option
@runtime_option
def command(
    paths: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    csv: Path | None,
    coco: Path | None,
    prior: Path | None,
    ignore_orientation: bool,
    model: Path | None,
    runtime: "Choice",
) -> None:
    """Measure DICOM, PNG or JPEG files, or folders of them.

    A folder also gives measurements.csv in the current folder, unless --json, --out or --csv is given. No file is
    ever overwritten. Exits 0 when every input was measured or refused, 1 when one was unreadable, and 2 for a
    wrong call.
    """
    from scolionode.cli.batch.request import Request
    from scolionode.cli.batch.run import measure_all

    request = Request(paths, as_json, out, csv, coco, prior, not ignore_orientation, model, runtime)
    raise click.exceptions.Exit(measure_all(request))
