"""What the store holds and answers with. Times are seconds since the epoch, and a `file` is a key of the storage."""

from dataclasses import dataclass, field
from typing import Literal

from scolio.followup.facts import FilmFacts, StudyFacts
from scolio.image.patient import Filing, Patient
from scolio.measurements.film import FilmReport
from scolio.report.study import StudyReport
from scolionode.config.result_kinds import Kind
from scolionode.dicom.verdict import State

ResultKind = Kind | Literal["hl7"]
Origin = Literal["sent", "fetched", "earlier"]
"""A source sent the film; an admin fetched it; or follow-up did, for a comparison."""
Basis = dict[str, str]
"""A digest of each fact that a report follows from."""


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """Who sent an instance, and what its header says."""

    source: str
    """The calling AE title."""
    address: str
    site: str = ""
    """The destinations that its source is tied to. Films of two sites never meet, whatever their UIDs."""
    sop_class_uid: str
    sop_instance_uid: str
    series_uid: str = ""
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
class Encoded:
    """A result on its way into the store."""

    kind: ResultKind
    sop_class_uid: str
    sop_instance_uid: str
    content: bytes
    """A whole DICOM file, or an HL7 message."""
    short_header: bytes | None = None
    """Of an SR. It outlasts the file, so that a later SR can name this one as its predecessor."""
    series_uid: str = ""


@dataclass(frozen=True, kw_only=True)
class Result:
    id: int
    revision: int
    """The `id` of the one that it renders; for a withdrawal, of the study's newest at the time."""
    kind: ResultKind
    sop_class_uid: str
    sop_instance_uid: str
    series_uid: str
    file: str | None
    """None after the retention time. An HL7 message or a withdrawal gets one only when it is about to be sent."""
    digest: str | None
    """SHA-256 of the file."""
    standing: bool
    """The destinations that get it should hold it."""
    withdrawal: bool


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """One result for one destination."""

    id: int
    study: int
    destination: str
    state: Literal["pending", "delivered", "rejected", "unsure", "withdrawn", "declined"]
    """`unsure` was given up after a try that got no answer. `declined` is a withdrawal that was not taken."""
    tries: int
    """Those that failed on this very result; an unreachable destination does not count."""
    unanswered: int
    """Tries after which the destination may hold it."""
    covers: tuple[int, ...]
    """The deliveries that it withdraws."""
    error: str | None
    peer_words: str | None
    """What the destination itself said. It may name the patient, so it is never logged."""
    delivered: float | None
    seconds: float | None
    """Spent sending it."""
    result: Result

    @property
    def kind(self) -> ResultKind:
        return self.result.kind


@dataclass(frozen=True, kw_only=True)
class Job(Arrival):
    """One instance as it arrived."""

    id: int
    state: State
    origin: Origin
    received: float
    finished: float | None
    reason: str | None
    reason_code: str | None
    note: str | None
    """What else an admin should know: that it was a repeat, or that the PACS could not be searched."""
    times: dict[str, float]
    """Seconds by stage: receive (with its sync), sync, wait, decode, network, curves, priors, results."""
    tries: int
    """How often it has crashed or hung a worker."""
    file: str | None
    instances: int
    """More than 1 for a study of another class than films, such as CT."""
    forced: bool
    """It was skipped, and an admin has asked for it."""
    rerun: bool
    """An admin has asked to have it measured and sent again."""
    study: int | None
    """None until it is measured, and for an instance that was skipped."""
    replaced_by: int | None
    """The job of a later copy of the same film."""
    revision: int | None = None
    """The number of the study's newest revision that reports it. The next three are that revision's."""
    report: StudyReport | None = field(default=None, repr=False)
    results: tuple[Result, ...] = ()
    deliveries: tuple[Delivery, ...] = ()
    film: FilmReport | None = field(default=None, repr=False)
    """As that report has it, or else as the model measured it."""


