"""Times the pages of a real node as its history grows, and the editor on a large film.

`python -m tests.web.benchmark [STUDIES]`. The targets are a worklist that takes at most twice as long with 100,000
studies as with 1,000, and a 22 MB film on screen within 1.5 s.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from tests.films import dx, phantom
from tests.needs import program
from tests.nodes import archive, finished, running_node
from tests.web.browsing import signed_in
from tests.web.sites import Client, web

FEW, REPEATS = 1000, 11
PATHS = ("/worklist", "/worklist?all", "/worklist?search=past-000321", "/worklist?search=phantom", "/", "/metrics")
ON_SCREEN = """() => new Promise(function check(done) {
  const shown = () => requestAnimationFrame(() => done(performance.now()));
  window.Konva?.stages[0]?.findOne(".film").image() ? requestAnimationFrame(shown) : setTimeout(check, 5, done);
})"""


def grow(spool, job, total):
    """Adds copies of a job's study until there are that many. All wait for review, which is the worst case."""
    accession = "printf('PAST-%06d', n)"
    copies = {
        "studies": {"id": "n", "accession": accession, "patient_id": "n", "urgent": "n % 5 = 0"}
        | {"study_uid": "'2.25.' || n", "search": f"'test phantom ' || lower({accession})"},
        "jobs": {"id": "n", "study": "n", "has_film": "0", "accession": accession, "film": "NULL", "heading": "NULL"}
        | {"sop_instance_uid": "'2.25.' || n"},
        "revisions": {"id": "n", "study": "n", "jobs": "json_array(n)", "heading": "NULL"},
    }
    with spool.database.writing() as db:
        (first,) = db.execute("SELECT max(id) + 1 FROM studies").fetchone()
        for table, changed in copies.items():
            columns = [changed.get(name, name) for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
            db.execute(
                f"""WITH RECURSIVE numbers (n) AS (SELECT ? UNION ALL SELECT n + 1 FROM numbers LIMIT ?)
                    INSERT INTO {table} SELECT {", ".join(columns)} FROM numbers, {table} WHERE id = ?""",
                [first, max(total - first + 1, 0), job.study],
            )


def milliseconds(client, path):
    started = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def time_editor(url, study):
    with sync_playwright() as playwright:
        browser, times = playwright.chromium.launch(executable_path=program("chromium")), []
        with signed_in(browser, url, "reviewer") as page:
            for _ in range(5):
                page.goto(f"/studies/{study}/review", wait_until="commit")
                times.append(page.evaluate(ON_SCREEN))
    return np.median(times)


def main(many=100_000):
    with (
        tempfile.TemporaryDirectory() as folder,
        archive() as pacs,
        running_node(Path(folder), pacs.port, web=web()) as node,
    ):
        url, film = f"http://127.0.0.1:{node.config.web.port}", dx(cv2.resize(phantom().pixels, (2200, 5000)))
        job = finished(node, film)
        node.wait_idle()
        print(f"A {len(film.PixelData) / 1e6:.0f} MB film is on screen after {time_editor(url, job.study):.0f} ms")
        with Client(url) as client:
            client.sign_in().raise_for_status()
            medians = []
            for total in (FEW, many):
                grow(node.spool, job, total)
                medians.append([np.median([milliseconds(client, path) for _ in range(REPEATS)]) for path in PATHS])
        print(f"Medians of {REPEATS} requests, with {FEW:,} and {many:,} studies")
        for path, few, more in zip(PATHS, *medians, strict=True):
            print(f"{path:30} {few:5.0f} ms {more:5.0f} ms  {more / few:.2f} times")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
