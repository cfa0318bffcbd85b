"""One film's round trip and the peak memory of a released tree and of this one, in one run.

    git worktree add ../released COMMIT
    python -m tools.compare_release ../released

Both nodes run with the same model folder, and take turns, so that both meet the same machine. Run it on an idle one.
"""

import os
import statistics
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from scolionode.cli.benchmark.film import COLUMNS, ROWS, Film
from scolionode.cli.benchmark.markdown import hardware, table
from scolionode.cli.benchmark.receiver import Archive, running_archive
from scolionode.cli.benchmark.senders import send
from scolionode.cli.benchmark.served import Served, serving
from scolionode.dicom.identity import SOP_CLASSES

MOST_RATIO, MOST_MEGABYTES = 1.4, 700
_PACKAGES = ("inference", "node", "training")
_SETTLE_SECONDS = 0.3
"""A node tidies up after its last result, on the cores that the other one is about to use."""
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("released", type=_FOLDER)
@click.option("--model", type=_FOLDER, help="A model folder that both can load.  [default: the released tree's]")
@click.option("--repeats", type=click.IntRange(1), default=15, show_default=True, help="Films behind each median.")
def main(released: Path, model: Path | None, repeats: int) -> None:
    if not (released / "node/scolionode").is_dir():
        raise click.UsageError(f"{released} is not a checkout of this project.")
    trees = {"Released": released, "This tree": Path(__file__).resolve().parents[1]}
    model = model or released / "inference/scolio/shipped"
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="scolionode-compare-")))
        archive, film = stack.enter_context(running_archive()), Film.write(scratch / "film.dcm")
        nodes = {}
        for name, tree in trees.items():
            (folder := scratch / name).mkdir()
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(tree / each) for each in _PACKAGES)}
            nodes[name] = stack.enter_context(serving(folder, archive.port, model, "cpu", environment=environment))
        turns = [[_round_trip(node, archive, film) for node in nodes.values()] for _ in range(1 + repeats)][1:]
        megabytes = [(node.peak_bytes() or float("nan")) / 10**6 for node in nodes.values()]
    medians = [[statistics.median(times) for times in zip(*trips, strict=True)] for trips in zip(*turns, strict=True)]
    rows = [
        (name, *(f"{1000 * seconds:.0f} ms" for seconds in times), f"{peak:.0f} MB")
        for name, times, peak in zip(trees, medians, megabytes, strict=True)
    ]
    click.echo(f"{hardware()}. A 16-bit film of {ROWS:,} by {COLUMNS:,} pixels; medians of {repeats}.\n")
    click.echo(
        table(("Tree", "Until Success", "Until all three results are back", "Processor time", "Peak memory"), rows)
    )
    ratio = medians[1][1] / medians[0][1]
    click.echo(f"The round trip takes {ratio:.2f} times as long. Budget: {MOST_RATIO} times, and {MOST_MEGABYTES} MB.")
    raise SystemExit(ratio > MOST_RATIO or megabytes[1] > MOST_MEGABYTES)


def _round_trip(node: Served, archive: Archive, film: Film) -> tuple[float, float, float]:
    """Seconds from the connection to Success and to the last result, and the node's seconds of processor time."""
    used, sent = _processor_seconds(node), send(node.port, film.renewed())
    back = max(archive.wait(1, *SOP_CLASSES.values()).values())
    time.sleep(_SETTLE_SECONDS)
    return sent.answered - sent.connecting, back - sent.connecting, _processor_seconds(node) - used


def _processor_seconds(node: Served) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in (node.process, *node.process.children(recursive=True)))


if __name__ == "__main__":
    main()
