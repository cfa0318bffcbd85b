"""What a call asks for, and the processes that measure its films."""

import math
import os
from collections import Counter
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from pathlib import Path

import psutil

from scolio.image.vocabulary import SHIPPED
from scolio.runtime import Choice
from scolionode.config.fields import ConfigError
from scolionode.config.loading import load_vocabulary
from scolionode.engine.studies import report_studies
from scolionode.engine.tasks import FilmFile, Outcome, Setup, StudyFiles
from scolionode.research.batch.inputs import Input
from scolionode.research.errors import CallError
from scolionode.research.file_names import new_file

_BYTES_A_WORKER = 2**30
_STUDIES_A_WORKER = 8
"""With fewer, loading another copy of the model takes longer than it saves."""
_MOST_WORKERS = 32


@dataclass(frozen=True, kw_only=True)
class Request:
    paths: tuple[str, ...]
    as_json: bool
    out: Path | None
    ignore_orientation: bool
    model: Path | None
    runtime: Choice
    workers: int | None
    words: Path | None = None
    csv: Path | None = None
    visits: Path | None = None
    key_file: Path | None = None
    """With one, the tables are pseudonymised."""
    coco: Path | None = None
    priors: tuple[Path, ...] = ()
    one_study: bool = False

    def csv_path(self) -> Path | None:
        """Where the call wants its CSV. Unless --csv gave the name, a file may already have it."""
        if self.csv:
            return new_file(self.csv, "--csv")
        if not self.out and (self.as_json or self.visits or not any(Path(path).is_dir() for path in self.paths)):
            return None
        return (self.out or Path()) / "measurements.csv"

    def film(self, file: Input) -> FilmFile:
        return FilmFile(Path(file.path), file.source, not self.ignore_orientation)

    def setup(self, threads: int | None = None) -> Setup:
        """Raises `CallError`."""
        try:
            vocabulary = load_vocabulary(self.words) if self.words else SHIPPED
        except ConfigError as error:
            raise CallError(error.message) from None
        return Setup(self.model, self.runtime, threads, vocabulary=vocabulary)

    def outcomes(self, studies: Iterable[StudyFiles], count: int) -> Generator[Outcome, None, None]:
        """In order, measured on every core. `count` is how many studies there will be."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        room = psutil.virtual_memory().available // _BYTES_A_WORKER
        workers = self.workers or max(1, min(cores, room, math.ceil(count / _STUDIES_A_WORKER), _MOST_WORKERS))
        threads = max(1, cores // workers) if workers > 1 else None
        return report_studies(self.setup(threads), studies, workers)


@dataclass(frozen=True)
class BatchSummary:
    statuses: Counter[str]
    """How many files were measured, refused, failed and skipped."""
    wrong_prior: bool
    """A prior was not of the patient of a study, or not earlier."""
