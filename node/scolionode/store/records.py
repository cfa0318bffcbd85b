"""What the spool stores and answers with. Times are seconds since the epoch."""

import hashlib
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Literal

from pydicom import Dataset, dcmread

from scolio.measurements.film import FilmReport
from scolio.report.study import StudyReport
from scolionode.dicom.identity import Kind
from scolionode.dicom.verdict import State

ResultKind = Kind | Literal["hl7"]


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """Who sent an instance, and what its header says."""

    source: str
    """The calling AE title."""
    address: str
    site: str | None = ""
    """The destinations that its source is tied to. Films of two sites never meet, whatever their UIDs."""
    sop_class_uid: str
    sop_instance_uid: str
    study_uid: str = ""
    study_date: str = ""
    patient_id: str = ""
    issuer: str | None = ""
    birth_date: str = ""
    patient_name: str = ""
    accession: str = ""
    description: str = ""
    """Of the series."""
    unit: str = ""
    """The X-ray unit."""


@dataclass(frozen=True)
class Encoded:
    """A result on its way into the spool."""

    kind: ResultKind
    sop_class_uid: str
    sop_instance_uid: str
    content: bytes
    """A whole DICOM file, or an HL7 message."""
    heading: bytes | None = None
    """An SR without its content. It outlasts the file, so that a later SR can name this one as its predecessor."""
    series_uid: str = ""


@dataclass(frozen=True)
class Result:
    kind: ResultKind
    sop_class_uid: str
    sop_instance_uid: str
    path: Path | None
    """None after the retention time."""
    series_uid: str = ""
    digest: str | None = None

    def intact(self) -> bool:
        """Whether its file is there, and holds what was stored."""
        try:
            content = self.path.read_bytes() if self.path else b""
        except OSError:
            return False
        if self.digest is None:  # Format 1 kept none, but a file that is cut short is not written back the same.
            return _survives_rewriting(content)
        return hashlib.sha256(content).hexdigest() == self.digest


@dataclass(frozen=True)
class Delivery:
    """One result for one destination."""

    id: int
    job: int
    """The newest of those that its revision reports."""
    study: int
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
    def kind(self) -> ResultKind:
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
    times: dict[str, float]
    """Seconds by stage: receive (with its sync), sync, wait, decode, network, curves, priors, results."""
    tries: int
    """How often it has crashed or hung a worker."""
    has_film: bool
    instances: int
    """More than 1 for a study of another class than films, such as CT."""
    anyway: bool
    """It was passed over, and an admin has asked for it."""
    silent: bool
    """It was fetched for a comparison alone, and its results go nowhere."""
    study: int | None
    """None for an instance that was passed over."""
    replaced_by: int | None
    """The job of a later copy of the same film."""
    revision: int | None
    """The number of the study's newest revision that reports it. The next three are that revision's."""
    report: StudyReport | None = field(repr=False)
    results: tuple[Result, ...]
    deliveries: tuple[Delivery, ...]
    model_film: FilmReport | None = field(repr=False)
    """What the model made of it."""
    heading: bytes | None = field(repr=False)
    image_digest: str

    @property
    def film(self) -> FilmReport | None:
        """As its report has it, with any person's corrections."""
        films = self.report.films if self.report else ()
        return next((film for film in films if film.uid == self.sop_instance_uid), self.model_film)


@dataclass(frozen=True, kw_only=True)
class Study:
    id: int
    study_uid: str
    instance_uid: str
    """Of a film that is a study of its own; empty for a whole study."""
    patient_id: str
    issuer: str | None
    birth_date: str
    patient_name: str
    accession: str
    study_date: str
    unit: str
    received: float
    updated: float
    revision: int
    """The newest number; 0 before the first report."""
    review: Literal["open", "approved", "corrected", "rejected"] | None
    """None for a study that is not on the worklist."""
    urgent: bool
    """It has a warning, a film that was not measured, or possible progression."""
    withdrawn: bool
    """Its films have all come again under another patient or study."""
    background: bool
    """Its films were fetched."""
    report_at: float | None
    """When it is to be reported next."""
    changes: int
    resend: bool
    searches: int


@dataclass(frozen=True, kw_only=True)
class Revision:
    study: int
    number: int
    made: float
    report: StudyReport = field(repr=False)
    jobs: tuple[int, ...]
    """In the order of the report's films, as are the digests."""
    image_digests: tuple[str, ...]
    fingerprint: str
    """Empty for one from before the spool kept reports. Its films have no frame."""
    stored_heading: bytes | None = field(repr=False)
    results: tuple[Result, ...]
    deliveries: tuple[Delivery, ...]

    @property
    def heading(self) -> Dataset | None:
        """Its SR's UIDs, patient and study."""
        return dcmread(BytesIO(self.stored_heading)) if self.stored_heading else None


@dataclass(frozen=True)
class Alert:
    """Results have gone out for a film that later came again under another patient or study."""

    study: int
    job: int

    @property
    def text(self) -> str:
        return (
            f"The film of job {self.job} came again under another patient or study, after its results had gone out. "
            "Remove those results from the PACS."
        )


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


def _survives_rewriting(content: bytes) -> bool:
    try:
        dataset, again = dcmread(BytesIO(content)), BytesIO()
        dataset.save_as(again)
        last = dataset.get_item(max(dataset.keys()))
    except Exception:  # pydicom raises errors of every type on a damaged file.
        return False
    return again.getvalue() == content and last.tag.group > 0x0040