@dataclass(frozen=True, kw_only=True)
class Film:
    """One picture under one SOP Instance UID, however often and under whatever header it has come."""

    id: int
    study: int
    source: str
    address: str
    origin: Origin
    job: int
    """The copy whose header says whose it is. 0 for a film that is known only from a report in the PACS."""
    file: str | None
    short_header: bytes | None = field(repr=False)
    filing: Filing
    forced: bool
    facts: FilmFacts = field(repr=False)
    marks: str | None = field(repr=False)
    """The person's marks as the editor wrote them, where a person has moved any."""
    digest: str
    """Of its facts."""


@dataclass(frozen=True, kw_only=True)
class Study:
    id: int
    site: str
    source: str
    """With `address`, the sender of its latest film, which says where its results go."""
    address: str
    filing: Filing
    accession: str
    """That of its first film. The others work in links and searches too."""
    unit: str
    risser: int | None
    comment: str
    received: float
    revision: int
    """The highest number so far; 0 before the first report."""
    review: Literal["open", "approved", "corrected", "rejected"] | None
    """None for a study that is not on the worklist."""
    rank: int
    """Its place on the worklist: the highest comes first."""
    reason: str
    """Why it has that rank."""
    outdated: bool
    """It is signed, and its facts now give another report."""
    withdrawn: bool
    """No report of it stands, because a film has come again under another patient or study."""
    routed: bool
    """Its results go to the destinations. False for one that was fetched for a comparison alone."""
    background: bool
    """Its films were fetched, so new ones go first."""
    due: float | None
    """When its report is to be brought up to date."""
    changed: bool
    """A fact has changed since it last was."""
    changes: int
    """Counts every cause to do so, so that none that comes meanwhile is lost."""
    resend: bool
    tries: int
    """How often in a row its results could not be made."""
    searches: int
    """How many searches of the PACS have failed in a row."""

    @property
    def patient(self) -> Patient:
        return self.filing.patient


@dataclass(frozen=True, kw_only=True)
class Revision:
    id: int
    study: int
    number: int
    made: float
    standing: bool
    """No later one has replaced it, and it has not been withdrawn."""
    report: StudyReport = field(repr=False)
    films: tuple[int, ...]
    """In the order of the report's."""
    basis: Basis
    signature: str | None
    """The digest of the report that its signer saw."""
    short_header: bytes | None = field(repr=False)
    """Of its SR."""
    film_header: bytes | None = field(repr=False)
    """The short header of its main film, under the patient that its results name."""
    results: tuple[Result, ...]
    deliveries: tuple[Delivery, ...]


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """A study at one moment, with all that its report follows from."""

    study: Study
    films: tuple[Film, ...]
    facts: StudyFacts
    earlier: tuple[StudyFacts, ...]
    """The earlier studies under its Patient ID, of whichever patient."""
    earlier_films: tuple[Film, ...]
    basis: Basis
    standing: tuple[Revision, ...]
    """Oldest first. There are several only where each film was once reported alone."""


@dataclass(frozen=True)
class Alert:
    """Something is in the PACS that an admin should know of."""

    study: int
    job: int
    cause: Literal["misfiled", "withdrawn-fact", "no-results"]

    @property
    def text(self) -> str:
        return {
            "misfiled": f"The film of job {self.job} came again under another patient or study, after its results "
            "had gone out. Make sure that those results are gone from the PACS.",
            "withdrawn-fact": f"The signed report of job {self.job} rests on a measurement that has since been "
            "withdrawn or replaced. Have a reviewer sign it anew.",
            "no-results": f"The results of job {self.job} could not be made. See the log, and re-run the job.",
        }[self.cause]


@dataclass(frozen=True, kw_only=True)
class Backlog:
    """A destination's queue."""

    pending: int = 0
    rejected: int = 0
    oldest: float | None = None
    """When the oldest pending result was queued."""
    last_error: str | None = None
    peer_words: str | None = None
    last_error_at: float | None = None
    last_delivered_at: float | None = None
    notes_declined: str | None = None
    """Why it did not take the last rejection note."""
