"""What goes to a worker process, and what comes back."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from pydicom import Dataset

from scolio.followup.comparison import Reference
from scolio.followup.prior import DatedFilm
from scolio.image.radiograph import Radiograph
from scolio.measurements.film import FilmReport
from scolio.runtime import Choice
from scolio.study import StudyReport
from scolionode.config.monitoring import LogSettings
from scolionode.spool.records import Encoded, ResultKind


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
    template: str | None = None
    """The text of a site's own template for the impression."""
    threshold: float = 5.0
    """Degrees from which a rise is possible progression."""


@dataclass(frozen=True)
class Loaded:
    model_version: str
    runtime: str


@dataclass(frozen=True)
class Film:
    """A DICOM file or a picture."""

    path: Path
    source: str | None = None
    """What the report calls it."""
    trust_orientation: bool = True
    anyway: bool = False
    """An admin has asked for it, so the pixels decide the view, whatever the header says."""
    failure: tuple[str, str] | None = None
    """A code and a reason. With these the film has been set aside, and its pixels are left alone."""
    heading: bytes | None = None
    """Stands in for the header of a file that has been deleted."""


@dataclass(frozen=True)
class Measured:
    film: FilmReport
    header: Dataset | None = None
    """None for a picture, and for a file whose header cannot be read."""
    heading: bytes | None = None
    """A small DICOM file with the film's UIDs, patient and study."""
    image_digest: str = ""
    """The same for two films on which the same landmarks mean the same."""
    times: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Wanted:
    """The outputs to make of a report."""

    kinds: tuple[ResultKind, ...] = ()
    picture: bool = False
    radiographs: bool = False
    pdf: bool = False
    """As a plain file. The kind `pdf` is a DICOM object."""
    predecessor: bytes | None = None
    """The heading of the study's last SR."""
    superseded: tuple[Reference, ...] = ()
    """What a rejection note withdraws."""
    reviewed_before: bool = False
    """Whether an earlier revision was a person's, so that an HL7 message corrects a final result."""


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
class Study:
    """Files to report together."""

    films: tuple[Film, ...]
    priors: tuple[DatedFilm, ...] | Future[tuple[DatedFilm, ...]] = ()
    """A future is waited for only once the films are measured."""
    wanted: Wanted = Wanted()
    whole_only: bool = False
    """Refuses every film but a whole frontal one, as `measure` does."""


@dataclass(frozen=True, kw_only=True)
class Outcome(Rendered):
    report: StudyReport
    headers: tuple[Dataset | None, ...]
    """One for each film."""


@dataclass(frozen=True)
class Fault:
    """The answer to a task that raised an error."""
