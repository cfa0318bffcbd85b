"""What goes to a worker process, and what comes back."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from pydicom import Dataset

from scolio.followup.facts import StudyFacts
from scolio.image.patient import Patient
from scolio.image.radiograph import Radiograph
from scolio.image.vocabulary import SHIPPED, Vocabulary
from scolio.measurements.film import FilmReport
from scolio.report.assembly import ReportSettings
from scolio.report.study import StudyReport
from scolio.runtime import Choice
from scolionode.config.monitoring import LogSettings
from scolionode.config.result_kinds import Kind
from scolionode.store.records import Encoded


@dataclass(frozen=True)
class Setup:
    """The first message. Its answer is a `Loaded`, or the `ModelError`."""

    model: Path | None = None
    runtime: Choice = "auto"
    threads: int | None = None
    station: str = ""
    """The node's AE title."""
    font: Path | None = None
    """For text that the shipped font cannot set."""
    logging: LogSettings | None = None
    """None for a command, which says itself what went wrong."""
    report: ReportSettings = field(default_factory=ReportSettings)
    vocabulary: Vocabulary = SHIPPED


@dataclass(frozen=True)
class Loaded:
    model_version: str
    runtime: str


@dataclass(frozen=True)
class FilmFile:
    """A DICOM file or a picture."""

    path: Path | None
    """None once the file has expired."""
    source: str | None = None
    """What the report calls it."""
    trust_orientation: bool = True
    forced: bool = False
    """An admin has asked for it, so the pixels decide the view, whatever the header says."""
    failure: tuple[str, str] | None = None
    """A code and a reason. With these the film has been set aside, and its pixels are left alone."""
    short_header: bytes | None = None
    """It says whose the film is, whatever the file says."""
    patient: Patient | None = None
    """Its study's, which the results name."""


@dataclass(frozen=True)
class Measured:
    film: FilmReport
    header: Dataset | None = None
    """None for a picture, and for a file whose header cannot be read."""
    short_header: bytes | None = None
    pixels: str = ""
    """The digest of its stored values and geometry. Empty when it could not be decoded."""
    basis: str = ""
    """The digest of all that the model's marks follow from: those pixels, the header's hints and the model."""
    times: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Outputs:
    """What to make of a report."""

    kinds: tuple[Kind, ...] = ()
    picture: bool = False
    radiographs: bool = False
    pdf: bool = False
    """As a plain file. The kind `pdf` is a DICOM object."""
    predecessor: bytes | None = None
    """The short header of the study's last SR."""
    earlier: FilmFile | None = None
    """The film that the report's comparison is with."""
    earlier_film: FilmReport | None = None
    """That film's own report."""


@dataclass(frozen=True)
class Rendered:
    results: tuple[Encoded, ...] = ()
    picture: bytes = b""
    """PNG. Empty when no film could be decoded."""
    pdf: bytes = b""
    radiographs: tuple[Radiograph | None, ...] = ()
    """One for each film, as decoded."""
    problem: str | None = None
    """Why the results that were wanted could not be made."""


@dataclass(frozen=True)
class StudyFiles:
    """Files to report together."""

    films: tuple[FilmFile, ...]
    others: Sequence[StudyFacts] | Future[Sequence[StudyFacts]] = ()
    """The studies that may be its earlier visits. A future is waited for only once the films are measured."""
    outputs: Outputs = Outputs()


@dataclass(frozen=True, kw_only=True)
class Outcome(Rendered):
    report: StudyReport
    facts: StudyFacts
    headers: tuple[Dataset | None, ...]
    """One for each film."""


@dataclass(frozen=True)
class Fault:
    """The answer to a task that raised an error."""
