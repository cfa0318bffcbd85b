"""What the spool stores and answers with. Times are seconds since the epoch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scolio.measurements.assessment import Assessment
from scolionode.dicom.identity import Kind

State = Literal["queued", "measuring", "measured", "refused", "skipped", "failed"]
ResultKind = Kind | Literal["hl7"]


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """Who sent an instance, and what its header says."""

    source: str
    """The calling AE title."""
    address: str
    sop_class_uid: str
    sop_instance_uid: str
    study_uid: str = ""
    study_date: str = ""
    patient_id: str = ""
    patient_name: str = ""
    accession: str = ""
    description: str = ""
    """Of the series."""
    unit: str = ""
    """The X-ray unit."""


@dataclass(frozen=True)
class Verdict:
    """How a job ended."""

    state: State
    reason_code: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Encoded:
    """A result on its way into the spool."""

    kind: Kind
    sop_class_uid: str
    sop_instance_uid: str
    content: bytes
    """A whole DICOM file."""
    heading: bytes | None = None
    """An SR without its content. It outlasts the file, so that a later SR can name this one as its predecessor."""
    series_uid: str = ""


@dataclass(frozen=True)
class Result:
    kind: Kind
    sop_class_uid: str
    sop_instance_uid: str
    path: Path | None
    """None after the retention time."""


@dataclass(frozen=True)
class Delivery:
    """One result for one destination."""

    id: int
    job: int
    destination: str
    state: Literal["pending", "delivered", "rejected"]
    tries: int
    """Those that failed on this very result; an unreachable destination does not count."""
    error: str | None
    delivered: float | None
    seconds: float | None
    """Spent sending it."""
    result: Result

    @property
    def kind(self) -> Kind:
        return self.result.kind


@dataclass(frozen=True, kw_only=True)
class Job(Arrival):
    id: int
    state: State
    received: float
    finished: float | None
    reason: str | None
    reason_code: str | None
    note: str | None
    """What else an admin should know: that it was a repeat, or that no prior could be fetched."""
    assessment: Assessment | None
    times: dict[str, float]
    """Seconds by stage: receive (with its sync), sync, wait, decode, network, curves, priors, results."""
    tries: int
    """How often it has crashed or hung a worker."""
    has_film: bool
    results: tuple[Result, ...]
    """The latest of each kind."""
    deliveries: tuple[Delivery, ...]


@dataclass(frozen=True)
class Backlog:
    """A destination's queue."""

    pending: int = 0
    rejected: int = 0
    oldest: float | None = None
    """When the oldest pending result was queued."""
    last_error: str | None = None
    last_error_at: float | None = None
    last_delivered_at: float | None = None
