"""Jobs and queues as `scolionode jobs` prints them. They name accession numbers, but no patients."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from scolionode.store.records import Backlog, Job

_KEYS = ("id", "state", "source", "address", "accession", "study_uid", "sop_instance_uid", "description")


def as_dict(job: Job) -> dict[str, Any]:
    return {
        "schema_version": 1,
        **{key: getattr(job, key) for key in (*_KEYS, "reason", "reason_code", "note", "tries")},
        **{key: getattr(job, key) for key in ("instances", "study", "replaced_by")},
        "received": _moment(job.received),
        "finished": job.finished and _moment(job.finished),
        "seconds": job.times,
        "comparison": job.report and job.report.comparison and job.report.comparison.to_dict(),
        "report": job.report and job.report.to_dict(),
        "deliveries": [
            {
                key: getattr(each, key)
                for key in ("destination", "kind", "state", "tries", "error", "peer_words", "seconds")
            }
            | {"sop_instance_uid": each.result.sop_instance_uid}
            for each in job.deliveries
        ],
    }


def as_text(jobs: Sequence[Job], backlogs: Mapping[str, Backlog]) -> list[str]:
    rows = [
        (
            str(job.id),
            _moment(job.received)[:19].replace("T", " "),
            job.source,
            job.accession,
            job.state,
            _sent(job),
            _detail(job),
        )
        for job in jobs
    ]
    heads = ("JOB", "RECEIVED", "SOURCE", "ACCESSION", "STATE", "RESULTS", "DETAIL")
    lines = list(_table([heads, *rows])) if jobs else ["No jobs."]
    queues = [(name, str(each.pending), str(each.rejected), _trouble(each)) for name, each in backlogs.items()]
    return [*lines, "", *_table([("DESTINATION", "PENDING", "REJECTED", "LAST ERROR"), *queues])] if queues else lines


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="milliseconds")


def _sent(job: Job) -> str:
    return ", ".join(f"{count} {state}" for state, count in Counter(each.state for each in job.deliveries).items())


def _detail(job: Job) -> str:
    report = job.report if job.finished else None
    angle = job.film.max_cobb if job.film and job.finished else None
    parts = [
        job.instances > 1 and f"{job.instances:,} instances.",
        job.replaced_by and f"Job {job.replaced_by} is a later copy.",
        report
        and report.revision > 1
        and f"Revision {report.revision}{', ' + report.review.verdict if report.review else ''}.",
        angle is not None and f"Largest angle {angle:.0f}°.",
        report and report.comparison and report.comparison.summary,
        job.reason,
        job.note,
        *dict.fromkeys(
            f"{each.destination}: {each.error}. {each.peer_words or ''}".strip()
            for each in job.deliveries
            if each.error
        ),
    ]
    return " ".join(map(str, filter(None, parts)))


def _trouble(backlog: Backlog) -> str:
    moment = _moment(backlog.last_error_at)[:19].replace("T", " ") if backlog.last_error_at else None
    notes = backlog.notes_declined and "(it takes no rejection notes)"
    return " ".join(filter(None, (moment, backlog.last_error, backlog.peer_words, notes)))


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    # Text from a header must not steer the terminal.
    cells = [["".join(char if char.isprintable() else "?" for char in cell) or "-" for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
