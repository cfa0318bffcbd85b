"""Times `report` on a folder of films, and watches its memory: `python -m tools.batch_trial`."""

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


@click.command()
@click.option("--films", "counts", type=click.IntRange(1), multiple=True, default=(100, 1000), show_default=True)
def main(counts: tuple[int, ...]) -> None:
    """Each film takes 22 MB in the temporary folder."""
    rows = []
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
            seconds, megabytes = _run(folder)
            rows.append([str(count), f"{60 * count / seconds:.0f}", f"{megabytes:.0f}"])
    click.echo(f"{hardware()}\n\n{table(['Films', 'Films a minute', 'Peak memory, MB'], rows)}")


def _run(folder: Path) -> tuple[float, float]:
    """Seconds from start to exit, and the peak of the resident memory of all its processes together."""
    command, started, peak = [sys.executable, "-m", "scolionode", "report", "films"], time.perf_counter(), 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [run, *run.children(recursive=True)]))
            time.sleep(0.2)
    if run.returncode:
        raise click.ClickException(f"report ended with exit status {run.returncode}")
    return time.perf_counter() - started, peak / 1e6


if __name__ == "__main__":
    main()
