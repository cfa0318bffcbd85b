"""One run of `scolionode bench`."""

import math
import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from scolio.image.reading import read
from scolio.report.model import Model
from scolio.runtime import Choice
from scolionode.bench.film import COLUMNS, ROWS, Film
from scolionode.bench.markdown import hardware
from scolionode.bench.networks import against_pytorch
from scolionode.bench.receiver import BenchError, running_archive
from scolionode.bench.served import serving
from scolionode.bench.summary import summary
from scolionode.bench.timing import Timer
from scolionode.bench.whole_study import QUIET_SECONDS, time_study
from scolionode.dicom.identity import VERSION


def benchmark(
    folder: Path | None, runtime: Choice, repeats: int, disk: Path | None, tell: Callable[[str], None]
) -> str:
    """The report as Markdown. Raises `BenchError` or `ModelError`."""
    # Loaded first, so that a TensorRT engine is in the cache before the node's start is timed.
    model = Model(folder, runtime)
    with TemporaryDirectory(prefix="scolionode-bench-", dir=disk) as name:
        scratch = Path(name)
        if shutil.disk_usage(scratch).free < (gigabytes := 1.2 + 0.45 * repeats) * 10**9:
            raise BenchError(f"The benchmark needs {gigabytes:.1f} GB free in {scratch.parent}; give another --disk.")
        with running_archive() as archive:
            with serving(scratch, archive.port, folder, runtime) as node, closing(node.store):
                figures = Timer(node, archive, scratch, repeats).figures(tell)
            shutil.rmtree(scratch / "spool")
            tell("A study of four films")
            gathering = {"quiet_seconds": QUIET_SECONDS}
            with serving(scratch, archive.port, folder, runtime, studies=gathering) as node, closing(node.store):
                study = time_study(node, archive, scratch, math.ceil(repeats / 2))
        tell("The networks against PyTorch")
        networks = against_pytorch(model, read(Film.write(scratch / "film.dcm").path), repeats)
    runtimes = ", ".join(dict.fromkeys(network.runtime.detail for network in model.networks.values()))
    return (
        f"scolionode {VERSION}, model {model.version}, {runtimes}; {hardware()}. "
        f"A 16-bit film of {ROWS:,} by {COLUMNS:,} pixels; medians of {repeats}.\n\n"
        + summary(figures, study, networks, model.runtime != "cpu")
    )
