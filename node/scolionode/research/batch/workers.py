"""The pipeline as a command runs it: on every core."""

import math
import os
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import psutil

from scolio.errors import ModelError
from scolionode.engine.studies import report_studies
from scolionode.engine.tasks import FilmFile, Outcome, Setup, StudyFiles
from scolionode.research.batch.request import Request
from scolionode.research.batch.survey import Entry

_BYTES_A_WORKER = 2**30
_STUDIES_A_WORKER = 8
"""With fewer, loading another copy of the model takes longer than it saves."""
_MOST_WORKERS = 32


@contextmanager
def command_run() -> Iterator[None]:
    try:
        # pydicom warns about every malformed value, and quotes it.
        with warnings.catch_warnings(action="ignore"):
            yield
    except ModelError as error:
        # Status 1 would say that a film is at fault.
        raise click.UsageError(str(error)) from None


def film_of(entry: Entry, request: Request) -> FilmFile:
    return FilmFile(Path(entry.input.path), entry.input.source, not request.ignore_orientation)


def outcomes(request: Request, studies: Iterable[StudyFiles], count: int) -> Generator[Outcome, None, None]:
    """In order. `count` is how many studies there will be."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    room = psutil.virtual_memory().available // _BYTES_A_WORKER
    workers = request.workers or max(1, min(cores, room, math.ceil(count / _STUDIES_A_WORKER), _MOST_WORKERS))
    threads = max(1, cores // workers) if workers > 1 else None
    return report_studies(Setup(request.model, request.runtime, threads), studies, workers)
