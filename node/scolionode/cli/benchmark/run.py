"""One run of `scolionode bench`."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from scolio.image.reading import read
from scolio.model import Model
from scolio.runtime import Choice
from scolionode.cli.benchmark.film import COLUMNS, ROWS, Film
from scolionode.cli.benchmark.markdown import hardware
from scolionode.cli.benchmark.networks import against_pytorch
from scolionode.cli.benchmark.receiver import BenchError, running_archive
from scolionode.cli.benchmark.served import serving
from scolionode.cli.benchmark.summary import summary
from scolionode.cli.benchmark.timing import Timer
from scolionode.dicom.identity import VERSION


def benchmark(
    folder: Path | None, runtime: Choice, repeats: int, disk: Path | None, tell: Callable[[str], None]
) -> str:
    """The report as Markdown. Raises `BenchError` or `ModelError`."""
    # Loaded first, so that a TensorRT engine is in the cache before the node's start is timed.
    model = Model(folder, runtime)
    with TemporaryDirectory(prefix="scolionode-bench-", dir=disk) as name:
        scratch = Path(name)
        if shutil.disk_usage(scratch).free < (gigabytes := 1.2 + 0.35 * repeats) * 10**9:
            raise BenchError(f"The benchmark needs {gigabytes:.1f} GB free in {scratch.parent}; give another --disk.")
        with running_archive() as archive, serving(scratch, archive.port, folder, runtime) as node:
            figures = Timer(node, archive, scratch, repeats).figures(tell)
        tell("The networks against PyTorch")
        networks = against_pytorch(model, read(Film.write(scratch / "film.dcm").path), repeats)
    runtimes = ", ".join(dict.fromkeys(network.runtime.detail for network in model.networks.values()))
    return (
        f"scolionode {VERSION}, model {model.version}, {runtimes}; {hardware()}. "
        f"A 16-bit film of {ROWS:,} by {COLUMNS:,} pixels; medians of {repeats}.\n\n"
        + summary(figures, networks, model.runtime != "cpu")
    )
