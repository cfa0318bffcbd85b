"""How long a four-film study waits for its results once it has gone quiet."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from scolionode.bench.film import SOP_CLASS, Film, renewed_study
from scolionode.bench.receiver import Archive
from scolionode.bench.senders import send
from scolionode.bench.served import Served

QUIET_SECONDS = 5
"""A quarter of what `init` writes, so that less of the measuring can hide in it."""


@dataclass(frozen=True)
class StudyFigures:
    after_quiet: float
    """Median seconds from the end of the quiet time to the last result."""
    bare: float
    """Median seconds of a bare C-STORE of the four."""
    measured: int
    """How many of the films the model measured."""


def time_study(node: Served, archive: Archive, folder: Path, repeats: int) -> StudyFigures:
    """The node must gather studies with `QUIET_SECONDS`."""
    films, waits, bare, measured = Film.write_study(folder), [], [], 0
    for _ in range(repeats):
        paths = renewed_study(films)
        sent, job = send(node.port, *paths), node.last_job(measured=False)
        arrived = archive.wait(1, *(delivery.result.sop_class_uid for delivery in job.deliveries))
        waits.append(max(arrived.values()) - sent.answered - QUIET_SECONDS)
        measured = sum(film.status == "measured" for film in job.report.films) if job.report else 0
        sent = send(archive.port, *paths)
        archive.wait(len(paths), SOP_CLASS)
        bare.append(sent.answered - sent.connecting)
    return StudyFigures(statistics.median(waits), statistics.median(bare), measured)
