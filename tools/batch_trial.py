"""Times `report` against an older checkout's `measure`, and watches its memory: `python -m tools.batch_trial`."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click
import psutil
from pydicom import dcmread
from pydicom.uid import generate_uid

from scolionode.bench.film import Film
from scolionode.bench.markdown import hardware, table

_HERE = Path(__file__).parents[1]
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("checkout", type=_FOLDER)
@click.option("--model", type=_FOLDER, help="For both.  [default: the checkout's shipped model]")
@click.option("--films", "counts", type=click.IntRange(1), multiple=True, default=(100, 1000), show_default=True)
def main(checkout: Path, model: Path | None, counts: tuple[int, ...]) -> None:
    """CHECKOUT is the source of the release to compare with. Its `measure` is timed on the fewest films only.

    Each film takes 22 MB in the temporary folder.
    """
    model, rows = model or checkout / "inference" / "scolio" / "shipped", []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "films").mkdir()
        film = dcmread(Film.write(folder / "film.dcm").path)
        for count in sorted(counts):
            for number in range(len(list((folder / "films").iterdir())), count):
                # Every patient has two visits, so that half of the studies are compared.
                film.PatientID, film.PatientBirthDate = f"BENCHMARK-{number // 2}", "19900101"
                film.StudyDate, film.StudyInstanceUID = f"200{number % 2}0101", generate_uid()
                film.SOPInstanceUID = film.file_meta.MediaStorageSOPInstanceUID = generate_uid()
                film.save_as(folder / "films" / f"{number:05}.dcm")
            for source, command in [(checkout, "measure")] * (count == min(counts)) + [(_HERE, "report")]:
                seconds, megabytes = _run(source, folder, [command, "films", "--model", str(model)])
                rows.append([f"`{command}`", str(count), f"{60 * count / seconds:.0f}", f"{megabytes:.0f}"])
    click.echo(f"{hardware()}\n\n{table(['Command', 'Films', 'Films a minute', 'Peak memory, MB'], rows)}")


def _run(source: Path, folder: Path, arguments: list[str]) -> tuple[float, float]:
    """Seconds from start to exit, and the peak of the resident memory of all its processes together."""
    packages = os.pathsep.join(str(source / part) for part in ("inference", "node", "training"))
    command, started, peak = [sys.executable, "-m", "scolionode", *arguments], time.perf_counter(), 0
    with psutil.Popen(command, cwd=folder, env=os.environ | {"PYTHONPATH": packages}, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [run, *run.children(recursive=True)]))
            time.sleep(0.2)
    if run.returncode:
        raise click.ClickException(f"{arguments[0]} ended with exit status {run.returncode}")
    return time.perf_counter() - started, peak / 1e6


if __name__ == "__main__":
    main()
