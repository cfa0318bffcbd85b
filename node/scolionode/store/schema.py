"""The tables. Times are seconds since the epoch. A change here needs a revision in `migrations/versions`."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

FORMAT = 3
"""The newest revision in `migrations/versions`."""
LARGEST_ID = 2**63 - 1

metadata = MetaData()
Number = BigInteger().with_variant(Integer, "sqlite")


class Words(TypeDecorator[str]):
    """Text from anywhere. PostgreSQL takes no NUL, and neither database a lone surrogate."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", " ").encode(errors="replace").decode()


def _table(name: str, *parts: Any) -> Table:
    """Numbers stand in the audit record and in links, so none is ever used again."""
    return Table(name, metadata, Column("id", Number, primary_key=True), *parts, sqlite_autoincrement=True)


def _texts(*names: str) -> list[Column[str]]:
    return [Column(name, Words, nullable=False, default="") for name in names]


def _flags(*names: str) -> list[Column[bool]]:
    return [Column(name, Boolean, nullable=False, default=False) for name in names]


def _counts(*names: str) -> list[Column[int]]:
    return [Column(name, Integer, nullable=False, default=0) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _partial(name: str, column: str, condition: str) -> Index:
    return Index(name, "study", column, sqlite_where=text(condition), postgresql_where=text(condition))


def _part_of(name: str, table: str, **options: Any) -> Column[int]:
    return Column(name, Number, ForeignKey(f"{table}.id", ondelete="CASCADE"), index=True, **options)


# `records.py` says what the columns mean.
studies = _table(
    "studies",
    *_texts("site", "source", "address", "study_uid", "patient_id", "day", "filing", "accession", "unit", "search"),
    *_texts("accession_key", "comment", "reason"),
    *_optional(Integer, "risser"),
    *_optional(Words, "review", "alert"),
    *_optional(Number, "alert_job"),
    *_optional(Double, "received", "updated", "due", "deadline", "search_due", "search_waited", "settled"),
    *_counts("revision", "rank", "changes", "tries", "searches"),
    *_flags("withdrawn", "outdated", "routed", "background", "changed", "resend", "has_files"),
    Index("studies_by_uid", "study_uid"),
    Index("studies_by_patient", "patient_id", "day"),
    Index("studies_by_accession", "accession_key"),
    Index("studies_searched", "id", "search"),
    Index("studies_due", "due"),
    Index("studies_search_due", "search_due"),
    Index("studies_settled", "has_files", "settled"),
    Index("studies_alerts", "alert"),
)
Index("studies_waiting", studies.c.review, studies.c.rank.desc(), studies.c.id)

films = _table(
    "films",
    _part_of("study", "studies"),
    *_texts("site", "source", "address", "origin", "sop_class_uid", "sop_instance_uid", "series_uid", "study_uid"),
    *_texts("filing", "position", "pixels", "basis", "model", "digest"),
    *_optional(Words, "file", "person", "marks", "rejection"),
    *_optional(LargeBinary, "short_header"),
    Column("job", Number, nullable=False, default=0),
    *_flags("forced", "replaced"),
    Index("films_by_uid", "sop_instance_uid"),
    Index("films_by_study_uid", "study_uid"),
)

jobs = _table(
    "jobs",
    _part_of("study", "studies"),
    *_texts("state", "site", "source", "address", "origin", "sop_class_uid", "sop_instance_uid", "series_uid"),
    *_texts("study_uid", "study_date", "patient_id", "patient_name", "accession", "description", "unit"),
    *_texts("accession_key", "search", "times"),
    *_optional(Words, "file", "reason_code", "reason", "note"),
    *_optional(Number, "film", "replaced_by", "revision"),
    *_optional(Double, "received", "finished", "settled"),
    *_counts("tries", "instances"),
    *_flags("forced", "rerun", "background"),
    Index("jobs_by_state", "state", "background", "tries", "id"),
    Index("jobs_by_accession", "accession_key"),
    Index("jobs_by_instance", "sop_instance_uid"),
    Index("jobs_by_study_uid", "study_uid"),
    Index("jobs_by_patient", "patient_id"),
    _partial("jobs_settled_with_file", "settled", "study IS NULL AND file IS NOT NULL"),
    _partial("jobs_settled_without_file", "settled", "study IS NULL AND file IS NULL"),
    Index("jobs_searched", "id", "search"),
    Index("jobs_counted", "state", "replaced_by", "film"),
)

revisions = _table(
    "revisions",
    _part_of("study", "studies", nullable=False),
    *_counts("number"),
    *_optional(Double, "made"),
    *_flags("standing", "signed"),
    *_texts("films", "basis", "accession", "report"),
    *_optional(Words, "signature"),
    *_optional(LargeBinary, "short_header", "film_header"),
)

results = _table(
    "results",
    _part_of("revision", "revisions", nullable=False),
    *_texts("kind", "sop_class_uid", "sop_instance_uid", "series_uid"),
    *_optional(Words, "file", "digest"),
    *_flags("standing", "withdrawal"),
    Index("results_by_uid", "sop_instance_uid"),
)

deliveries = _table(
    "deliveries",
    _part_of("result", "results", nullable=False),
    _part_of("study", "studies", nullable=False),
    *_texts("destination", "state"),
    Column("covers", Words, nullable=False, default="[]"),
    *_optional(Words, "error", "peer_words"),
    *_optional(Double, "queued", "delivered", "seconds"),
    *_counts("tries", "unanswered"),
    *_flags("background"),
    Index("deliveries_queue", "state", "destination", "tries", "background", "id"),
)

destinations = Table(
    "destinations",
    metadata,
    Column("name", Words, primary_key=True),
    *_flags("withdraws"),
    *_optional(Words, "last_error", "peer_words", "notes_declined"),
    *_optional(Double, "last_error_at", "last_delivered_at", "failed_at", "reachable_at", "pause"),
)

drafts = Table(
    "drafts",
    metadata,
    Column("study", Number, ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True),
    Column("user", Words, primary_key=True),
    *_counts("based_on"),
    *_texts("content"),
    *_optional(Double, "saved"),
)

review_outcomes = Table(  # They name no patient, and outlast their studies.
    "review_outcomes",
    metadata,
    Column("study", Number, primary_key=True, autoincrement=False),
    *_texts("month", "unit", "verdict"),
    *_optional(Double, "correction"),
)

leases = Table(
    "leases",
    metadata,
    Column("kind", Words, primary_key=True),
    Column("name", Words, primary_key=True),
    Column("subject", Number, primary_key=True, autoincrement=False),
    *_texts("owner", "fence"),
    *_optional(Double, "until"),
)

moved_reports = Table(  # An SR that a search asked for by C-MOVE, on its way from the node that took it.
    "moved_reports",
    metadata,
    Column("uid", Words, primary_key=True),
    *_optional(LargeBinary, "content"),
    *_optional(Double, "arrived"),
)

sessions = Table(  # Of the page. The key is a digest of the cookie.
    "sessions",
    metadata,
    Column("key", Words, primary_key=True),
    *_optional(LargeBinary, "content"),
    *_optional(Double, "until"),
)

throttles = Table(  # Wrong passwords, by address.
    "throttles", metadata, Column("key", Words, primary_key=True), *_counts("failures"), *_optional(Double, "until")
)

audit = _table("audit", *_optional(Double, "time"), *_texts("event", "line"), Index("audit_by_event", "event", "time"))

settings = Table("settings", metadata, Column("name", Words, primary_key=True), *_texts("value"))
