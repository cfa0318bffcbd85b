"""What the node and a worker process say to each other."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scolio.followup.prior import Report
from scolio.measurements.assessment import Assessment
from scolionode.config.monitoring import LogSettings
from scolionode.dicom.identity import Kind
from scolionode.spool.records import Encoded


@dataclass(frozen=True)
class Setup:
    """The first message. Its answer is a `Loaded`, or the `ModelError`."""

    model: Path | None
    runtime: Literal["auto", "tensorrt", "cpu"]
    threads: int | None
    station: str
    logging: LogSettings


@dataclass(frozen=True)
class Loaded:
    model_version: str
    runtime: str


@dataclass(frozen=True)
class Assess:
    """Answered with an `Assessed`. The worker keeps the film for the `Build` or `Draw` that follows."""

    path: Path
    trust_orientation: bool = True
    failure: tuple[str, str] | None = None
    """A code and a reason. With these the film has been set aside, and its pixels are left alone."""


@dataclass(frozen=True)
class Assessed:
    assessment: Assessment
    times: dict[str, float]


@dataclass(frozen=True)
class Build:
    """Answered with a `Built`."""

    kinds: tuple[Kind, ...]
    predecessor: bytes | None
    """The heading of the film's last SR."""
    priors: tuple[Report, ...]


@dataclass(frozen=True)
class Built:
    results: tuple[Encoded, ...]


@dataclass(frozen=True)
class Draw:
    """Answered with the capture as PNG bytes."""


@dataclass(frozen=True)
class Fault:
    """The answer to a task that raised an error."""

    error_type: str
