"""Times the status page of a real node with 100,000 past jobs: `python -m tests.web.benchmark`."""

import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from tests.web.sites import Client, running_site

JOBS = 100_000
REPEATS = 21
PATHS = (
    "/",
    "/?before=100",
    "/?accession=PAST-054321",
    "/?accession=P",
    "/?state=failed",
    "/?state=undelivered",
    "/jobs/50000",
    "/jobs/1/overlay.png",
    "/metrics",
)


def add_past_jobs(path, job, count):
    """Copies of a measured job, each with three results. Those of every hundredth wait for a lost destination."""
    with closing(sqlite3.connect(path, timeout=60)) as db, db:
        (first,) = db.execute("SELECT max(id) + 1 FROM jobs").fetchone()
        changed = {
            "id": "n",
            "has_film": "0",
            "accession": "printf('PAST-%06d', n)",
            "sop_instance_uid": "'2.25.' || n",
        }
        columns = [changed.get(name, name) for _, name, *_ in db.execute("PRAGMA table_info(jobs)")]
        db.execute(
            f"""WITH RECURSIVE numbers (n) AS (SELECT :first UNION ALL SELECT n + 1 FROM numbers LIMIT :count)
                INSERT INTO jobs SELECT {", ".join(columns)} FROM numbers, jobs WHERE id = :job""",
            {"first": first, "count": count, "job": job.id},
        )
        db.execute(
            """INSERT INTO results (job, kind, sop_class_uid, sop_instance_uid, made, has_file)
               SELECT j.id, kind, r.sop_class_uid, j.sop_instance_uid || '.' || r.id, made, 0
               FROM jobs j, results r WHERE j.id >= ? AND r.job = ?""",
            [first, job.id],
        )
        db.execute(
            """INSERT INTO deliveries (result, destination, state, queued, delivered)
               SELECT id, iif(job % 100, 'PACS', 'LOST'), iif(job % 100, 'delivered', 'pending'), made, made
               FROM results WHERE job >= ?""",
            [first],
        )


def milliseconds(client, path):
    """By the clock, and of the processor for the server and the client together."""
    clock, processor = time.perf_counter(), time.process_time()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - clock), 1000 * (time.process_time() - processor)


def main():
    with tempfile.TemporaryDirectory() as folder, running_site(Path(folder)) as site, Client(site.url) as client:
        add_past_jobs(site.node.spool.folder / "spool.sqlite", site.jobs["measured"], JOBS)
        client.sign_in().raise_for_status()
        jobs = sum(site.node.spool.counts().values())
        print(f"{jobs:,} jobs; medians of {REPEATS} requests, by the clock and of the processor")
        for path in PATHS:
            times = [milliseconds(client, path) for _ in range(REPEATS)]
            print(f"{path:26}", *(f"{median:6.0f} ms" for median in np.median(times, axis=0)))


if __name__ == "__main__":
    main()
